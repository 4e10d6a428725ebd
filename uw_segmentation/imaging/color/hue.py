"""Keeps blue water from turning violet: tone curves and a sample go in, and a better curve for green comes out.

Open water is often the darkest thing in the green channel but not in the blue one, so a stretch takes its green away.
"""

import math

import numpy as np

from ...core.types import Image
from .tones import CHANNELS, GREEN, VALUES, ByValue

# In blue that is not yet violet, green lies at least this share of the way from red up to blue: a hue of 210°.
_LEAST_GREEN_SHARE = 0.5
# With less blue for its red, a pixel is too near grey to have a hue.
_LEAST_BLUE_OVER_RED = 1.5
# Every so many of the sample's pixels are checked.
_STRIDE = 7


def green_against_violet(curves: ByValue, raw: Image, mixed: Image, max_gain: float) -> ByValue:
    """Green's curve, raised around the tone of the pixels that lack green. `mixed` is `raw` as the curves get it."""
    inputs = mixed.reshape(-1, CHANNELS)[::_STRIDE].T
    blue, green, red = (curve.take(values) for curve, values in zip(curves, inputs, strict=True))
    raw_blue, raw_green, raw_red = raw.reshape(-1, CHANNELS)[::_STRIDE].T.astype(float)
    # What was nearer to violet than that may stay so.
    least = np.minimum((raw_green - raw_red) / np.maximum(raw_blue - raw_red, 1), _LEAST_GREEN_SHARE)
    lack = np.maximum(red + least * (blue - red) - green, 0) * ((blue > _LEAST_BLUE_OVER_RED * red) & (least > 0))
    weights, curve = lack * lack, curves[GREEN]
    if not (total := weights.sum()):
        return np.asarray(curve)
    tone = weights @ inputs[GREEN] / total
    old = np.interp(tone, VALUES, curve)
    new = max(min(old + math.sqrt(total / len(weights)), max_gain * tone, curve[-1]), old)
    # Brighter tones share the range that is left, and darker ones return to the old curve as steeply as is allowed.
    above = new + (curve - old) * (curve[-1] - new) / max(curve[-1] - old, 1)
    return np.where(tone < VALUES, above, np.maximum(curve, new + max_gain * (VALUES - tone)))
