"""Reads any recording: a path and a selection go in, and frames with sound stamps and offsets come out."""

import math
import os
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ..core.clock import Clock, Tick, is_pause
from ..core.settings import StreamSettings
from ..core.types import Image
from .discovery import DEMO, Input, find_input
from .images import BadFrame, Decoder
from .readings import ReadingPlacer
from .selection import Selection
from .settings import DecodeSettings, SensorSettings
from .source import EARLIEST_CLOCK_NS, SECOND_NS, Capture, Lookahead, Source
from .stills import BoardSource, DemoSource, ImageFiles

if TYPE_CHECKING:
    from ..imaging.planar import PlanarFrame

# Stamps are rounded, and a frame that is meant to lie on a limit must not fall just short of it.
_ROUNDING_NS = 1000


@dataclass(frozen=True)
class Frame:
    index: int
    """Its place in the whole recording, from 0."""
    stamp_ns: int
    """As recorded, unless that was missing, repeated or a stray."""
    image: Image | None
    """None for a bad frame, and for one that was read as `planes` alone."""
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
    planes: 'PlanarFrame | None' = None
    """The same picture before its conversion to BGR, where that was asked for and is possible."""

    @property
    def pixels(self) -> 'Image | PlanarFrame | None':
        """What a segmenter is quickest with. None for a bad frame."""
        return self.planes or self.image


class Gap(NamedTuple):
    """A part of a recording that is not there, and its place among the frames."""

    cause: str
    after_frame: int
    """-1 at the very start."""
    duration_s: float | None


class Recording:
    """A video, an image folder, a bag or the demo scene, to be read once. One that gives no frame raises `ValueError`.

    `frame_rate` and `max_gap` are the parameters of those names. `other_topic` is known not to be the camera.
    A bag's sensors are read only if there are settings for them.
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
        sensors: SensorSettings | None = None,
    ) -> None:
        self.input = input if isinstance(input, Input) else find_input(input)
        self.selection, self.decoding = selection or Selection(), decoding or DecodeSettings()
        self.frame_rate = frame_rate
        self._timing = StreamSettings(frame_rate=frame_rate, max_gap=max_gap)
        self.independent = self.input.is_photographs and not self.selection.sequence
        """Whether these are separate photographs, between which a method that needs no video is reset."""
        self.source = self._open(threads, other_topic, sensors)
        """Its `problems` say what was lost, once `frames` has ended."""
        self.frames_passed = 0
        """How many frames have been read so far, selected or not."""
        self.on_progress: Callable[[float], None] = lambda _: None
        """Is called at every frame with the share that is done, as far as that is known."""
        self.on_reading: Callable[[float, str, float], None] = lambda *_: None
        """Is called with the offset in seconds, the quantity and the value of each of the `sensors`' readings."""
        self._readings = ReadingPlacer(self.source.readings, self.selection.start, lambda *one: self.on_reading(*one))
        self._last_indices: dict[Path, int] = {}
        self._first_selected, self._was_read_out = 0, False

    def _open(self, threads: int, other_topic: str, sensors: SensorSettings | None) -> Source:
        decoder, path = Decoder(self.decoding, self.independent), self.input.path
        if self.input.kind == DEMO:
            if self.input.is_photographs:
                return BoardSource(decoder)
            return DemoSource(path, self.selection.end, self.frame_rate, decoder)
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

            return BagCamera(self.input, self.selection.topic, other_topic, decoder, threads, sensors)
        return ImageFiles(self.input.files, decoder)

    def gaps(self) -> list[Gap]:
        """What is missing within the selection, once `frames` has ended."""
        gaps = []
        for cause, after, duration_s in self.source.lacks:
            files_before = self.input.files[: self.input.files.index(after) + 1] if after else ()
            index = max((self._last_indices.get(file, -1) for file in files_before), default=-1)
            if index + 1 >= self._first_selected and (self._was_read_out or index + 1 < self.frames_passed):
                gaps.append(Gap(cause, index, duration_s))
        return gaps

    def frames(self, only: Container[int] | None = None, planar: bool = False, convert: bool = True) -> Iterator[Frame]:
        """The selected frames in turn, bad ones included. `only` narrows them to those with these indices.

        With `planar`, frames of video also come as `planes`, and those that do have an `image` only with `convert`.
        """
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
            # Offsets go on unbroken from chapter to chapter, even where one is missing.
            follows_gap = capture.file not in file_starts and self._follows_gap(capture.file)
            file_start_ns = file_starts.setdefault(capture.file, offset_ns)
            self._last_indices[capture.file] = index
            if capture.received_ns is not None:
                self._readings.place(capture.received_ns, offset_ns)
            if offset_ns < start_ns:
                self._first_selected = index + 1
                continue
            strays.add(index, capture.stamp_ns not in (None, tick.stamp_ns))
            jumps.add(index, tick.broke_off)
            broke_off = broke_off or tick.broke_off or follows_gap
            in_window += 1
            if (in_window - 1) % self.selection.stride or (only is not None and index not in only):
                continue
            image, planes, problem = self._load(capture, planar, convert)
            if problem:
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
                planes=planes,
            )
            broke_off = broke_off and bool(problem)  # a bad frame is not processed, so the next one must tell
        else:
            self._was_read_out = True
        self._readings.finish()
        self.source.conclude()
        if not in_window:
            reason = f'ends at {offset_ns / SECOND_NS:.1f} s, before start' if file_starts else 'holds no frame'
            raise ValueError(' '.join(self.source.problems) or f'{self.input.path} {reason}.')
        if strays.count:
            witness = 'the receive times and ' if self.source.stamps == 'header' else ''
            self.source.notes.append(f'Stray stamps were mended from {witness}the stamps around them: {strays}.')
        if jumps.count and not self.independent:
            self.source.notes.append(f'The stamps pause or jump, so the stream starts afresh: {jumps}.')

    def _load(self, capture: Capture, planar: bool, convert: bool) -> 'tuple[Image | None, PlanarFrame | None, str]':
        """The image and the planes, or the problem."""
        planes = None
        if planar and capture.picture is not None and not self.decoding.rotate:
            from .planes import planes_of  # it loads Numba

            planes = planes_of(capture.picture)
        try:
            return capture.load() if convert or not planes else None, planes, ''
        except BadFrame as error:
            return None, None, str(error)

    def _follows_gap(self, file: Path) -> bool:
        if self.input.kind != 'video' or file == self.input.files[0]:
            return False
        before = self.input.files[self.input.files.index(file) - 1]
        return any(lack.after == before for lack in self.source.lacks)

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
