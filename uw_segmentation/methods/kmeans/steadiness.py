"""Keeps the fitted judge's mask from flickering, without letting it trail behind what moves.

Each frame's log-odds and grey picture go in, and steadier log-odds come out. Zero is the threshold for foreground.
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


class TemporalFilter:
    """A moving average of each pixel's log-odds, with hysteresis, that restarts where the picture changes."""

    def __init__(self, odds: Floats, grey: Image) -> None:
        self._mean_odds = odds.copy()
        self._mean_grey = _denoised(grey).astype(np.float32)
        self._output = np.sign(odds)

    def filtered(self, odds: Floats, grey: Image, dt: float, time_constant: float) -> Floats:
        """Take a frame `dt` seconds after the last."""
        self._output = self._output.copy()  # the last result may still be in use
        _update(
            odds.ravel(),
            _denoised(grey).ravel(),
            np.float32(math.exp(-dt / time_constant)),
            self._mean_odds.ravel(),
            self._mean_grey.ravel(),
            self._output.ravel(),
        )
        return self._output


def _denoised(grey: Image) -> Image:
    return cv2.GaussianBlur(grey, _DENOISING_WINDOW, 0)


@kernel
def _update(odds: Floats, grey: Image, decay: np.float32, mean_odds: Floats, mean_grey: Floats, output: Floats) -> None:
    for i in range(len(odds)):
        value = np.float32(grey[i])
        change = abs(value - mean_grey[i])
        stillness = (np.float32(_MOTION_CHANGE) - change) / np.float32(_MOTION_CHANGE - _NOISE_CHANGE)
        past_weight = decay * min(max(stillness, np.float32(0)), np.float32(1))
        mean_grey[i] = value + past_weight * (mean_grey[i] - value)
        mean_odds[i] = odds[i] + past_weight * (mean_odds[i] - odds[i])
        output[i] = mean_odds[i] + past_weight * np.float32(_HYSTERESIS if output[i] > 0 else -_HYSTERESIS)
