"""Keeps the fitted judge's mask from flickering, without letting it trail behind what moves."""

import math

import cv2
import numpy as np

from ...core.kernels import kernel
from ...core.types import Image
from .network import Floats

# Changes of blurred grey below the first are noise, and those above the second are something else in view.
_NOISE, _MOTION = 3.0, 10.0
# The log-odds by which a still pixel leans towards its last label.
_LOYALTY = 0.5


class Steadier:
    """Averages each pixel's log-odds over the time for which it has looked the same."""

    def __init__(self, odds: Floats, grey: Image) -> None:
        self._odds = odds.copy()
        self._appearance = _softened(grey).astype(np.float32)
        self._leaning = np.sign(odds)

    def steadied(self, odds: Floats, grey: Image, dt: float, seconds: float) -> Floats:
        memory = np.float32(math.exp(-dt / seconds))
        _blend(
            odds.ravel(),
            _softened(grey).ravel(),
            memory,
            self._odds.ravel(),
            self._appearance.ravel(),
            self._leaning.ravel(),
        )
        return self._leaning


def _softened(grey: Image) -> Image:
    return cv2.GaussianBlur(grey, (3, 3), 0)


@kernel
def _blend(fresh: Floats, grey: Image, memory: np.float32, odds: Floats, appearance: Floats, leaning: Floats) -> None:
    for i in range(len(fresh)):
        seen = np.float32(grey[i])
        stillness = (np.float32(_MOTION) - abs(seen - appearance[i])) / np.float32(_MOTION - _NOISE)
        kept = memory * min(max(stillness, np.float32(0)), np.float32(1))
        appearance[i] = seen + kept * (appearance[i] - seen)
        odds[i] = fresh[i] + kept * (odds[i] - fresh[i])
        leaning[i] = odds[i] + kept * np.float32(_LOYALTY if leaning[i] > 0 else -_LOYALTY)
