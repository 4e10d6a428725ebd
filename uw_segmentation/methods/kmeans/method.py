"""The `kmeans` method: one picture goes in, and a mask of all that is not open water comes out.

K-means divides the grey values into levels. A *judge*, the paper's word for a classifier, then says which are water.
"""

import math

import cv2
import numpy as np

from ...core.kernels import read_only
from ...core.types import Image, Segmentation, WorkingFrame, confidence_from_odds
from ...imaging.cuts import CutDetector
from ..algorithm import Algorithm
from .fitted_judge import judge
from .judge_file import load_judge
from .network import Networks
from .paper_judge import paper_mask
from .quantizer import histogram, quantize
from .settings import KmeansSettings
from .steadiness import TemporalFilter
from .view import View

# If a smaller share of the tiles looks like water, they are taken for plain spots on a frame full of foreground.
_MIN_WATER_SHARE = 0.01
# In such a frame, every pixel's log-odds exceed the threshold by at least this.
_NO_WATER_MARGIN = 1
# The Gaussian blur of the log-odds, in pixels of the view, which removes single stray pixels from the mask.
_SMOOTHING_WINDOW = (5, 5)


class ImprovedKmeans(Algorithm[KmeansSettings]):
    METRICS = ('k',)
    RELEARN = ('judge',)

    def __init__(self, settings: KmeansSettings) -> None:
        self._networks = None if settings.judge == 'paper' else load_judge(settings.judge)
        self._cuts = CutDetector()
        super().__init__(settings)

    def reset(self) -> None:
        self._filter: TemporalFilter | None = None

    def segment(self, frame: WorkingFrame) -> Segmentation:
        if self._networks is None:
            return self._with_paper_judge(frame.corrected)
        return self._with_fitted_judge(self._networks, frame)

    def _with_paper_judge(self, image: Image) -> Segmentation:
        grey = read_only(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY))
        counts = histogram(grey)
        levels = quantize(counts, self.settings.histogram_radius)
        return Segmentation(paper_mask(image, grey, counts, levels, self.settings), {'k': len(levels)})

    def _with_fitted_judge(self, networks: Networks, frame: WorkingFrame) -> Segmentation:
        settings = self.settings
        view = View.of(frame.raw)  # correction would take away a cue: the water's colour
        levels = quantize(histogram(view.grey), settings.histogram_radius)
        odds = judge(networks, view, levels)
        threshold_odds = math.log(settings.threshold / (1 - settings.threshold))
        smoothed = cv2.GaussianBlur(odds.of_pixels, _SMOOTHING_WINDOW, 0)
        margin = cv2.resize(smoothed, frame.raw.shape[1::-1]) - threshold_odds  # positive in the foreground
        if np.mean(odds.of_tiles < threshold_odds) < _MIN_WATER_SHARE:
            np.maximum(margin, _NO_WATER_MARGIN, out=margin)
        grey = cv2.cvtColor(frame.raw, cv2.COLOR_BGR2GRAY)
        if self._cuts.is_cut(frame.raw) or self._filter is None or not settings.steadiness:
            self._filter = TemporalFilter(margin, grey)
        else:
            margin = self._filter.filtered(margin, grey, frame.dt, settings.steadiness)
        mask = (margin > 0) * np.uint8(255)
        return Segmentation(mask, {'k': len(levels)}, confidence=lambda: confidence_from_odds(margin))
