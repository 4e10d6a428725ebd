"""The methods that Chen compares his with: one picture goes in, and a mask of the foreground comes out."""

import cv2
import numpy as np

from ...core.kernels import read_only
from ...core.types import Image, Segmentation, WorkingFrame
from ..algorithm import Algorithm
from ..kmeans.paper_judge import paper_mask
from ..kmeans.quantizer import GREY_VALUES, histogram, lloyd
from .settings import CannySettings, ConventionalKmeansSettings, StillBaselineSettings

_ALL_CONTOURS = -1


def _grey(frame: WorkingFrame) -> Image:
    return read_only(cv2.cvtColor(frame.corrected, cv2.COLOR_BGR2GRAY))


class ConventionalKmeans(Algorithm[ConventionalKmeansSettings]):
    """K-means from `k` grey values drawn at random from the pixels, then the paper's judge."""

    METRICS = ('k',)

    def segment(self, frame: WorkingFrame) -> Segmentation:
        grey = _grey(frame)
        counts = histogram(grey)
        k = min(self.settings.k, int(np.count_nonzero(counts)))
        random = np.random.default_rng(self.settings.seed)
        start = random.choice(GREY_VALUES, k, replace=False, p=counts / counts.sum())
        levels = lloyd(counts, np.sort(start).astype(np.float64))
        return Segmentation(paper_mask(frame, grey, counts, levels, self.settings), {'k': k})


class Otsu(Algorithm[StillBaselineSettings]):
    """The brighter side of the threshold that best separates the grey values."""

    METRICS = ('grey_threshold',)

    def segment(self, frame: WorkingFrame) -> Segmentation:
        grey = _grey(frame)
        threshold, mask = cv2.threshold(grey, 0, 255, cv2.THRESH_OTSU)
        if mask.all():  # one grey value: there is nothing to separate
            mask[:] = 0
        return Segmentation(mask, {'grey_threshold': threshold})


class Canny(Algorithm[CannySettings]):
    """Edges, closed into outlines and filled."""

    def segment(self, frame: WorkingFrame) -> Segmentation:
        grey, settings = _grey(frame), self.settings
        edges = cv2.Canny(grey, settings.canny_low, settings.canny_high)
        side = 2 * round(settings.closing * max(grey.shape) / 2) + 1  # odd, so that closing shifts nothing
        mask = cv2.morphologyEx(edges, cv2.MORPH_CLOSE, np.ones((side, side), np.uint8))
        outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        return Segmentation(cv2.drawContours(mask, outlines, _ALL_CONTOURS, 255, cv2.FILLED))
