"""Scores a method. A recording with its truth, and the method's settings, go in; the measures come out."""

import contextlib
from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np

from ..runs.jobs import JobContext
from ..runs.read_ahead import read_ahead
from ..runs.segmenting import RecordingSegmenter
from ..runs.settings import SegmentationConfig
from .cases import Case
from .scores import SCORE_NAMES, time_per_pixel_ms
from .tally import Tally
from .truth import with_truth

MEASURES = (*SCORE_NAMES, 'mean_validity', 'boundary_f', 'processing_ms', 'time_per_pixel_ms')
LOWER_IS_BETTER = {'wrong_pixels', 'processing_ms', 'time_per_pixel_ms'}
COUNTS = ('frames', 'scored_frames')


def evaluate(case: Case, config: SegmentationConfig, boundary: bool, job: JobContext) -> dict[str, Any]:
    """The `COUNTS`, those of the `MEASURES` that are defined, and a list of `problems`. `boundary_f` is optional."""
    segmenter, tally = RecordingSegmenter(case.input, config, job, case.truth), Tally(boundary)
    pairs = with_truth(segmenter.recording, case.truth, segmenter.needs_video, case.truth_topic)
    # With no core to spare, a reading thread would only inflate the method's time.
    with read_ahead(pairs) if job.threads > 1 else contextlib.nullcontext(pairs) as ahead:
        for frame, truth in ahead:
            result = segmenter.process(frame)
            if result is not None and truth is not None:
                tally.add(result.mask, truth)
    problems, timings = segmenter.problems(), segmenter.timings()
    return {
        'frames': segmenter.frames,
        **tally.measures(case.name),
        # Medians, since the first frames also pay for loading the kernels.
        'processing_ms': float(np.median(timings['total'])),
        'time_per_pixel_ms': float(np.median(list(map(time_per_pixel_ms, timings['total'], timings['pixels'])))),
        'problems': problems,
    }


def overall(results: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Counts add up. Every other measure is the mean over the results that define it."""
    values = {name: [result[name] for result in results if name in result] for name in (*COUNTS, *MEASURES)}
    return {name: (sum if name in (*COUNTS, 'wrong_pixels') else fmean)(each) for name, each in values.items() if each}
