"""One recording goes in, and its colour-corrected copy comes out: a video for each file, or a photograph for each."""

import contextlib
import itertools
import os
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

from ..core.kernels import limit_opencv_threads
from ..core.types import Image
from ..imaging.color.corrector import ColorCorrector
from ..imaging.color.settings import CorrectorSettings
from ..media.discovery import Input
from ..media.recording import Frame, Recording
from ..media.selection import Selection
from ..media.settings import DecodeSettings
from .files import clock_time
from .jobs import JobContext
from .photograph_file import write_photograph
from .read_ahead import read_ahead
from .sound import Sound
from .video_file import VideoFile

# These copies are for keeping and editing, so they are encoded with more care than a clip.
_ENCODING = {'preset': 'superfast', 'crf': '18'}

Corrected = tuple[Frame, Image]


@dataclass(frozen=True)
class CorrectionConfig:
    settings: CorrectorSettings
    decoding: DecodeSettings
    selection: Selection

    @property
    def parameters(self) -> dict[str, object]:
        """Those on which the copies depend."""
        values = asdict(self.settings) | asdict(self.decoding) | asdict(self.selection)
        return {name: value for name, value in values.items() if name != 'threads'}


@dataclass(frozen=True)
class Copied:
    frames: int
    problems: list[str]
    notes: list[str]


def correct_recording(input: Input, config: CorrectionConfig, targets: dict[Path, Path], job: JobContext) -> Copied:
    """`targets` tells where each of its files goes. The splits of a bag share one video."""
    settings, threads = config.settings, config.settings.threads or job.threads
    limit_opencv_threads(threads)
    recording = Recording(input, config.selection, config.decoding, settings.frame_rate, threads, '', settings.max_gap)
    recording.on_progress = job.report
    corrector, count, bad = ColorCorrector(**asdict(settings)), 0, list[str]()

    def corrected(frames: Iterable[Frame]) -> Iterator[Corrected]:
        nonlocal count
        for frame in frames:
            if frame.image is None:
                bad.append('' if bad else f'Frame {frame.index} ({frame.file.name}): {frame.problem}')
                continue
            if recording.independent or frame.broke_off:
                corrector.reset()
            count += 1
            yield frame, corrector.process(frame.image, frame.stamp_ns)

    with read_ahead(corrected(recording.frames())) as results:
        for target, group in itertools.groupby(results, lambda result: targets[result[0].file]):
            target.parent.mkdir(exist_ok=True)
            _write(target, group, recording, threads)
    problems = [*recording.source.problems, *([f'Bad frames were left out: {len(bad)}. {bad[0]}'] if bad else [])]
    if not count:
        raise ValueError(' '.join(problems))
    return Copied(count, problems, recording.source.notes)


def _write(path: Path, results: Iterator[Corrected], recording: Recording, threads: int) -> None:
    """The copy gets its original's date, by which file managers sort it."""
    first, picture = next(results)
    if recording.input.kind == 'images':
        write_photograph(path, picture, first.file)
    else:
        _write_video(path, first, itertools.chain([(first, picture)], results), recording, threads)
    if recording.input.files:
        original = first.file.stat()
        os.utime(path, ns=(original.st_atime_ns, original.st_mtime_ns))


def _write_video(path: Path, first: Frame, results: Iterable[Corrected], recording: Recording, threads: int) -> None:
    """Each frame keeps its distance from the first, whose clock time becomes the video's date."""
    date = {'creation_time': clock_time(first.clock_ns).replace('+00:00', 'Z')} if first.clock_ns else {}
    with contextlib.ExitStack() as stack:
        video = stack.enter_context(VideoFile(path, recording.frame_rate, threads, _ENCODING, date))
        sound = None
        if recording.input.kind == 'video':
            sound = stack.enter_context(Sound(first.file, first.file_offset_s, video, recording.source.notes))
        for frame, picture in results:
            video.add(picture, frame.offset_s - first.offset_s, frame.pixel_aspect)
            if sound:
                sound.copy_until(video.end_s)
        video.finish()
