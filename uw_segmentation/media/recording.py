"""Any recording as a stream of frames with unique stamps."""

import math
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ..core.types import Image
from .discovery import DEMO, Input, find_input
from .images import BadFrame, Decoder
from .selection import Selection
from .settings import DecodeSettings
from .source import SECOND_NS, Source
from .stills import DemoSource, ImageFiles

# Stamps are rounded, and a frame that is meant to lie on a limit must not fall just short of it.
_ROUNDING_NS = 1000


@dataclass(frozen=True)
class Frame:
    index: int
    """Its place in the whole recording, from 0."""
    stamp_ns: int
    image: Image | None
    """None for a bad frame."""
    problem: str
    """What is wrong with a bad frame."""
    offset_s: float
    """Since the recording's first frame. Unlike the stamp, it never jumps backwards."""
    file: Path
    file_offset_s: float
    clock_ns: int | None
    """Since 1970, where the recording tells."""
    frame_id: str


class Recording:
    """A video, an image folder, a bag or the demo scene, to be read once. One that gives no frame raises `ValueError`.

    `frame_rate` serves where stamps are missing or equal. `other_topic` is one that is known not to be the camera.
    """

    def __init__(
        self,
        input: Input | str | os.PathLike[str],
        selection: Selection | None = None,
        decoding: DecodeSettings | None = None,
        frame_rate: float = 30.0,
        threads: int = 0,
        other_topic: str = '',
    ) -> None:
        self.input = input if isinstance(input, Input) else find_input(input)
        self.selection, self.decoding = selection or Selection(), decoding or DecodeSettings()
        self.frame_rate = frame_rate
        self.independent = self.input.kind == 'images' and not self.selection.sequence
        """Whether these are separate photographs, between which a method that needs no video is reset."""
        self.source = self._open(threads, other_topic)
        """Its `problems` say what was lost, once `frames` has ended."""
        self.frames_passed = 0
        """Selected or not."""
        self.on_progress: Callable[[float], None] = lambda _: None
        """Is told the share that is done, as far as that is known, at every frame that is passed."""

    def _open(self, threads: int, other_topic: str) -> Source:
        decoder, path = Decoder(self.decoding, self.independent), self.input.path
        if self.input.kind == DEMO:
            return DemoSource(self.selection.end, self.frame_rate, decoder)
        if not self.input.files:
            if not path.exists():
                raise ValueError(f'{path} does not exist.')
            raise ValueError(f'{path} holds no video, bag or image that can be read.')
        # Each kind's libraries load only when it is read.
        if self.input.kind == 'video':
            from .video import VideoFiles

            return VideoFiles(self.input.files, decoder, threads, self.selection.start)
        if self.input.kind == 'bag':
            from .bags.image_topic import BagCamera

            return BagCamera(self.input, self.selection.topic, other_topic, decoder, threads)
        return ImageFiles(self.input.files, decoder)

    def frames(self) -> Iterator[Frame]:
        """The selected frames in turn, bad ones included."""
        start_ns, end_ns = (
            s * SECOND_NS - _ROUNDING_NS for s in (self.selection.start, self.selection.end or math.inf)
        )
        stamps = _Stamps(self.frame_rate)
        file, file_start_ns, in_window = None, 0, 0
        for index, capture in enumerate(self.source.captures()):
            stamp_ns, offset_ns = stamps.advance(capture.stamp_ns)
            if offset_ns >= end_ns:
                break
            self.frames_passed = index + 1
            self.on_progress(max(index / (self.source.length or math.inf), offset_ns / end_ns))
            if capture.file != file:
                file, file_start_ns = capture.file, offset_ns
            if offset_ns < start_ns:
                continue
            in_window += 1
            if (in_window - 1) % self.selection.stride:
                continue
            try:
                image, problem = capture.load(), ''
            except BadFrame as error:
                image, problem = None, str(error)
            offset_s, file_offset_s = offset_ns / SECOND_NS, (offset_ns - file_start_ns) / SECOND_NS
            yield Frame(
                index, stamp_ns, image, problem, offset_s, file, file_offset_s, capture.clock_ns, capture.frame_id
            )
        if not in_window:
            reason = f'ends at {stamps.offset_ns / SECOND_NS:.1f} s, before start' if file else 'holds no frame'
            raise ValueError(' '.join(self.source.problems) or f'{self.input.path} {reason}.')


class _Stamps:
    """Makes stamps unique: a missing or equal one advances by a frame period."""

    def __init__(self, frame_rate: float) -> None:
        self._period_ns = SECOND_NS / frame_rate
        self._recorded_ns: int | None = None
        self._last_ns: int | None = None
        self._anchor_ns = self._made_up = 0
        self.offset_ns = 0

    def advance(self, recorded_ns: int | None) -> tuple[int, int]:
        """Return the frame's stamp and its offset."""
        last_ns = self._last_ns
        if last_ns is None:
            self._anchor_ns = recorded_ns or 0
        elif recorded_ns is None or (self._recorded_ns or 0) <= recorded_ns <= last_ns:
            self._made_up += 1
        else:
            self._anchor_ns, self._made_up = recorded_ns, 0
        self._recorded_ns = self._recorded_ns if recorded_ns is None else recorded_ns
        self._last_ns = stamp_ns = self._anchor_ns + round(self._made_up * self._period_ns)
        if last_ns is not None:
            # A computer with no clock battery jumps by decades when it first hears the time.
            steady = 0 < stamp_ns - last_ns < 365 * 86_400 * SECOND_NS
            self.offset_ns += stamp_ns - last_ns if steady else round(self._period_ns)
        return stamp_ns, self.offset_ns
