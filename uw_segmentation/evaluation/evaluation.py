"""Scores a method. A recording with its truth, and the method's settings, go in; the measures come out."""

import contextlib
from collections.abc import Sequence
from dataclasses import astuple
from statistics import fmean
from typing import Any

from ..runs.jobs import JobContext
from ..runs.read_ahead import read_ahead
from ..runs.segmenting import RecordingSegmenter
from ..runs.settings import SegmentationConfig
from .cases import Case
from .picture_scores import TIME_NAMES, PictureScore
from .scores import SCORE_NAMES
from .tally import Tally, time_measures
from .truth import with_truth

MEASURES = (*SCORE_NAMES, 'mean_validity', 'validity_sd', 'boundary_f', *TIME_NAMES)
LOWER_IS_BETTER = {'wrong_pixels', 'validity_sd', *TIME_NAMES}
COUNTS = ('frames', 'scored_frames')


def evaluate(
    case: Case, config: SegmentationConfig, boundary: bool, job: JobContext, per_picture: bool = False
) -> dict[str, Any]:
    """The `COUNTS`, those of the `MEASURES` that are defined, and a list of `problems`.

    `boundary_f` is optional, and so is the list `pictures`, with a `PictureScore` for each scored frame.
    """
    pictures = []
    segmenter, tally = RecordingSegmenter(case.input, config, job, case.truth), Tally(boundary)
    pairs = with_truth(segmenter.recording, case.truth, segmenter.ignores_ground, case.truth_topic)
    # With no core to spare, a reading thread would only inflate the method's time.
    with read_ahead(pairs) if job.threads > 1 else contextlib.nullcontext(pairs) as ahead:
        for frame, truth in ahead:
            result = segmenter.process(frame)
            if result is not None and truth is not None:
                counts = tally.add(result.mask, truth)
                if per_picture and counts.scores():
                    ms = result.metrics['processing_ms']
                    pictures.append(PictureScore(frame.index, frame.file.name, astuple(counts), truth.size, ms))
    problems, timings = segmenter.problems(), segmenter.timings()
    return {
        'frames': segmenter.frames,
        **tally.measures(case.name),
        **time_measures(zip(timings['total'], timings['pixels'], strict=True)),
        'problems': problems,
        **({'pictures': pictures} if per_picture else {}),
    }


def overall(results: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Counts add up. Every other measure is the mean over the results that define it."""
    values = {name: [result[name] for result in results if name in result] for name in (*COUNTS, *MEASURES)}
    return {name: (sum if name in (*COUNTS, 'wrong_pixels') else fmean)(each) for name, each in values.items() if each}
