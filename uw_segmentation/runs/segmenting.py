"""Takes a recording through the nodes' pipeline, for runs and evaluations alike."""

from dataclasses import replace

import cv2
import numpy as np

from ..media.discovery import Input
from ..media.recording import Frame, Recording
from ..methods.registry import find_method
from ..pipeline import Result, Segmenter
from .jobs import JobContext
from .settings import SegmentationConfig

_MOST_SAMPLES = 4096
_BAD_FRAMES_NAMED = 3


class RecordingSegmenter:
    """One pass over one recording. The ticket's threads serve where the recipe sets no limit of its own."""

    def __init__(self, input: Input, recipe: SegmentationConfig, ticket: JobContext, truth_topic: str = '') -> None:
        ticket.report(0)
        settings = replace(recipe.settings, threads=recipe.settings.threads or ticket.threads)
        if cv2.getNumThreads() != settings.threads:  # a needless change could crash a job on another thread
            cv2.setNumThreads(settings.threads)
        self.recording = Recording(
            input, recipe.selection, recipe.decoding, settings.frame_rate, settings.threads, truth_topic
        )
        self.recording.on_progress = ticket.report
        self.segmenter = Segmenter(recipe.method, settings)
        self.needs_video = find_method(recipe.method).needs_video
        self.independent = self.recording.independent and not self.needs_video
        self.frames = self.bad_frames = 0
        self._first_bad: list[str] = []
        self._samples: list[dict[str, float]] = []
        self._sample_every = 1

    def process(self, frame: Frame) -> Result | None:
        """None for a bad frame."""
        self.frames += 1
        if frame.image is None:
            self.bad_frames += 1
            if self.bad_frames <= _BAD_FRAMES_NAMED:
                self._first_bad.append(f'Frame {frame.index} ({frame.file.name}): {frame.problem}')
            return None
        if self.independent:
            self.segmenter.reset()
        result = self.segmenter.process(frame.image, frame.stamp_ns)
        if (self.frames - self.bad_frames) % self._sample_every == 0:
            self._samples.append(
                result.stage_ms | {'total': result.metrics['processing_ms'], 'pixels': result.mask.size}
            )
            if len(self._samples) == _MOST_SAMPLES:
                self._samples, self._sample_every = self._samples[1::2], 2 * self._sample_every
        return result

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


Segmenting = RecordingSegmenter
