"""The default colour correction (`color=auto`): a sample of a BGR picture goes in, and a correction comes out.

Water absorbs red, and often blue, faster than green. A colour matrix restores some of each from the green channel, and
a tone curve then stretches each channel's contrast. The fainter the cast, the more `haze.py` takes over. Values are on
the scale of 0 to 255. Divisors have one added, so that a black picture divides safely.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from ...core.types import Image
from .haze import haze_change
from .hue import green_against_violet
from .tones import (
    CHANNELS,
    GREEN,
    MAX_VALUE,
    VALUES,
    WHITE_POINT,
    ByValue,
    Color,
    black_and_white_points,
    histograms,
    ramp,
)

# The cast is the range of the channels' means, as a share of the largest. Correction fades in between these casts.
_FAINT_CAST, _STRONG_CAST = 0.1, 0.28
# Added to the largest mean, so that the noise in a nearly black picture is no cast.
_DARK_FLOOR = 20
# Empty water has nothing to reveal but noise, so the stretch fades in between these ranges of the widest channel.
_FEATURELESS_RANGE, _DETAILED_RANGE = 20, 70
# The share of its shortfall against green that blue, green and red each make up.
_RESTORED_SHARE = np.array([0.3, 0.0, 0.6])
# The picture's mean brightness moves this share of the way to mid grey.
_MID_GREY, _PULL_TO_MID_GREY = 120.0, 0.15
# Green is mostly a cast on the seabed, but blue is mostly open water, which should keep this much of its colour.
_BLUE_KEPT = 0.5
# The ratios of blue to green at which water counts as wholly green, and as wholly blue.
_GREEN_WATER_RATIO, _BLUE_WATER_RATIO = 0.85, 1.1
# Blue water keeps its lack of red too, but only this share as strongly.
_RED_LACK_KEPT = 0.5


@dataclass(frozen=True)
class Balance:
    """One picture's correction."""

    mix: NDArray[np.float64]
    """The 3×3 colour matrix applied first. Its rows sum to one, so grey stays grey and nothing clips."""
    curves: ByValue

    @classmethod
    def of(cls, sample: Image, max_gain: float) -> 'Balance':
        """The correction that a sample of a BGR picture calls for."""
        raw_mean = np.array(cv2.mean(sample)[:CHANNELS])
        cast = ramp(np.ptp(raw_mean) / (raw_mean.max() + _DARK_FLOOR), _FAINT_CAST, _STRONG_CAST)
        shortfall = np.maximum(1 - (raw_mean + 1) / (raw_mean[GREEN] + 1), 0)
        from_green = cast * _RESTORED_SHARE * shortfall
        mix = np.diag(1 - from_green)
        mix[:, GREEN] += from_green

        mixed = cv2.transform(sample, mix)
        counts = histograms(mixed)
        low, high = black_and_white_points(counts)
        mean = (mix @ raw_mean).clip(low, high)
        change = np.zeros(counts.shape)
        if cast > 0:
            change += cast * (_stretched(low, mean, high, raw_mean, max_gain) - VALUES)
        if cast < 1:
            change += (1 - cast) * haze_change(counts, mean, max_gain)
        curves = VALUES + ramp((high - low).max() + 1, _FEATURELESS_RANGE, _DETAILED_RANGE) * change
        curves[GREEN] = green_against_violet(curves, sample, mixed, max_gain)
        return cls(mix, curves)

    def towards(self, other: 'Balance', share: float) -> 'Balance':
        """The correction that lies that share of the way from this one to `other`."""
        return Balance(self.mix + share * (other.mix - self.mix), self.curves + share * (other.curves - self.curves))

    def apply(self, image: Image) -> Image:
        mixed = cv2.transform(image, self.mix)
        return cv2.LUT(mixed, self.curves.T[None].round().astype(np.uint8, order='C'), mixed)


def _stretched(low: Color, mean: Color, high: Color, raw_mean: Color, max_gain: float) -> ByValue:
    """Curves that spread each channel between its black point and its white point."""
    span = high - low + 1
    gain = np.minimum(WHITE_POINT / span, max_gain)
    highest = np.maximum(high, WHITE_POINT)
    # Where a full stretch would put the mean. A whole value stands for the middle of its step.
    new_mean = WHITE_POINT * (mean - low + 0.5) / span
    new_mean += _PULL_TO_MID_GREY * (_MID_GREY - new_mean.mean())
    new_mean = np.minimum(new_mean, (mean + 1) * max_gain).clip(0, highest)
    new_mean = _without_reversed_cast(new_mean, raw_mean)
    new_low = (new_mean - gain * (mean - low)).clip(0, max_gain * low)
    new_high = np.minimum(new_mean + gain * (high - mean), highest)

    black, white = np.zeros(CHANNELS), np.full(CHANNELS, MAX_VALUE)
    new_white = np.minimum(new_high + max_gain * (white - high), white)
    old, new = np.array([[black, low, mean, high, white], [black, new_low, new_mean, new_high, new_white]])
    return np.array([np.interp(VALUES, *knots) for knots in zip(old.T, new.T, strict=True)])


def _without_reversed_cast(new_mean: Color, raw_mean: Color) -> Color:
    """A new mean colour in which blue water is still blue, and no water has turned red."""
    blue, green, red = new_mean
    raw_blue, raw_green, raw_red = raw_mean
    # The power to which the raw ratios between the channels are kept: 0 allows grey, and 1 allows no change.
    kept = _BLUE_KEPT * ramp(raw_blue / (raw_green + 1), _GREEN_WATER_RATIO, _BLUE_WATER_RATIO)
    if raw_green < raw_blue:
        green = min(green, blue * ((raw_green + 1) / (raw_blue + 1)) ** kept)
    if raw_red < raw_green:
        red = min(red, green * ((raw_red + 1) / (raw_green + 1)) ** (kept * _RED_LACK_KEPT))
    return np.array([blue, green, red])
