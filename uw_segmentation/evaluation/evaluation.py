"""Scores a method against truth."""

import contextlib
from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np

from ..runs.jobs import Ticket
from ..runs.read_ahead import read_ahead
from ..runs.segmenting import Segmenting
from ..runs.settings import Recipe
from .cases import Case
from .scores import SCORE_NAMES, BoundaryMatch, Confusion, time_per_pixel_ms
from .truth import with_truth

MEASURES = (*SCORE_NAMES, 'mean_validity', 'boundary_f', 'processing_ms', 'time_per_pixel_ms')
LOWER_IS_BETTER = {'wrong_pixels', 'processing_ms', 'time_per_pixel_ms'}
COUNTS = ('frames', 'scored_frames')


def evaluate(case: Case, recipe: Recipe, boundary: bool, ticket: Ticket) -> dict[str, Any]:
    """The `COUNTS`, those of the `MEASURES` that are defined, and a list of `problems`. `boundary_f` is optional."""
    segmenting = Segmenting(case.input, recipe, ticket, case.truth)
    pooled, outlines = Confusion(), BoundaryMatch()
    wrong_pixels = scored = 0
    validities = []
    pairs = with_truth(segmenting.recording, case.truth, segmenting.needs_video, case.truth_topic)
    # With no core to spare, a reading thread would only inflate the method's time.
    with read_ahead(pairs) if ticket.threads > 1 else contextlib.nullcontext(pairs) as ahead:
        for frame, truth in ahead:
            result = segmenting.process(frame)
            if result is None or truth is None:
                continue
            counts = Confusion.of(result.mask, truth)
            if not (scores := counts.scores()):
                continue
            scored += 1
            pooled += counts.normalised(truth.size)  # a large photograph weighs no more than a small one
            wrong_pixels += int(scores['wrong_pixels'])
            validities += [scores['validity']] if 'validity' in scores else []
            if boundary:
                outlines += BoundaryMatch.of(result.mask, truth)
    problems = segmenting.problems()
    if not scored:
        raise ValueError(f'The truth of {case.name} marks every pixel of the selected frames as not scored.')
    timings = segmenting.timings()
    return {
        'frames': segmenting.frames,
        'scored_frames': scored,
        **pooled.scores(),
        'wrong_pixels': wrong_pixels,
        **({'mean_validity': fmean(validities)} if validities else {}),
        **outlines.scores(),
        # Medians, since the first frames also pay for loading the kernels.
        'processing_ms': float(np.median(timings['total'])),
        'time_per_pixel_ms': float(np.median(list(map(time_per_pixel_ms, timings['total'], timings['pixels'])))),
        'problems': problems,
    }


def overall(results: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Counts add up. Every other measure is the mean over the results that define it."""
    values = {name: [result[name] for result in results if name in result] for name in (*COUNTS, *MEASURES)}
    return {name: (sum if name in (*COUNTS, 'wrong_pixels') else fmean)(each) for name, each in values.items() if each}
