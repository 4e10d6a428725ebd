"""The `kmeans` method: quantise the grey values, then judge which levels are water."""

import math

import cv2
import numpy as np

from ...core.kernels import read_only
from ...core.types import Image, Segmentation, WorkingFrame, confidence_from_odds
from ...imaging.cuts import CutDetector
from ..algorithm import Algorithm
from .cues import View
from .fitted_judge import judge
from .judge_file import load_judge
from .network import Network
from .paper_judge import paper_mask
from .quantizer import histogram, quantize
from .settings import KmeansSettings
from .steadiness import Steadier

# Where a smaller share of the tiles looks like water, those are plain spots on the foreground.
_LEAST_WATER = 0.005
# Fitting also learns from surer tiles, but judging their levels hardly ever changes a label.
_DOUBT = 2.2


class ImprovedKmeans(Algorithm[KmeansSettings]):
    METRICS = ('k',)
    RELEARN = ('judge',)

    def __init__(self, settings: KmeansSettings) -> None:
        self._network = None if settings.judge == 'paper' else Network(load_judge(settings.judge))
        self._cuts = CutDetector()
        super().__init__(settings)

    def reset(self) -> None:
        self._steadier: Steadier | None = None

    def segment(self, frame: WorkingFrame) -> Segmentation:
        if self._network is None:
            return self._as_published(frame.corrected)
        return self._judged_locally(self._network, frame)

    def _as_published(self, image: Image) -> Segmentation:
        grey = read_only(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY))
        counts = histogram(grey)
        levels = quantize(counts, self.settings.histogram_radius)
        return Segmentation(paper_mask(image, grey, counts, levels, self.settings), {'k': len(levels)})

    def _judged_locally(self, network: Network, frame: WorkingFrame) -> Segmentation:
        settings = self.settings
        view = View.of(frame.raw)  # correction would take away a cue: the water's colour
        levels = quantize(histogram(view.grey), settings.histogram_radius)
        verdict, least = judge(network, view, levels, _DOUBT), math.log(settings.threshold / (1 - settings.threshold))
        odds = cv2.resize(cv2.GaussianBlur(verdict.pixel_odds, (5, 5), 0), frame.raw.shape[1::-1]) - least
        if np.mean(verdict.tile_odds < least) < _LEAST_WATER:
            np.maximum(odds, 1, out=odds)
        grey = cv2.cvtColor(frame.raw, cv2.COLOR_BGR2GRAY)
        if self._cuts.is_cut(frame.raw) or self._steadier is None or not settings.steadiness:
            self._steadier = Steadier(odds, grey)
        else:
            odds = self._steadier.steadied(odds, grey, frame.dt, settings.steadiness)
        return Segmentation(
            (odds > 0) * np.uint8(255), {'k': len(levels)}, confidence=lambda: confidence_from_odds(odds)
        )
