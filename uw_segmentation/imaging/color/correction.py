"""Colour correction of a stream: frames go in to be measured, and corrected pictures come out on request.

A frame can be measured at one size and corrected at another. `color=auto` follows the scene smoothly, up to a cut.
"""

import math

import cv2

from ...core.types import Image
from .balance import Balance
from .cast import Cast, correct_as_published
from .settings import ColorSettings

# Water changes slowly, so a stream's colours are measured only this often.
_MEASURING_INTERVAL_S = 0.3
# Colours are measured on a grid with at most this many pixels along each side.
_SAMPLE_SIDE, _PAPER_SAMPLE_SIDE = 64, 240


class Correction:
    """The state of one stream's colour correction."""

    def __init__(self, settings: ColorSettings) -> None:
        self.settings = settings
        self.reset()

    def reset(self) -> None:
        """Forget the stream so far."""
        self._unmeasured: tuple[Image, float, bool] | None = None
        self._cast = Cast()
        self._sample: Image | None = None
        self._target_balance: Balance | None = None
        self._balance: Balance | None = None
        self._seconds_since_measured = math.inf
        self._seconds_since_applied = 0.0

    def observe(self, image: Image, dt: float, is_cut: bool) -> None:
        """Take a BGR frame, `dt` seconds after the last. It is measured when first needed."""
        self._unmeasured = image, dt, is_cut

    def metrics(self) -> dict[str, float]:
        self._measure()
        return {'cast_factor': self._cast.factor}

    def _measure(self) -> None:
        if self._unmeasured is None:
            return
        (image, dt, is_cut), self._unmeasured, settings = self._unmeasured, None, self.settings
        if is_cut:
            self.reset()
        self._seconds_since_measured += dt
        self._seconds_since_applied += dt
        interval = 0 if settings.color == 'paper' else min(_MEASURING_INTERVAL_S, settings.color_smoothing)
        if self._seconds_since_measured >= interval:
            self._seconds_since_measured = 0.0
            self._sample = _sample(image, _PAPER_SAMPLE_SIDE if settings.color == 'paper' else _SAMPLE_SIDE)
            self._cast, self._target_balance = Cast.of(self._sample), None

    def apply(self, image: Image) -> Image:
        """Correct a BGR image of any size as last observed. The result may be `image` itself."""
        self._measure()
        if self.settings.color == 'paper':
            return correct_as_published(image, self._cast, self.settings)
        if self.settings.color == 'auto' and self._sample is not None:
            return self._current_balance(self._sample).apply(image)
        return image

    def _current_balance(self, sample: Image) -> Balance:
        """Worked out only on request, since a segmenter's corrected picture is seldom asked for."""
        settings = self.settings
        self._target_balance = self._target_balance or Balance.of(sample, settings.color_max_gain)
        if self._balance and settings.color_smoothing:
            share = -math.expm1(-self._seconds_since_applied / settings.color_smoothing)
            self._balance = self._balance.towards(self._target_balance, share)
        else:
            self._balance = self._target_balance
        self._seconds_since_applied = 0.0
        return self._balance


def _sample(image: Image, side: int) -> Image:
    """Single pixels, evenly spread: averaging would narrow the spread of colours."""
    height, width, _ = image.shape
    return cv2.resize(image, (min(width, side), min(height, side)), interpolation=cv2.INTER_NEAREST)
