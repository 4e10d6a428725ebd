"""Reads any recording: a path and a selection go in, and frames with sound stamps and offsets come out."""

import math
import os
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

from ..core.clock import Clock, Tick, is_pause
from ..core.settings import StreamSettings
from ..core.types import Image
from .discovery import DEMO, Input, find_input
from .images import BadFrame, Decoder
from .selection import Selection
from .settings import DecodeSettings
from .source import EARLIEST_CLOCK_NS, SECOND_NS, Capture, Lookahead, Source
from .stills import DemoSource, ImageFiles

# Stamps are rounded, and a frame that is meant to lie on a limit must not fall just short of it.
_ROUNDING_NS = 1000


@dataclass(frozen=True)
class Frame:
    index: int
    """Its place in the whole recording, from 0."""
    stamp_ns: int
    """As recorded, unless that was missing, repeated or a stray."""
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
    recorded_ns: int | None = None
    """The stamp that the file gives it, right or wrong."""
    broke_off: bool = False
    """Whether time paused or jumped since the last good frame. A segmenter, unless reset, finds out five frames on."""
    pixel_aspect: Fraction = Fraction(1)
    """A pixel's width over its height, after any rotation."""


class Recording:
    """A video, an image folder, a bag or the demo scene, to be read once. One that gives no frame raises `ValueError`.

    `frame_rate` and `max_gap` are the parameters of those names. `other_topic` is known not to be the camera.
    """

    def __init__(
        self,
        input: Input | str | os.PathLike[str],
        selection: Selection | None = None,
        decoding: DecodeSettings | None = None,
        frame_rate: float = 30.0,
        threads: int = 0,
        other_topic: str = '',
        max_gap: float = StreamSettings.max_gap,
    ) -> None:
        self.input = input if isinstance(input, Input) else find_input(input)
        self.selection, self.decoding = selection or Selection(), decoding or DecodeSettings()
        self.frame_rate = frame_rate
        self._timing = StreamSettings(frame_rate=frame_rate, max_gap=max_gap)
        self.independent = self.input.kind == 'images' and not self.selection.sequence
        """Whether these are separate photographs, between which a method that needs no video is reset."""
        self.source = self._open(threads, other_topic)
        """Its `problems` say what was lost, once `frames` has ended."""
        self.frames_passed = 0
        """How many frames have been read so far, selected or not."""
        self.on_progress: Callable[[float], None] = lambda _: None
        """Is called at every frame with the share that is done, as far as that is known."""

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

    def frames(self, only: Container[int] | None = None) -> Iterator[Frame]:
        """The selected frames in turn, bad ones included. `only` narrows them to those with these indices."""
        start_ns, end_ns = (
            s * SECOND_NS - _ROUNDING_NS for s in (self.selection.start, self.selection.end or math.inf)
        )
        in_window, offset_ns, broke_off = 0, 0, False
        file_starts: dict[Path, int] = {}
        bad_since_ns: int | None = None
        strays, jumps = _Occurrences(), _Occurrences()
        for index, (capture, tick) in enumerate(self._timed_captures()):
            offset_ns += (capture.step_ns or tick.step_ns) if index else 0
            if offset_ns >= end_ns:
                break
            self.frames_passed = index + 1
            self.on_progress(max(index / (self.source.length or math.inf), offset_ns / end_ns))
            file_start_ns = file_starts.setdefault(capture.file, offset_ns)
            if offset_ns < start_ns:
                continue
            strays.add(index, capture.stamp_ns not in (None, tick.stamp_ns))
            jumps.add(index, tick.broke_off)
            broke_off = broke_off or tick.broke_off
            in_window += 1
            if (in_window - 1) % self.selection.stride or (only is not None and index not in only):
                continue
            try:
                image, problem = capture.load(), ''
            except BadFrame as error:
                image, problem = None, str(error)
            if image is None:
                bad_since_ns = offset_ns if bad_since_ns is None else bad_since_ns
            elif bad_since_ns is not None:  # to a segmenter, a long run of bad frames is a pause
                step_ns, max_gap_ns = tick.step_ns * self.selection.stride, self._timing.max_gap * SECOND_NS
                broke_off = broke_off or is_pause(offset_ns - bad_since_ns + step_ns, [step_ns], max_gap_ns)
                bad_since_ns = None
            yield Frame(
                index=index,
                stamp_ns=tick.stamp_ns,
                image=image,
                problem=problem,
                offset_s=offset_ns / SECOND_NS,
                file=capture.file,
                file_offset_s=(offset_ns - file_start_ns) / SECOND_NS,
                clock_ns=_clock_ns(capture, tick),
                frame_id=capture.frame_id,
                recorded_ns=capture.stamp_ns,
                broke_off=broke_off,
                pixel_aspect=capture.pixel_aspect,
            )
            broke_off = broke_off and image is None  # a bad frame is not processed, so the next one must tell
        if not in_window:
            reason = f'ends at {offset_ns / SECOND_NS:.1f} s, before start' if file_starts else 'holds no frame'
            raise ValueError(' '.join(self.source.problems) or f'{self.input.path} {reason}.')
        if strays.count:
            witness = 'the receive times and ' if self.source.stamps == 'header' else ''
            self.source.notes.append(f'Stray stamps were mended from {witness}the stamps around them: {strays}.')
        if jumps.count and not self.independent:
            self.source.notes.append(f'The stamps pause or jump, so the stream starts afresh: {jumps}.')

    def _timed_captures(self) -> Iterator[tuple[Capture, Tick]]:
        captures = Lookahead(self.source.captures())
        captures.peek(1)  # a source knows its kind of stamps once it has begun
        clock = Clock(lambda count: [later.best_stamp_ns for later in captures.peek(count)], self.source.trust_pauses)
        for capture in captures:
            yield capture, clock.tick(capture.best_stamp_ns, self._timing)


def _clock_ns(capture: Capture, tick: Tick) -> int | None:
    """A bag's frame takes its clock time from its stamp where that is a date, and otherwise from its receive time."""
    if capture.received_ns is not None:
        return next((ns for ns in (tick.stamp_ns, capture.received_ns) if ns >= EARLIEST_CLOCK_NS), None)
    if capture.clock_ns is None or capture.stamp_ns is None:
        return capture.clock_ns
    return capture.clock_ns + tick.stamp_ns - capture.stamp_ns


class _Occurrences:
    """Counts the frames of some kind, for a note."""

    def __init__(self) -> None:
        self.count = self._first_index = 0

    def add(self, index: int, occurs: bool) -> None:
        if occurs and not self.count:
            self._first_index = index
        self.count += occurs

    def __str__(self) -> str:
        return f'at frame {self._first_index}' + (f' and {self.count - 1} more' if self.count > 1 else '')
