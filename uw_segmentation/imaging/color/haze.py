"""Haze with no cast: a picture's histograms go in, and the tone curves that clear it come out.

Haze is light that the water scatters into the lens, so nothing in a hazy picture is black. All channels get one curve,
since stretching each by itself would tint a picture that has the right colours.
"""

import cv2
import numpy as np

from .tones import CHANNELS, MAX_VALUE, VALUES, WHITE_POINT, ByValue, Color, black_and_white_points, ramp

# Up to this value, pixels may be a border, a caption or the housing, which no haze lies over.
_BORDER_VALUE = 6
# The veil is the value below which this share of the darkest channel lies. Its removal fades in between these values.
_VEIL_QUANTILE, _CLEAR_VEIL, _HAZY_VEIL = 0.02, 16, 28
# A steeper curve strengthens what little cast there is, so this share of it is taken away first.
_CAST_REMOVED = 0.5
# How far the tones move towards equal frequency, at most. That fades in between these distances from it, each the
# largest difference between the two cumulative distributions.
_MOST_EQUALISED, _SPREAD_TONES, _CROWDED_TONES = 0.5, 0.2, 0.35
# The standard deviation of the histogram's blur, which keeps the curve smooth.
_TONE_BLUR = 6


def haze_change(counts: ByValue, mean: Color, max_gain: float) -> ByValue:
    """What to add to each value of each channel. It is 0 for a clear picture."""
    counts = counts * (VALUES > _BORDER_VALUE)
    below = counts.cumsum(axis=1)
    veil = int((below < _VEIL_QUANTILE * below[:, -1:]).sum(axis=1).min())
    if not (haze := ramp(veil, _CLEAR_VEIL, _HAZY_VEIL)):
        return np.zeros((CHANNELS, len(VALUES)))
    offsets = _CAST_REMOVED * (mean - mean.mean())
    tones = np.sum([np.interp(VALUES + offset, VALUES, row) for offset, row in zip(offsets, counts, strict=True)], 0)
    curve = _clearing_curve(tones / max(tones.sum(), 1), max_gain)
    return haze * (np.array([np.interp(VALUES - offset, VALUES, curve) for offset in offsets]) - VALUES)


def _clearing_curve(frequency: ByValue, max_gain: float) -> ByValue:
    """A stretch that is steeper at the commonest tones, if those crowd together.

    They do where a lamp or a white object spans the range, and then an even stretch does little for the murk around it.
    """
    low, high = black_and_white_points(frequency)
    if low >= high:
        return VALUES
    even = np.diff(((VALUES - low) / (high - low)).clip(0, 1), prepend=0)
    by_frequency = cv2.GaussianBlur(frequency[None], (0, 0), _TONE_BLUR).ravel() * (even > 0)
    equalised = _MOST_EQUALISED * ramp(np.abs((frequency - even).cumsum()).max(), _SPREAD_TONES, _CROWDED_TONES)
    shares = even + equalised * (by_frequency / by_frequency.sum() - even)
    highest = max(high, WHITE_POINT)
    rise = np.minimum(highest * shares, max_gain).cumsum()
    # Where the limit on gain leaves part of the range unused, the picture keeps its brightness if it can.
    black = np.clip((VALUES - rise) @ frequency, 0, min(max(highest - rise[-1], 0), max_gain * low))
    lift_of_white = min(black + max_gain * (MAX_VALUE - high), MAX_VALUE - rise[-1])
    curve: ByValue = rise + np.interp(VALUES, [0, low, high, MAX_VALUE], [0, black, black, lift_of_white])
    return curve
