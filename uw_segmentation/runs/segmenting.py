"""Takes a recording through the nodes' pipeline, for runs and evaluations alike.

Frames go in one by one, and their results come out. Bad frames are counted, and timings are sampled, on the way.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..core.kernels import limit_opencv_threads
from ..core.parallel_compiling import compile_in_parallel
from ..core.result import Result
from ..core.types import Image
from ..imaging.planar import PlanarFrame
from ..imaging.resampling import shrink_factor
from ..media.discovery import Input
from ..media.recording import Frame, Recording
from ..media.settings import SensorSettings
from ..methods.registry import find_method
from ..pipeline import Segmenter
from ..tracking import tracker
from .jobs import JobContext
from .settings import SegmentationConfig

# On reaching this many, every other sample is dropped, so that memory stays flat with length.
_MOST_TIMING_SAMPLES = 4096
_BAD_FRAMES_NAMED = 3


class RecordingSegmenter:
    """One pass over one recording. It takes the job's share of the cores, unless `threads` is set."""

    def __init__(
        self,
        input: Input,
        config: SegmentationConfig,
        job: JobContext,
        truth_topic: str = '',
        sensors: SensorSettings | None = None,
    ) -> None:
        job.report(0)
        settings = replace(config.settings, threads=config.settings.threads or job.threads)
        limit_opencv_threads(settings.threads)
        method = find_method(config.method)
        self.ignores_ground = method.ignores_ground
        selection = replace(config.selection, sequence=config.selection.sequence or method.needs_video)
        self.recording = Recording(
            input,
            selection,
            config.decoding,
            settings.frame_rate,
            settings.threads,
            truth_topic,
            max_gap=settings.max_gap,
            sensors=sensors,
        )
        self.recording.on_progress = job.report
        self.threads = settings.threads
        if input.kind == 'video':  # its decoder keeps half of the cores busy, and a kernel would only wait for those
            settings = replace(settings, threads=max(1, settings.threads // 2))
        self.segmenter = Segmenter(config.method, settings)
        self.independent = self.recording.independent
        """Whether the frames are separate photographs, between which the method is reset."""
        self.frames = self.bad_frames = 0
        self._first_bad: list[str] = []
        self._samples: list[dict[str, float]] = []
        self._sample_every = 1

    def prepared_frames(self, needs_color: bool) -> Iterator[Frame]:
        """The frames, for a thread of their own to read. Video is shrunk there, which shortens the slowest stage."""
        working_size = self.segmenter.settings.working_size
        # A method that works at full size needs every pixel converted anyway.
        for frame in self.recording.frames(planar=working_size > 0, convert=needs_color):
            if frame.planes:
                frame.planes.shrunk(shrink_factor(*frame.planes.shape[:2], working_size), 1)
            yield frame

    def process(self, frame: Frame) -> Result | None:
        """None for a bad frame."""
        self.frames += 1
        if (pixels := frame.pixels) is None:
            self.bad_frames += 1
            if self.bad_frames <= _BAD_FRAMES_NAMED:
                self._first_bad.append(f'Frame {frame.index} ({frame.file.name}): {frame.problem}')
            return None
        # A recording knows of a break at once. The segmenter alone would need some frames to tell it from stray stamps.
        if self.independent or frame.broke_off:
            self.segmenter.reset()
        result = self._segment(pixels, frame.stamp_ns)
        if (self.frames - self.bad_frames) % self._sample_every == 0:
            self._samples.append(
                result.stage_ms | {'total': result.metrics['processing_ms'], 'pixels': result.mask.size}
            )
            if len(self._samples) == _MOST_TIMING_SAMPLES:
                self._samples, self._sample_every = self._samples[1::2], 2 * self._sample_every
        return result

    def _segment(self, pixels: Image | PlanarFrame, stamp_ns: int) -> Result:
        if self.frames - self.bad_frames > 1 or self.threads == 1:
            return self.segmenter.process(pixels, stamp_ns)
        # If the cache is empty, a spare core compiles the tracker while the first frame compiles the method.
        results: list[Result] = []
        compile_in_parallel([lambda: results.append(self.segmenter.process(pixels, stamp_ns)), tracker.warm_up])
        return results[0]

    def timings(self) -> dict[str, 'np.typing.NDArray[np.float64]']:
        """Each stage's milliseconds, their `total` and the `pixels`, for frames from all over the recording."""
        return {name: np.array([sample[name] for sample in self._samples]) for name in self._samples[0]}

    def problems(self) -> list[str]:
        """What was lost, once all frames are through. If that is everything, this raises `ValueError`."""
        problems = list(self.recording.source.problems)
        if self.bad_frames:
            problems.append(' '.join([f'Bad frames: {self.bad_frames} of {self.frames}.', *self._first_bad]))
        if self.bad_frames == self.frames:
            raise ValueError(' '.join(problems))
        return problems
