"""The `network` method: one picture goes in, and the mask of what a segmentation model finds in it comes out."""

import math

import cv2

from ...core.types import Segmentation, WorkingFrame, confidence_from_odds
from ...imaging.resampling import shrink, shrink_factor
from ..algorithm import Algorithm
from ..kmeans.steadiness import TemporalFilter
from .model import Model
from .settings import USUAL_SIZE, NetworkSettings

# A picture is compared with the one before on a grid with about this many tiles along its longer side.
_TILES = 40


class Network(Algorithm[NetworkSettings]):
    METRICS = ('on_gpu',)
    RELEARN = (
        *('model', 'classes', 'input_range', 'input_mean', 'input_std', 'channel_order'),
        *('output_name', 'output_kind', 'gpu', 'tensorrt', 'threads'),
    )

    def __init__(self, settings: NetworkSettings) -> None:
        self._model = Model(settings)
        self.least_shape = self._model.feed.height or 1, self._model.feed.width or 1
        super().__init__(settings)

    def reset(self) -> None:
        self._filter: TemporalFilter | None = None

    def segment(self, frame: WorkingFrame) -> Segmentation:
        settings, picture = self.settings, frame.raw
        # A small picture is enlarged to the usual size, but no further.
        longer_side = max(*picture.shape, USUAL_SIZE)
        odds = self._model.log_odds(picture, min(settings.working_size or longer_side, longer_side))
        grey = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
        steady = self._filter = self._filter or TemporalFilter(odds.shape)
        tiles = shrink(picture, shrink_factor(picture.shape[0], picture.shape[1], _TILES), threads=1).copy()
        decay = steady.decay(tiles, frame.dt, settings.steadiness)
        mask = steady.mask(odds, math.log(settings.threshold / (1 - settings.threshold)), grey, decay)
        metrics = {'on_gpu': float(self._model.accelerator is not None)}
        return Segmentation(mask, metrics, confidence=lambda: confidence_from_odds(steady.margin))
