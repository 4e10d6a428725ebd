"""Our colour correction: refill the absorbed channels from green, then stretch each along a tone curve."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from ...core.types import Image

# The share of its shortfall against green that blue, green and red each make up.
_REFILL = np.array([0.3, 0.0, 0.6])
# The shares of the pixels that lie below the black point and the white point.
_TAILS = np.array([0.0025, 0.995])
# Where the white point goes. What is brighter rolls off into the rest of the range, and does not clip.
_WHITE = 245.0
_MID_GREY, _PULL_TO_MID_GREY = 120.0, 0.15
# Green is mostly a cast on the seabed, but blue is mostly open water, which should keep this much of its colour.
_BLUE_KEPT = 0.6


@dataclass(frozen=True)
class Balance:
    mix: NDArray[np.float64]
    """The 3×3 matrix applied first. Its rows sum to one, so grey stays grey and nothing clips."""
    knots: NDArray[np.float64]
    """2×3×5: the inputs and outputs through which each channel's tone curve runs."""

    @classmethod
    def of(cls, sample: Image, max_gain: float) -> 'Balance':
        """The correction that a sample of a BGR picture calls for."""
        means = np.array(cv2.mean(sample)[:3])
        need = _ramp(np.ptp(means) / (means.max() + 20), 0.1, 0.28)
        refill = need * _REFILL * np.maximum(1 - (means + 1) / (means[1] + 1), 0)
        mix = np.diag(1 - refill)
        mix[:, 1] += refill

        channels = np.sort(cv2.transform(sample, mix).reshape(-1, 3).T, kind='stable')
        low, high = channels[:, (_TAILS * channels.shape[1]).astype(int)].T.astype(float)
        mean = (mix @ means).clip(low, high)
        span = high - low + 1
        # Empty water has nothing to reveal but noise.
        need *= _ramp(span.max(), 20, 70)

        gain = np.minimum(_WHITE / span, max_gain)
        new_mean = _WHITE * (mean - low + 0.5) / span
        new_mean += _PULL_TO_MID_GREY * (_MID_GREY - new_mean.mean())
        new_mean = np.minimum(new_mean, (mean + 1) * max_gain).clip(0, np.maximum(high, _WHITE))
        new_mean = _not_reversed(new_mean, means)
        new_low = (new_mean - gain * (mean - low)).clip(0, max_gain * low)
        new_high = np.minimum(new_mean + gain * (high - mean), np.maximum(high, _WHITE))

        black, white = np.zeros(3), np.full(3, 255.0)
        new_white = np.minimum(new_high + max_gain * (white - high), white)
        old, new = np.array([[black, low, mean, high, white], [black, new_low, new_mean, new_high, new_white]])
        return cls(mix, np.array([old.T, (old + need * (new - old)).T]))

    def towards(self, other: 'Balance', share: float) -> 'Balance':
        return Balance(self.mix + share * (other.mix - self.mix), self.knots + share * (other.knots - self.knots))

    def apply(self, image: Image) -> Image:
        curves = [np.interp(np.arange(256), *knots) for knots in zip(*self.knots, strict=True)]
        mixed = cv2.transform(image, self.mix)
        return cv2.LUT(mixed, np.dstack(curves).round().astype(np.uint8), mixed)


def _not_reversed(new: NDArray[np.float64], old: NDArray[np.float64]) -> NDArray[np.float64]:
    """A new mean colour in which blue water is still blue, and no water has turned red."""
    blue, green, red = new
    kept = _BLUE_KEPT * _ramp(old[0] / (old[1] + 1), 0.85, 1.1)
    ratios = (old[1:] + 1) / (old[:-1] + 1)
    if ratios[0] < 1:
        green = min(green, blue * ratios[0] ** kept)
    if ratios[1] < 1:
        red = min(red, green * ratios[1] ** (kept / 2))
    return np.array([blue, green, red])


def _ramp(value: float, start: float, end: float) -> float:
    return min(max((value - start) / (end - start), 0.0), 1.0)
