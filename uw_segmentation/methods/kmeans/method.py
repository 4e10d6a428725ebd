"""The `kmeans` method: one picture goes in, and a mask of all that is not open water comes out.

K-means divides the grey values into levels. A *judge*, the paper's word for a classifier, then says which are water.
"""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ...core.kernels import kernel, read_only
from ...core.types import Confidence, Image, Segmentation, WorkingFrame, confidence_from_odds
from ..algorithm import Algorithm
from .fitted_judge import Judge
from .judge_file import load_judge
from .paper_judge import paper_mask
from .quantizer import histogram, quantize
from .settings import KmeansSettings
from .specks import remove_specks
from .steadiness import TemporalFilter
from .tile_cues import Floats
from .view import View

# In a frame with no water, every pixel's log-odds exceed the threshold by at least this.
_NO_WATER_MARGIN = 1


class ImprovedKmeans(Algorithm[KmeansSettings]):
    METRICS = ('k',)
    RELEARN = ('judge',)

    def __init__(self, settings: KmeansSettings) -> None:
        self._judge = None if settings.judge == 'paper' else load_judge(settings.judge)
        super().__init__(settings)

    def reset(self) -> None:
        self._filter: TemporalFilter | None = None

    def segment(self, frame: WorkingFrame) -> Segmentation:
        if self._judge is None:
            return self._with_paper_judge(frame)
        return self._with_fitted_judge(self._judge, frame)

    def _with_paper_judge(self, frame: WorkingFrame) -> Segmentation:
        grey = read_only(cv2.cvtColor(frame.corrected, cv2.COLOR_BGR2GRAY))
        counts = histogram(grey)
        levels = quantize(counts, self.settings.histogram_radius)
        return Segmentation(paper_mask(frame, grey, counts, levels, self.settings), {'k': len(levels)})

    def _with_fitted_judge(self, judge: Judge, frame: WorkingFrame) -> Segmentation:
        settings = self.settings
        view = View.of(frame.raw)  # correction would take away a cue: the water's colour
        levels = quantize(histogram(view.grey), settings.histogram_radius)
        verdict = judge.verdict(view, levels)

        threshold_odds = math.log(settings.threshold / (1 - settings.threshold))
        odds = _at_size_of(frame.raw, verdict.pixel_odds)
        if _count_below(verdict.tile_odds.ravel(), threshold_odds) < judge.least_water_share * verdict.tile_odds.size:
            np.maximum(odds, threshold_odds + _NO_WATER_MARGIN, out=odds)
        steady = self._filter = self._filter or TemporalFilter(odds.shape)
        decay = steady.decay(verdict.tile_colors, frame.dt, settings.steadiness)
        mask = steady.mask(odds, threshold_odds, _at_size_of(frame.raw, view.grey), decay)
        remove_specks(mask, steady.margin, judge.least_evidence * mask.size / view.grey.size)
        return Segmentation(mask, {'k': len(levels)}, confidence=lambda: _confidence(mask, steady.margin))


@kernel
def _count_below(values: Floats, limit: float) -> int:
    count = 0
    for index in range(len(values)):
        count += values[index] < limit
    return count


def _at_size_of(frame: Image, plane: NDArray[Any]) -> NDArray[Any]:
    return plane if plane.shape == frame.shape[:2] else cv2.resize(plane, frame.shape[1::-1])


def _confidence(mask: Image, margin: Floats) -> Confidence:
    """Where hysteresis or the removal of specks has overruled the margin, it counts for the label that was given."""
    return confidence_from_odds(np.copysign(margin, mask - np.float32(1)))
