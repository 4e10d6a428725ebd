"""The `network` method: one picture goes in, and the mask of what a segmentation model finds in it comes out."""

import math

import cv2

from ...core.types import Image, Segmentation, WorkingFrame, confidence_from_odds
from ...imaging.resampling import shrink, shrink_factor
from ..algorithm import Algorithm
from ..kmeans.steadiness import TemporalFilter, is_same_scene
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
        self._tiles: Image | None = None

    def segment(self, frame: WorkingFrame) -> Segmentation:
        settings, picture = self.settings, frame.raw
        # A small picture is enlarged to the usual size, but no further.
        longer_side = max(*picture.shape, USUAL_SIZE)
        odds = self._model.log_odds(picture, min(settings.working_size or longer_side, longer_side))
        grey = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
        steady = self._filter = self._filter or TemporalFilter(odds.shape)
        mask = steady.mask(odds, math.log(settings.threshold / (1 - settings.threshold)), grey, self._decay(frame))
        metrics = {'on_gpu': float(self._model.accelerator is not None)}
        return Segmentation(mask, metrics, confidence=lambda: confidence_from_odds(steady.margin))

    def _decay(self, frame: WorkingFrame) -> float:
        """The weight of the frames before, which is none unless this one shows the same scene."""
        tiles = shrink(frame.raw, shrink_factor(frame.raw.shape[0], frame.raw.shape[1], _TILES), threads=1).copy()
        before, self._tiles = self._tiles, tiles
        if before is None or not self.settings.steadiness or not is_same_scene(before, tiles):
            return 0
        return math.exp(-frame.dt / self.settings.steadiness)
