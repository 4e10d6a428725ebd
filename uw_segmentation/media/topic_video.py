"""Decodes a live topic of video packets. Each message's bytes go in; a capture for each comes out, in display order.

A picture is predicted from earlier ones, so no packet may be passed over as an image could be. Packets therefore wait
in a queue of their own, and only decoded pictures are dropped for newer ones. PyAV loads with the first packet.
"""

import functools
import queue
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ..core.types import Image
from .images import BadFrame, Decoder
from .source import Capture

if TYPE_CHECKING:
    from .packets import PacketDecoder

# FFmpeg's decoders, and the formats and encoder names that call for them.
_CODECS = {'h264': '264|avc', 'hevc': '265|hevc', 'vp9': 'vp9', 'libdav1d': 'av1'}
# A decoder that is this far behind, in both time and packets, is too slow for the stream and not just held up.
_MOST_BEHIND_S, _MOST_BEHIND_PACKETS = 2.0, 30
_LATE_S = 0.5
# In packets. A stream with B-frames holds its first pictures back.
_LONGEST_USUAL_DELAY = 4


@functools.lru_cache
def codec_for(format: str) -> str | None:
    """The FFmpeg decoder for a message's format, or None if that is no video that we know."""
    return next((name for name, pattern in _CODECS.items() if re.search(pattern, format, re.IGNORECASE)), None)


def _abandoned() -> Image:
    raise BadFrame('Decoding cannot keep up with the video, and goes on at the next keyframe. Send a smaller stream.')


class _Packet(NamedTuple):
    codec: str
    data: bytes
    capture: Capture
    received_at: float
    after_loss: bool


class TopicVideo:
    """One thread calls `put`, and another `run`.

    `on_capture` gets each capture, and the `time.monotonic` at which the packet that completed it was received.
    """

    def __init__(self, decoder: Decoder, on_capture: Callable[[Capture, float], None]) -> None:
        self._decoder, self._on_capture = decoder, on_capture
        self._packets: queue.SimpleQueue[_Packet | None] = queue.SimpleQueue()
        self._lost = self._closed = False
        self._codec = ''
        self._packets_without_picture = 0
        self._behind_s = 0.0
        self._video: PacketDecoder | None = None

    def trouble(self) -> str:
        """A sentence if packets come but no whole pictures, or only late ones. Otherwise ''."""
        if self._packets_without_picture > _LONGEST_USUAL_DELAY:
            return 'Waiting for a keyframe of the video.'
        return 'Decoding is behind the video. Send a smaller stream.' if self._behind_s > _LATE_S else ''

    def put(self, codec: str, data: bytes, stamp_ns: int, frame_id: str) -> None:
        capture = Capture(Path(), stamp_ns, _abandoned, frame_id=frame_id)
        self._packets.put(_Packet(codec, data, capture, time.monotonic(), self._lost))
        self._lost = False

    def mark_loss(self) -> None:
        """Tell of a packet that is not `put`."""
        self._lost = True

    def close(self) -> None:
        self._closed = True
        self._packets.put(None)

    def run(self) -> None:
        """Decode until `close`."""
        to_abandon = 0
        while (packet := self._packets.get()) and not self._closed:
            self._behind_s = time.monotonic() - packet.received_at
            if not to_abandon and self._behind_s > _MOST_BEHIND_S and self._packets.qsize() > _MOST_BEHIND_PACKETS:
                to_abandon = self._packets.qsize()
            captures = self._abandon(packet) if to_abandon else self._decode(packet)
            to_abandon = max(to_abandon - 1, 0)
            for capture in captures:
                self._on_capture(capture, packet.received_at)

    def _abandon(self, packet: _Packet) -> list[Capture]:
        if self._video:
            self._video.mark_loss()
        return [packet.capture]

    def _decode(self, packet: _Packet) -> list[Capture]:

        from .packets import PacketDecoder, has_picture, packet_of, undecodable

        earlier = []
        if self._video is None or packet.codec != self._codec:
            earlier = self._video.flush() if self._video else []
            # Each further thread would delay the pictures by a frame.
            self._codec, self._video = packet.codec, PacketDecoder.for_topic(packet.codec, self._decoder, threads=1)
        if packet.after_loss:
            self._video.mark_loss()
        coded = packet_of(packet.data) if packet.data else None
        captures = earlier + self._video.feed(coded, packet.capture._replace(load=undecodable))
        self._packets_without_picture = 0 if any(map(has_picture, captures)) else self._packets_without_picture + 1
        return captures
