"""Finds where a grid of background patches lies in a frame, and the flow that most of them agree on.

A flow is the displacement from the model to the frame: for x and for y, the pixels that go with each
of 1, u, v, u², uv and v², where u and v run from −1 to 1 across the picture. The squares cover what an
affine map cannot: a pan or a tilt of a wide lens, and a cruise over sloping ground.
"""

import numpy as np
from numpy.typing import NDArray

from ...core.kernels import inlined, kernel

TERMS = 6
# How many patches' worth of evidence holds each term at its guess.
_DAMPING = (0.01, 0.05, 0.05, 0.3, 0.3, 0.3)
_PATCH = 16
_PATCHES = 60
_STEPS = 6
# Mean squared gradient, in units of the 16-bit brightness plane, below which a patch is noise or open water.
_LEAST_TEXTURE = 110.0**2
_LEAST_CORRELATION = 0.75
# Pixels by which a patch may miss the flow and still agree with it.
_TOLERANCE = 0.5
_EXACT = 0.1

Plane = NDArray[np.uint16]
Floats = NDArray[np.float64]
Flow = NDArray[np.float64]


@inlined
def _displacement(terms: Floats, u: float, v: float) -> float:
    return terms[0] + u * (terms[1] + terms[3] * u + terms[4] * v) + v * (terms[2] + terms[5] * v)


@kernel
def reach(flow: Flow, first_term: int) -> float:
    """The furthest that a flow's terms from `first_term` on can move any pixel along either axis."""
    across = down = 0.0
    for term in range(first_term, TERMS):
        across, down = across + abs(flow[0, term]), down + abs(flow[1, term])
    return max(across, down)


@kernel
def sampling_maps(flow: Flow, backwards: bool, maps: NDArray[np.float32]) -> None:
    """For `cv2.remap`: each model pixel's x and y in the frame, or each frame pixel's in the model."""
    _, height, width = maps.shape
    per_x, per_y = 2 / width, 2 / height
    for y in range(height):
        v = (y + 0.5) * per_y - 1
        for axis in range(2):
            # Along a row the displacement is a parabola, which three points fix.
            left = middle = right = 0.0
            for u in (-1.0, 0.0, 1.0):
                if backwards:
                    back_u, back_v = u - _displacement(flow[0], u, v) * per_x, v - _displacement(flow[1], u, v) * per_y
                    left, middle, right = middle, right, -_displacement(flow[axis], back_u, back_v)
                else:
                    left, middle, right = middle, right, _displacement(flow[axis], u, v)
            base, slope = middle + (y if axis else (width - 1) / 2), (right - left) / 2 + (0 if axis else width / 2)
            bend, row = np.float32((left + right) / 2 - middle), maps[axis, y]
            for x in range(width):
                along = np.float32(x) * np.float32(per_x) + np.float32(per_x / 2 - 1)
                row[x] = np.float32(base) + along * (np.float32(slope) + bend * along)


@inlined
def _sample(frame: Plane, x: float, y: float, patch: NDArray[np.float32]) -> None:
    left, top = int(x), int(y)
    fx, fy = np.float32(x - left), np.float32(y - top)
    for row in range(_PATCH):
        v = np.uint64(top + row)
        for column in range(_PATCH):
            u, one = np.uint64(left + column), np.uint64(1)
            a, b = np.float32(frame[v, u]), np.float32(frame[v, u + one])
            c, d = np.float32(frame[v + one, u]), np.float32(frame[v + one, u + one])
            upper, lower = a + fx * (b - a), c + fx * (d - c)
            patch[row * _PATCH + column] = upper + fy * (lower - upper)


@inlined
def _centre(values: NDArray[np.float32]) -> None:
    total = np.float32(0)
    for i in range(len(values)):
        total += values[i]
    for i in range(len(values)):
        values[i] -= total / np.float32(_PATCH**2)


@kernel
def _dot(a: NDArray[np.float32], b: NDArray[np.float32]) -> float:
    total = np.float32(0)
    for i in range(len(a)):
        total += a[i] * b[i]
    return float(total)


@kernel
def match_patches(model: Plane, ages: NDArray[np.float32], frame: Plane, guess: Flow) -> tuple[Floats, int]:
    """Lucas-Kanade from `guess`, blind to each patch's gain and offset.

    Returns a row for each patch found (its u and v, its miss from `guess`, and its structure tensor
    scaled to trace 1), and how many had the texture to be sought.
    """
    height, width = model.shape
    pitch = max(_PATCH * 0.75, np.sqrt(height * width / _PATCHES))
    rows, columns = int((height - _PATCH - 6) / pitch) + 1, int((width - _PATCH - 6) / pitch) + 1
    if min(height, width) < _PATCH + 6:
        rows = columns = 0
    found = np.empty((rows * columns, 7))
    template, patch = np.empty(_PATCH**2, np.float32), np.empty(_PATCH**2, np.float32)
    across, down = np.empty(_PATCH**2, np.float32), np.empty(_PATCH**2, np.float32)
    count = textured = 0
    for number in range(rows * columns):
        top = 3 + (height - _PATCH - 6) * (number // columns) // max(rows - 1, 1)
        left = 3 + (width - _PATCH - 6) * (number % columns) // max(columns - 1, 1)
        unseen = 0
        for row in range(0, _PATCH, 5):
            for column in range(0, _PATCH, 5):
                unseen += ages[top + row, left + column] <= 0
        if unseen:
            continue
        for row in range(_PATCH):
            v, one = np.uint64(top + row), np.uint64(1)
            for column in range(_PATCH):
                u, i = np.uint64(left + column), row * _PATCH + column
                template[i] = model[v, u]
                across[i] = (np.float32(model[v, u + one]) - np.float32(model[v, u - one])) * np.float32(0.5)
                down[i] = (np.float32(model[v + one, u]) - np.float32(model[v - one, u])) * np.float32(0.5)
        _centre(template)
        _centre(across)
        _centre(down)
        xx, xy, yy = _dot(across, across), _dot(across, down), _dot(down, down)
        trace = xx + yy
        if trace < _LEAST_TEXTURE * _PATCH**2:
            continue
        textured += 1
        centre_u, centre_v = (2 * left + _PATCH) / width - 1, (2 * top + _PATCH) / height - 1
        start_x = left + _displacement(guess[0], centre_u, centre_v)
        start_y = top + _displacement(guess[1], centre_u, centre_v)
        energy, own_x, own_y = _dot(template, template), _dot(template, across), _dot(template, down)
        # Damping keeps a straight edge from sliding along itself.
        a, d = xx + 0.02 * trace, yy + 0.02 * trace
        x, y, correlation = start_x, start_y, 0.0
        for _ in range(_STEPS):
            if not (-2 <= x <= width - _PATCH + 2 and -2 <= y <= height - _PATCH + 2):
                textured -= 1  # out of view, which is not lost
                correlation = 0.0
                break
            x, y = min(max(x, 0.0), width - _PATCH - 1.001), min(max(y, 0.0), height - _PATCH - 1.001)
            _sample(frame, x, y, patch)
            _centre(patch)
            gain = np.sqrt(energy / (_dot(patch, patch) + 1.0))
            correlation = _dot(patch, template) * gain / energy
            pull_x, pull_y = own_x - gain * _dot(patch, across), own_y - gain * _dot(patch, down)
            step_x, step_y = (d * pull_x - xy * pull_y) / (a * d - xy**2), (a * pull_y - xy * pull_x) / (a * d - xy**2)
            x, y = x + step_x, y + step_y
            if step_x**2 + step_y**2 < 0.1**2:
                break
        if correlation > _LEAST_CORRELATION:
            match = found[count]
            match[0], match[1], match[2], match[3] = centre_u, centre_v, x - start_x, y - start_y
            match[4], match[5], match[6] = xx / trace, xy / trace, yy / trace
            count += 1
    return found[:count], textured


@inlined
def _miss(match: Floats, x: float, y: float) -> float:
    """The squared distance of a match from a displacement, counted only where its texture can tell."""
    dx, dy = match[2] - x, match[3] - y
    return float(2 * (match[4] * dx * dx + 2 * match[5] * dx * dy + match[6] * dy * dy))


@inlined
def _miss_from(match: Floats, flow: Flow) -> float:
    return _miss(match, _displacement(flow[0], match[0], match[1]), _displacement(flow[1], match[0], match[1]))


@kernel
def exact_support(matches: Floats, correction: Flow) -> float:
    """A soft count of the matches that a correction to the guessed flow explains to a small part of a pixel."""
    support = 0.0
    for i in range(len(matches)):
        support += 1 / (1 + _miss_from(matches[i], correction) / _EXACT**2)
    return support


@kernel
def fit_correction(matches: Floats) -> tuple[Flow, int]:
    """What to add to the guessed flow, by reweighted least squares, and how many matches agree with the sum."""
    # Start from the shift with the most support, so that a fish cannot drag the fit.
    correction, best = np.zeros((2, TERMS)), -1.0
    for candidate in range(-1, len(matches)):
        x, y = (matches[candidate, 2], matches[candidate, 3]) if candidate >= 0 else (0.0, 0.0)
        support = 0.0
        for i in range(len(matches)):
            support += max(0.0, 1 - _miss(matches[i], x, y) / _TOLERANCE**2)
        if support > best:
            correction[0, 0], correction[1, 0], best = x, y, support * (1.1 if candidate < 0 else 1.0)

    unknowns, count = 2 * TERMS, len(matches)
    # Each match as two equations, weighed by its structure tensor; the last row of `plain` is their right side.
    plain, tensored = np.zeros((unknowns + 1, 2 * count), np.float32), np.empty((unknowns, 2 * count), np.float32)
    for i in range(count):
        u, v = matches[i, 0], matches[i, 1]
        for term, value in enumerate((1.0, u, v, u * u, u * v, v * v)):
            for axis in range(2):
                plain[axis * TERMS + term, axis * count + i] = value
                tensored[axis * TERMS + term, i] = value * matches[i, 4 + axis]
                tensored[axis * TERMS + term, count + i] = value * matches[i, 5 + axis]
        plain[unknowns, i], plain[unknowns, count + i] = matches[i, 2], matches[i, 3]
    system, weights, weighed = np.empty((unknowns, unknowns + 1)), np.empty(2 * count), np.empty(2 * count, np.float32)
    agreeing = 0
    for scale in (1.0, 1.0, 0.6, 0.4, 0.4):
        agreeing = 0
        for i in range(count):
            miss = _miss_from(matches[i], correction)
            agreeing += miss < _TOLERANCE**2
            weights[i] = weights[count + i] = 1 / (1 + miss / (scale * _TOLERANCE) ** 2) ** 2
        for row in range(unknowns):
            for i in range(2 * count):
                weighed[i] = weights[i] * tensored[row, i]
            for column in range(unknowns + 1):
                total = np.float32(0)
                for i in range(2 * count):
                    total += weighed[i] * plain[column, i]
                system[row, column] = total
            system[row, row] += _DAMPING[row % TERMS]
        # Gauss-Jordan, since Numba's own solver needs SciPy.
        for pivot in range(unknowns):
            for row in range(unknowns):
                if row != pivot:
                    share = system[row, pivot] / system[pivot, pivot]
                    for column in range(pivot, unknowns + 1):
                        system[row, column] -= share * system[pivot, column]
        for row in range(unknowns):
            correction[row // TERMS, row % TERMS] = system[row, unknowns] / system[row, row]
    return correction, agreeing
