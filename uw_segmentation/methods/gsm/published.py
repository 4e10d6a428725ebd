"""Radolko's Gaussian Switch Model as published. A BGR frame goes in; each pixel's evidence comes out.

Each pixel has two Gaussians for each channel of (I, R̃, B̃): brightness, and red's and blue's shares of it. They are
16-bit planes, because at full resolution memory traffic is the whole cost. A variance is stored as the middle bits of
its float, which also rules out denormals. Rounding is dithered from frame to frame, so that updates smaller than one
step still add up.
"""

import numpy as np
from numpy.typing import NDArray

from ...core.kernels import in_bands, inlined, kernel
from ...core.types import Image
from .learning_period import LearningPeriod
from .settings import GsmSettings
from .spatial.labelling import Evidence

Planes = NDArray[np.uint16]

FULL = 65535
"""The stored value of a brightness or a share of 1."""
# Where each quantity's three channels start among the model's planes.
_MEAN, _VARIANCE, _OVERALL_MEAN, _OVERALL_VARIANCE, _PLANE_COUNT = 0, 3, 6, 9, 12
# A smaller squared distance is never foreground, and never causes a switch.
_LEAST_SQUARED_DISTANCE = 0.001 * FULL**2
# The switch needs the two means to be three overall deviations apart.
_SWITCH_VARIANCES = 9
# Added to each channel, so that black has shares of a third.
_TRACE_OF_LIGHT = 1e-3
# A strip of this many pixels takes all its steps while it is in the cache.
_STRIP_PIXELS = 8192
_GOLDEN_RATIO = (5**0.5 - 1) / 2

_BITS_OF_ONE = 0x3F800000
# The float 2. From there, 16 bits reach 2³³, which is beyond any squared difference.
_BITS_OF_LEAST_VARIANCE = 0x40000000
_DROPPED_VARIANCE_BITS = 12
# Of a float's 23 fraction bits, the top 4 count sixteenths of an octave.
_DROPPED_EVIDENCE_BITS = 19


class PublishedModel:
    def __init__(self, first_frame: Image, settings: GsmSettings) -> None:
        height, width, _ = first_frame.shape
        self._planes = np.empty((_PLANE_COUNT, height * width), np.uint16)
        self._evidence = np.empty((height, width), np.int8)
        self.learning = LearningPeriod()
        _seed(first_frame.reshape(-1), settings.initial_variance, self._planes)

    def compare_and_learn(self, image: Image, dt: float, settings: GsmSettings) -> Evidence:
        """16·log₂(squared distance / threshold), rounded up. The next call overwrites it."""
        dither = 0.01 + 0.98 * (self.learning.frames * _GOLDEN_RATIO % 1)
        self.learning.advance(dt)
        size = self._evidence.size
        arguments = image.reshape(-1), self._planes, settings.beta, *settings.learning_rates(dt), dither
        in_bands(_compare_and_learn, size, size, settings.threads, *arguments, self._evidence.reshape(-1))
        return self._evidence

    def picture(self) -> Image:
        """The background's means as BGR."""
        brightness, red, blue = self._planes[_MEAN : _MEAN + 3].reshape(3, *self._evidence.shape) / np.float32(FULL)
        shares = np.dstack([blue, 1 - blue - red, red])
        return (shares * (3 * 255 * brightness[..., None])).round().clip(0, 255).astype(np.uint8)


@inlined
def _unpack(stored: int) -> np.float32:
    return np.int32((np.int32(stored) << _DROPPED_VARIANCE_BITS) + _BITS_OF_LEAST_VARIANCE).view(np.float32)


@inlined
def _pack(variance: np.float32, dither: np.int32) -> np.uint16:
    bits = max(np.float32(variance).view(np.int32), np.int32(_BITS_OF_LEAST_VARIANCE))
    return np.uint16(np.uint32(bits - _BITS_OF_LEAST_VARIANCE + dither) >> _DROPPED_VARIANCE_BITS)


@kernel
def to_features(pixels: Image, features: Planes) -> None:
    """Turn a flat run of BGR pixels into the start of three rows: I, R̃ and B̃."""
    brightness, reds, blues = features[0], features[1], features[2]
    trace, half = np.float32(_TRACE_OF_LIGHT), np.float32(0.5)
    for i in range(len(pixels) // 3):
        blue, green, red = np.float32(pixels[3 * i]), np.float32(pixels[3 * i + 1]), np.float32(pixels[3 * i + 2])
        total = blue + green + red
        share = np.float32(FULL) / (total + np.float32(3) * trace)
        brightness[i] = np.int32(total * np.float32(FULL / (3 * 255)) + half)
        reds[i] = np.int32((red + trace) * share + half)
        blues[i] = np.int32((blue + trace) * share + half)


@kernel
def _seed(pixels: Image, variance: float, model: Planes) -> None:
    stored_variance = _pack(np.float32(variance * FULL**2), np.int32(1 << (_DROPPED_VARIANCE_BITS - 1)))
    for mean in (_MEAN, _OVERALL_MEAN):
        to_features(pixels, model[mean : mean + 3])
        model[mean + _VARIANCE : mean + _VARIANCE + 3] = stored_variance


@inlined
def _vote(features: Planes, model: Planes, start: int, beta: np.float32, evidence: Evidence) -> None:
    """The middle one of the three channels' ratios decides, which is two votes of three."""
    x0, x1, x2 = features[0], features[1], features[2]
    mean0, mean1, mean2 = model[_MEAN, start:], model[_MEAN + 1, start:], model[_MEAN + 2, start:]
    var0, var1, var2 = model[_VARIANCE, start:], model[_VARIANCE + 1, start:], model[_VARIANCE + 2, start:]
    floor = np.float32(_LEAST_SQUARED_DISTANCE)
    for i in range(len(evidence)):
        a = (np.float32(x0[i]) - np.float32(mean0[i])) ** 2 / max(beta * _unpack(var0[i]), floor)
        b = (np.float32(x1[i]) - np.float32(mean1[i])) ** 2 / max(beta * _unpack(var1[i]), floor)
        c = (np.float32(x2[i]) - np.float32(mean2[i])) ** 2 / max(beta * _unpack(var2[i]), floor)
        # A float's bits are its logarithm, to within a tenth of an octave.
        bits = np.float32(max(min(a, b), min(max(a, b), c))).view(np.int32)
        sixteenths = np.int32((np.int32(bits - _BITS_OF_ONE) >> _DROPPED_EVIDENCE_BITS) + 1)
        evidence[i] = min(max(sixteenths, np.int32(-127)), np.int32(127))


@kernel
def _compare_and_learn(
    first: int,
    end: int,
    pixels: Image,
    model: Planes,
    beta: float,
    rate: float,
    overall_rate: float,
    dither: float,
    evidence: Evidence,
) -> None:
    """The overall Gaussian learns from every pixel, and the background one from those labelled background."""
    features = np.empty((3, _STRIP_PIXELS), np.uint16)
    nudge, nudge_bits = np.float32(dither), np.int32(dither * (1 << _DROPPED_VARIANCE_BITS))
    for start in range(first, end, _STRIP_PIXELS):
        stop = min(start + _STRIP_PIXELS, end)
        labels = evidence[start:stop]
        to_features(pixels[3 * start : 3 * stop], features)
        _vote(features, model, start, np.float32(beta), labels)
        for channel in range(3):
            values = features[channel]
            means, variances = model[_MEAN + channel, start:], model[_VARIANCE + channel, start:]
            overall_means = model[_OVERALL_MEAN + channel, start:]
            overall_variances = model[_OVERALL_VARIANCE + channel, start:]
            for i in range(stop - start):
                value, mean, overall_mean = np.float32(values[i]), np.float32(means[i]), np.float32(overall_means[i])
                variance, overall_variance = _unpack(variances[i]), _unpack(overall_variances[i])
                own_rate = np.float32(0) if labels[i] > 0 else np.float32(rate)
                variance += own_rate * ((value - mean) ** 2 - variance)
                mean += own_rate * (value - mean)
                overall_variance += np.float32(overall_rate) * ((value - overall_mean) ** 2 - overall_variance)
                overall_mean += np.float32(overall_rate) * (value - overall_mean)
                least_gap = max(np.float32(_SWITCH_VARIANCES) * overall_variance, np.float32(_LEAST_SQUARED_DISTANCE))
                switch = (overall_mean - mean) ** 2 > least_gap
                means[i] = np.int32((overall_mean if switch else mean) + nudge)
                variances[i] = _pack(overall_variance if switch else variance, nudge_bits)
                overall_means[i] = np.int32(overall_mean + nudge)
                overall_variances[i] = _pack(overall_variance, nudge_bits)
