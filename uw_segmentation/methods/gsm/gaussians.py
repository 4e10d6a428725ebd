"""The two Gaussians of each pixel and channel: comparing a frame with them, and learning from it.

They are 16-bit planes, because at full resolution memory traffic is the whole cost. A variance is
stored as the middle bits of its float, which also rules out denormals. Rounding is dithered from
frame to frame, so that updates smaller than one step still add up.

Evidence is 16·log₂(distance / threshold), rounded up: positive is foreground.
"""

import numpy as np
from numpy.typing import NDArray

from ...core.kernels import inlined, kernel
from ...core.types import Image
from .features import FULL, Planes

Evidence = NDArray[np.int8]
Floats = NDArray[np.float32]

# Where each quantity's three channels start among the planes.
MEAN, VARIANCE, OVERALL_MEAN, OVERALL_VARIANCE, PLANES = 0, 3, 6, 9, 12
# Seconds for which a pixel has been learned (0 if never seen), has had something rest on it, and has been foreground.
AGE, REST, COVER, TIMERS = 0, 1, 2, 3
# How much more a squared difference counts in a colour share than in brightness.
CHROMA_WEIGHT = 3
VARIANCE_STEPS_PER_OCTAVE = 2048
# How strongly a pixel can speak for background before a spatial model.
LEAST_EVIDENCE = -35

_ONE_BITS = 0x3F800000
# The float 2. From there 16 bits reach 2³³, beyond any squared difference.
_LEAST_VARIANCE_BITS = 0x40000000
_PAPER_FLOOR = 0.001 * FULL**2
_PAPER_SWITCH = 9

# What a sensor, a codec and a slight misalignment add to any variance.
_BRIGHTNESS_NOISE = (0.007 * FULL) ** 2
_RELATIVE_NOISE = 0.03**2
_CHROMA_NOISE = (0.003 * FULL) ** 2
_DARK_CHROMA_NOISE = (0.0012 * FULL**2) ** 2
_DARKEST = 0.08 * FULL
_EDGE_TOLERANCE, _EDGE_TOLERANCE_PER_BLINK = 0.007, 2.0
# Brightness is what ripples and shadows change, so it counts fully only where colour has nothing to say.
_BRIGHTNESS_WEIGHT, _BRIGHTNESS_WEIGHT_IN_GREY, _NEARLY_GREY = 2.0, 14.0, 0.02 * FULL

_YOUNG_PACE = 1.7
_REST_SWITCH, _REST_NOISE, _REST_VARIANCES = 4.0, (0.01 * FULL) ** 2, 9.0
_CHUNK = 8192


Rates = tuple[float, float, float, float]
"""What one frame teaches: the background's and the overall Gaussian's rates, its seconds, and the dither."""


@inlined
def _unpack(stored: int) -> np.float32:
    return np.int32((np.int32(stored) << 12) + _LEAST_VARIANCE_BITS).view(np.float32)


@inlined
def _pack(variance: np.float32, dither: np.int32) -> np.uint16:
    bits = max(np.float32(variance).view(np.int32), np.int32(_LEAST_VARIANCE_BITS))
    return np.uint16(np.uint32(bits - _LEAST_VARIANCE_BITS + dither) >> 12)


@inlined
def _evidence(ratio: np.float32) -> np.int8:
    """A float's bits are its logarithm, to within a tenth of an octave."""
    sixteenths = np.int32((np.int32(np.float32(ratio).view(np.int32) - _ONE_BITS) >> 19) + 1)
    return np.int8(min(max(sixteenths, np.int32(-127)), np.int32(127)))


@inlined
def _span(planes: NDArray[np.generic], plane: int, start: int, stop: int) -> NDArray[np.generic]:
    return planes[plane].reshape(-1)[start:stop]


@kernel
def vote(first: int, end: int, features: Planes, model: Planes, beta: float, evidence: Evidence) -> None:
    """The paper's rule: the middle one of the three channels' ratios decides, which is two votes of three."""
    start, stop = first * evidence.shape[1], end * evidence.shape[1]
    x0, x1, x2 = _span(features, 0, start, stop), _span(features, 1, start, stop), _span(features, 2, start, stop)
    m0, m1, m2 = _span(model, 0, start, stop), _span(model, 1, start, stop), _span(model, 2, start, stop)
    v0, v1, v2 = _span(model, 3, start, stop), _span(model, 4, start, stop), _span(model, 5, start, stop)
    out = evidence.reshape(-1)[start:stop]
    scale, floor = np.float32(beta), np.float32(_PAPER_FLOOR)
    for i in range(len(out)):
        a = (np.float32(x0[i]) - np.float32(m0[i])) ** 2 / max(scale * _unpack(v0[i]), floor)
        b = (np.float32(x1[i]) - np.float32(m1[i])) ** 2 / max(scale * _unpack(v1[i]), floor)
        c = (np.float32(x2[i]) - np.float32(m2[i])) ** 2 / max(scale * _unpack(v2[i]), floor)
        out[i] = _evidence(max(min(a, b), min(max(a, b), c)))


@kernel
def _edges(plane: NDArray[np.uint16], strength: Floats) -> None:
    """The squared range of each pixel's four neighbours. The border copies the pixels next to it."""
    height, width = plane.shape
    if min(height, width) < 3:
        strength[:] = 0
        return
    pixels = plane.reshape(-1)
    left, right, below, inner = pixels[width - 1 :], pixels[width + 1 :], pixels[2 * width :], strength[width:]
    for i in range(len(below)):
        highest = max(max(pixels[i], below[i]), max(left[i], right[i]))
        inner[i] = np.float32(np.uint16(highest - min(min(pixels[i], below[i]), min(left[i], right[i])))) ** 2
    for x in range(width):
        strength[x], strength[-1 - x] = strength[width + x], strength[-1 - width - x]
    for start in range(0, len(strength), width):
        strength[start], strength[start + width - 1] = strength[start + 1], strength[start + width - 2]


@inlined
def _brightness_weight(model: Planes) -> float:
    reds, blues = model[MEAN + 1].reshape(-1)[::97], model[MEAN + 2].reshape(-1)[::97]
    color = 0.0
    for i in range(len(reds)):
        color += abs(reds[i] - FULL / 3) + abs(blues[i] - FULL / 3)
    greyness = 1 / (1 + (color / len(reds) / _NEARLY_GREY) ** 2)
    return _BRIGHTNESS_WEIGHT + greyness * (_BRIGHTNESS_WEIGHT_IN_GREY - _BRIGHTNESS_WEIGHT)


@kernel
def sum_distances(features: Planes, model: Planes, blinking: Floats, beta: float, evidence: Evidence) -> None:
    """Our rule: the channels' distances add up, each allowing for noise and for the background's own edges."""
    size = evidence.size
    total, edges = np.zeros(size, np.float32), np.empty(size, np.float32)
    brightness, blinks = _span(model, MEAN, 0, size), blinking.reshape(-1)
    for channel in range(3):
        values, means = _span(features, channel, 0, size), _span(model, MEAN + channel, 0, size)
        variances = _span(model, VARIANCE + channel, 0, size)
        weight = np.float32(1 if channel else _brightness_weight(model))
        _edges(model[MEAN + channel], edges)
        for i in range(size):
            level = np.float32(brightness[i])
            if channel == 0:
                noise = np.float32(_BRIGHTNESS_NOISE) + np.float32(_RELATIVE_NOISE) * level**2
            else:
                noise = np.float32(_CHROMA_NOISE) + np.float32(_DARK_CHROMA_NOISE) / (level + np.float32(_DARKEST)) ** 2
            noise += edges[i] * (np.float32(_EDGE_TOLERANCE) + np.float32(_EDGE_TOLERANCE_PER_BLINK) * blinks[i])
            total[i] += weight * (np.float32(values[i]) - np.float32(means[i])) ** 2 / (_unpack(variances[i]) + noise)
    out, scale = evidence.reshape(-1), np.float32(1 / beta)
    for i in range(size):
        out[i] = _evidence(total[i] * scale)


@kernel
def learn(
    first: int,
    end: int,
    features: Planes,
    model: Planes,
    ages: Floats,
    evidence: Evidence,
    held: Evidence,
    rates: Rates,
    fast_start: bool,
    switch: bool,
) -> None:
    """Update the overall Gaussian everywhere, and the background one where `held` is not positive."""
    width = evidence.shape[1]
    pace, trust = np.empty(_CHUNK, np.float32), np.empty(_CHUNK, np.float32)
    rate, overall_rate, dt = np.float32(rates[0]), np.float32(rates[1]), np.float32(rates[2])
    nudge, nudge_bits = np.float32(rates[3]), np.int32(4096 * rates[3])
    zero, least_gap = np.float32(0), np.float32(_PAPER_FLOOR if switch else 2 * FULL**2)
    for start in range(first * width, end * width, _CHUNK):
        stop = min(start + _CHUNK, end * width)
        holds, strengths = held.reshape(-1)[start:stop], evidence.reshape(-1)[start:stop]
        for i in range(stop - start):
            pace[i] = zero if holds[i] > 0 else rate
            # An outlier widens the Gaussian only as much as a pixel at the threshold would.
            trust[i] = np.int32(_ONE_BITS - (np.int32(max(strengths[i], np.int8(0))) << 19)).view(np.float32)
        if fast_start:
            own_ages = ages.reshape(-1)[start:stop]
            for i in range(stop - start):
                young = min(np.float32(0.5), np.float32(_YOUNG_PACE) * dt / (own_ages[i] + dt))
                pace[i] = zero if holds[i] > 0 else max(rate, young)
                own_ages[i] += zero if holds[i] > 0 else dt
        for channel in range(3):
            values = _span(features, channel, start, stop)
            means, variances = _span(model, MEAN + channel, start, stop), _span(model, VARIANCE + channel, start, stop)
            overall_means = _span(model, OVERALL_MEAN + channel, start, stop)
            overall_variances = _span(model, OVERALL_VARIANCE + channel, start, stop)
            for i in range(stop - start):
                value, mean, overall_mean = np.float32(values[i]), np.float32(means[i]), np.float32(overall_means[i])
                variance, overall_variance = _unpack(variances[i]), _unpack(overall_variances[i])
                variance += pace[i] * (trust[i] * (value - mean) ** 2 - variance)
                mean += pace[i] * (value - mean)
                overall_variance += overall_rate * ((value - overall_mean) ** 2 - overall_variance)
                overall_mean += overall_rate * (value - overall_mean)
                apart = (overall_mean - mean) ** 2 > max(np.float32(_PAPER_SWITCH) * overall_variance, least_gap)
                means[i] = np.int32((overall_mean if apart else mean) + nudge)
                variances[i] = _pack(overall_variance if apart else variance, nudge_bits)
                overall_means[i] = np.int32(overall_mean + nudge)
                overall_variances[i] = _pack(overall_variance, nudge_bits)


@kernel
def time_rests(model: Planes, mask: Image, dt: float, rests: Floats) -> None:
    """Our switch's clock: for how long the overall Gaussian of each foreground pixel has been calm and apart."""
    planes, labels, seconds = model.reshape(PLANES, -1), mask.reshape(-1), rests.reshape(-1)
    for i in range(len(labels)):
        apart = spread = usual = np.float32(0)
        for channel in range(3):
            weight = np.float32(CHROMA_WEIGHT if channel else 1)
            apart += (
                weight * (np.float32(planes[OVERALL_MEAN + channel, i]) - np.float32(planes[MEAN + channel, i])) ** 2
            )
            spread += weight * _unpack(planes[OVERALL_VARIANCE + channel, i])
            usual += weight * _unpack(planes[VARIANCE + channel, i])
        calm = spread < np.float32(_REST_NOISE) + np.float32(_REST_VARIANCES) * usual
        resting = (labels[i] != 0) & calm & (apart > np.float32(_REST_SWITCH) * spread)
        seconds[i] = (seconds[i] + np.float32(dt)) * np.float32(resting)


@kernel
def forget_long_covered(mask: Image, dt: float, longest: float, timers: Floats) -> None:
    """Give up the background of pixels that have been foreground, without a break, for longer than `longest`."""
    labels, ages, covers = mask.reshape(-1), timers[AGE].reshape(-1), timers[COVER].reshape(-1)
    for i in range(len(labels)):
        seconds = (covers[i] + np.float32(dt)) * np.float32(labels[i] != 0)
        kept = np.float32(seconds <= np.float32(longest))
        covers[i], ages[i] = kept * seconds, kept * ages[i]


@kernel
def seed_unseen(features: Planes, model: Planes, timers: Floats, variance: float, dt: float) -> None:
    """Start both Gaussians from the frame wherever the age is 0."""
    size = features[0].size
    ages, rests = _span(timers, AGE, 0, size), _span(timers, REST, 0, size)
    unseen = np.int32(0)
    for i in range(size):
        unseen = np.int32(unseen + (ages[i] <= 0))
    if not unseen:
        return
    stored_variance = _pack(np.float32(variance * FULL**2), np.int32(2048))
    for plane in range(PLANES):
        values, stored = _span(features, plane % 3, 0, size), _span(model, plane, 0, size)
        is_mean = plane // 3 % 2 == 0
        for i in range(size):
            seed = values[i] if is_mean else np.uint16(stored_variance)
            stored[i] = seed if ages[i] <= 0 else stored[i]
    for i in range(size):
        rests[i] = np.float32(0) if ages[i] <= 0 else rests[i]
        ages[i] = np.float32(dt) if ages[i] <= 0 else ages[i]
