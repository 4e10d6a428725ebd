"""Follows one sender among all that reach a port. Datagrams go in; that sender's frames come out.

A sender keeps its place for as long as it is heard. Another one, such as the same camera after a restart, then takes
over with all the frames that it has sent since, so that its first keyframe is not lost.
"""

from collections import deque
from collections.abc import Callable, Hashable
from functools import partial
from typing import TypeVar

from ...core.clock import SECOND_NS
from .activity import Activity
from .assembly import Bitstream, CodedFrame, Deliver
from .rtp import RtpStream, parse_packet
from .transport_stream import TransportStream, is_transport_stream

Reader = TypeVar('Reader')

_GONE_AFTER_NS = SECOND_NS // 3
_MOST_SENDERS = 4
_MOST_HELD_FRAMES = 64


class Senders:
    """`describe` gives what a session description says at present, and is asked for each new RTP sender."""

    def __init__(self, deliver: Deliver, activity: Activity, describe: Callable[[], Bitstream | None]) -> None:
        self._deliver, self._activity, self._describe = deliver, activity, describe
        self._rtp: dict[Hashable, RtpStream] = {}
        self._transport_streams: dict[Hashable, TransportStream] = {}
        self._followed: Hashable = None
        self._now_ns, self._heard_ns = 0, -_GONE_AFTER_NS
        self._held: deque[tuple[Hashable, CodedFrame]] = deque(maxlen=_MOST_HELD_FRAMES)
        """What others have sent since the followed sender was last heard."""

    def feed(self, datagram: bytes, origin: Hashable, arrived_ns: int) -> None:
        """`origin` is the address that the datagram came from, which is all that tells MPEG-TS senders apart."""
        self._activity.count('packet')
        self._now_ns = arrived_ns
        if origin not in self._transport_streams and is_transport_stream(datagram):
            self._admit(self._transport_streams, origin, TransportStream)
        if origin in self._transport_streams and self._transport_streams[origin].feed(datagram, arrived_ns):
            self._hear(origin)
        elif packet := parse_packet(datagram, arrived_ns):
            if packet.source not in self._rtp:
                self._admit(self._rtp, packet.source, partial(RtpStream, self._describe()))
            self._rtp[packet.source].feed(packet)
            self._hear(packet.source)
        else:
            self._activity.refuse('The packets are neither RTP nor MPEG-TS.')

    def _admit(
        self, readers: dict[Hashable, Reader], sender: Hashable, create: Callable[[Deliver, Activity], Reader]
    ) -> None:
        if len(readers) >= _MOST_SENDERS:
            del readers[next(other for other in readers if other != self._followed)]
        readers[sender] = create(partial(self._take, sender), self._activity)

    def _hear(self, sender: Hashable) -> None:
        if sender == self._followed:
            self._heard_ns = self._now_ns
            if self._held:
                self._held.clear()
                self._activity.count('second_sender')

    def _take(self, sender: Hashable, frame: CodedFrame) -> None:
        if sender == self._followed:
            self._deliver(frame)
            return
        self._held.append((sender, frame))
        if self._now_ns - self._heard_ns >= _GONE_AFTER_NS:
            self._followed = sender
            for each in [held for its_sender, held in self._held if its_sender == sender]:
                self._deliver(each)
            self._held.clear()
