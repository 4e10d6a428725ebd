"""Joins pieces of a bitstream into frames. Pieces, end marks and losses go in; only complete frames come out.

A frame certainly ends where the next begins, but that is a frame's time later. Transports also mark the end, and once a
sender's marks have proved right, a frame goes out with its last packet.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from .activity import Activity
from .codecs import Codec
from .stamps import SenderClock

# Some senders mark every slice, or split only large frames. A keyframe shows that, or else so many other frames.
_FRAMES_TO_TRUST_MARKS = 30
_MOST_FRAME_BYTES = 16 << 20


@dataclass(frozen=True, eq=False)
class Bitstream:
    """One sender's video in one codec. Each needs a decoder of its own."""

    codec: Codec
    parameter_sets: bytes = b''
    """Those of a session description, with start codes."""


class CodedFrame(NamedTuple):
    bitstream: Bitstream
    data: bytes
    sent_ns: int
    """On the sender's clock."""
    stamp_ns: int
    """On the clock of `time.monotonic_ns`."""
    is_keyframe: bool
    after_loss: bool


Deliver = Callable[[CodedFrame], None]


class Assembler:
    def __init__(self, bitstream: Bitstream, deliver: Deliver, activity: Activity) -> None:
        self.codec = bitstream.codec
        self._bitstream, self._deliver, self._activity = bitstream, deliver, activity
        self._clock = SenderClock()
        self._frame = bytearray()
        self._timestamp = self._arrived_ns = 0
        self._after_loss = True
        self._is_marked = False
        self._frames_to_trust = _FRAMES_TO_TRUST_MARKS
        self._marks_mislead = False

    def add(self, piece: bytes, timestamp: int, arrived_ns: int) -> None:
        """Take the next bytes. Each frame must begin with a piece of its own."""
        # GStreamer repeats the parameter sets between the slices of a keyframe.
        may_lead = not self._frame or timestamp != self._timestamp
        if self.codec.frame_start.match(piece) or (may_lead and self.codec.leading.match(piece)):
            if self._has_slice():
                self._finish()
        elif not self._frame:
            if not self._after_loss:  # the frame that has gone out was not complete
                self._marks_mislead = True
                self.lose()
            return
        elif self._is_marked:
            self._marks_mislead = True
        if not self._frame or may_lead:
            self._timestamp, self._arrived_ns = timestamp, arrived_ns
        self._frame += piece
        if len(self._frame) > _MOST_FRAME_BYTES:
            self.lose()

    def mark_end(self) -> None:
        """The transport says that the last piece ended a frame."""
        self._is_marked = self._has_slice()
        if self._is_marked and not self._frames_to_trust and not self._marks_mislead:
            self._finish()

    def lose(self) -> None:
        """Something is missing before the next piece."""
        if self._frame:
            self._activity.count('bad')
        self._activity.count('loss')
        self._frame.clear()
        self._after_loss, self._is_marked = True, False

    def _has_slice(self) -> bool:
        return bool(self.codec.slice.search(self._frame))

    def _finish(self) -> None:
        data = bytes(self._frame)
        first_slice = self.codec.slice.search(data)
        if not first_slice or not self.codec.frame_start.match(data, first_slice.start()):
            self._marks_mislead |= not self._after_loss
            self.lose()
            return
        is_keyframe = bool(self.codec.keyframe.match(data, first_slice.start()))
        if self._is_marked:
            self._frames_to_trust = 0 if is_keyframe else max(0, self._frames_to_trust - 1)
        sent_ns, stamp_ns = self._clock.place(self._timestamp, self._arrived_ns)
        self._deliver(CodedFrame(self._bitstream, data, sent_ns, stamp_ns, is_keyframe, self._after_loss))
        self._frame.clear()
        self._after_loss = self._is_marked = False
