"""Keeps the fitted judge's mask from flickering, without letting it trail behind what moves.

Each frame's log-odds and grey picture go in, and a steadier mask comes out.
"""

import math

import cv2
import numpy as np

from ...core.kernels import kernel
from ...core.types import Image
from .tile_cues import Floats

# A pixel whose blurred grey value changes by less than the first is still, and by more than the second has moved.
_NOISE_CHANGE, _MOTION_CHANGE = 3.0, 10.0
_DENOISING_WINDOW = (3, 3)
# The log-odds by which a still pixel must pass the threshold to change its label.
_HYSTERESIS = 0.5

# A detail is a step from one tile to the next, summed over the channels. One up to this size may be noise.
_NOISE_STEP = 6
# A detail is kept if it changes by less than noise and this share of its old and new sizes.
_KEPT_CHANGE = 0.25
# The next frame of a video keeps at least this many details for each that it changes.
_KEPT_PER_CHANGED = 2


class TemporalFilter:
    """A moving average of each pixel's margin over the threshold, with hysteresis, that restarts where the picture
    changes."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.margin = np.zeros(shape, np.float32)
        """The averages, in log-odds. They hold until the next frame."""
        self._mean_grey = np.zeros(shape, np.float32)
        self._labels = np.zeros(shape, np.uint8)
        self._tile_colors: Image | None = None

    def decay(self, tile_colors: Image, dt: float, steadiness: float) -> float:
        """The weight of the frames before, which is none unless the next one's tiles show the same scene."""
        before, self._tile_colors = self._tile_colors, tile_colors
        if before is None or not steadiness or not _is_same_scene(before, tile_colors):
            return 0
        return math.exp(-dt / steadiness)

    def mask(self, odds: Floats, threshold_odds: float, grey: Image, decay: float) -> Image:
        """Take the next frame. `decay` is the weight of the past where nothing moves, and 0 starts afresh."""
        _update(
            odds.ravel(),
            np.float32(threshold_odds),
            cv2.GaussianBlur(grey, _DENOISING_WINDOW, 0).ravel(),
            np.float32(decay),
            self.margin.ravel(),
            self._mean_grey.ravel(),
            self._labels.ravel(),
        )
        return self._labels.copy()


@kernel
def _update(
    odds: Floats,
    threshold: np.float32,
    grey: Image,
    decay: np.float32,
    mean_margin: Floats,
    mean_grey: Floats,
    labels: Image,
) -> None:
    for i in range(len(odds)):
        value, margin = np.float32(grey[i]), odds[i] - threshold
        change = abs(value - mean_grey[i])
        stillness = (np.float32(_MOTION_CHANGE) - change) / np.float32(_MOTION_CHANGE - _NOISE_CHANGE)
        past_weight = decay * min(max(stillness, np.float32(0)), np.float32(1))
        mean_grey[i] = value + past_weight * (mean_grey[i] - value)
        mean_margin[i] = margin + past_weight * (mean_margin[i] - margin)
        leaning = past_weight * np.float32(_HYSTERESIS if labels[i] else -_HYSTERESIS)
        labels[i] = 255 if mean_margin[i] + leaning > 0 else 0


@kernel
def _is_same_scene(before: Image, after: Image) -> bool:
    """Whether two grids of tile colours have their details in the same places, as frames of one video do.

    Two photographs often share their water, its gradient and a border, so likeness alone proves nothing. The details
    are counted, not summed, so that the strong edge of a border cannot outvote the rest.
    """
    rows, columns, channels = after.shape
    kept = changed = 0
    for row in range(rows):
        for column in range(columns):
            above, left = max(row - 1, 0), max(column - 1, 0)
            old = new = 0
            for channel in range(channels):
                old += 2 * np.int64(before[row, column, channel]) - before[above, column, channel]
                old -= before[row, left, channel]
                new += 2 * np.int64(after[row, column, channel]) - after[above, column, channel]
                new -= after[row, left, channel]
            is_changed = abs(new - old) > _NOISE_STEP + _KEPT_CHANGE * (abs(old) + abs(new))
            changed += is_changed
            kept += not is_changed and min(abs(old), abs(new)) > _NOISE_STEP
    return kept >= _KEPT_PER_CHANGED * changed
