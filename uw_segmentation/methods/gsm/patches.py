"""Two planes go in; where a grid of one's patches lies in the other comes out, and the flow that most agree on.

A flow is as in `CameraMotion`: for x and for y, the pixels that go with each of 1, u, v, u², uv and v².
"""

import numpy as np
from numpy.typing import NDArray

from ...core.kernels import inlined, kernel

TERMS = 6
# How many patches' worth of evidence holds each term at its guess.
_DAMPING = (0.01, 0.05, 0.05, 0.3, 0.3, 0.3)
_PATCH, _PATCH_COUNT = 16, 60
# Patches keep this far from the border, so that each has room to move.
_MARGIN = 3
# A patch takes at most so many steps, and stops after one this short.
_MOST_STEPS, _SETTLED_PX = 6, 0.1
# Keeps a straight edge from sliding along itself, as a share of the patch's squared gradient.
_EDGE_DAMPING = 0.02
# Mean squared gradient, in grey levels, below which a patch is noise or open water.
_LEAST_TEXTURE = 0.43**2
# Of the 16 pixels sampled in a patch, this many may be hidden.
_MOST_HIDDEN = 2
_LEAST_CORRELATION = 0.75
# Pixels by which a patch may miss the flow and still agree with it, or be explained by it exactly.
_TOLERANCE, _EXACT = 0.5, 0.1
# The fit narrows its tolerance by these factors, round by round.
_NARROWING = (1.0, 1.0, 0.6, 0.4, 0.4)
# Another shift needs this much more support than the guess to start the fit.
_GUESS_BONUS = 1.1
# A match's columns: where the patch is, how far it missed the guess, and its structure tensor scaled to trace 1.
_U, _V, _DX, _DY, _XX, _XY, _YY, _COLUMNS = range(8)

Plane = NDArray[np.float32]
Floats = NDArray[np.float64]
Flow = NDArray[np.float64]


@inlined
def _displacement(terms: Floats, u: float, v: float) -> float:
    return terms[0] + u * (terms[1] + terms[3] * u + terms[4] * v) + v * (terms[2] + terms[5] * v)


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
def match_patches(model: Plane, hidden: Plane, frame: Plane, guess: Flow) -> tuple[Floats, int]:
    """Lucas-Kanade from `guess`, blind to each patch's gain and offset.

    Returns a match for each patch found, and how many had the texture to be sought.
    """
    height, width = model.shape
    pitch = max(_PATCH * 0.75, np.sqrt(height * width / _PATCH_COUNT))
    rows, columns = int((height - _PATCH - 2 * _MARGIN) / pitch) + 1, int((width - _PATCH - 2 * _MARGIN) / pitch) + 1
    if min(height, width) < _PATCH + 2 * _MARGIN:
        rows = columns = 0
    found = np.empty((rows * columns, _COLUMNS))
    template, patch = np.empty(_PATCH**2, np.float32), np.empty(_PATCH**2, np.float32)
    across, down = np.empty(_PATCH**2, np.float32), np.empty(_PATCH**2, np.float32)
    count = textured = 0
    for number in range(rows * columns):
        top = _MARGIN + (height - _PATCH - 2 * _MARGIN) * (number // columns) // max(rows - 1, 1)
        left = _MARGIN + (width - _PATCH - 2 * _MARGIN) * (number % columns) // max(columns - 1, 1)
        hidden_samples = 0.0
        for row in range(0, _PATCH, 5):
            for column in range(0, _PATCH, 5):
                hidden_samples += hidden[top + row, left + column]
        if hidden_samples > _MOST_HIDDEN:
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
        a, d = xx + _EDGE_DAMPING * trace, yy + _EDGE_DAMPING * trace
        x, y, correlation = start_x, start_y, 0.0
        for _ in range(_MOST_STEPS):
            if not (-2 <= x <= width - _PATCH + 2 and -2 <= y <= height - _PATCH + 2):
                textured -= 1  # out of view, which is not lost
                correlation = 0.0
                break
            x, y = min(max(x, 0.0), width - _PATCH - 1.001), min(max(y, 0.0), height - _PATCH - 1.001)
            _sample(frame, x, y, patch)
            _centre(patch)
            gain = np.sqrt(energy / (_dot(patch, patch) + 1e-3))
            correlation = _dot(patch, template) * gain / energy
            pull_x, pull_y = own_x - gain * _dot(patch, across), own_y - gain * _dot(patch, down)
            step_x, step_y = (d * pull_x - xy * pull_y) / (a * d - xy**2), (a * pull_y - xy * pull_x) / (a * d - xy**2)
            x, y = x + step_x, y + step_y
            if step_x**2 + step_y**2 < _SETTLED_PX**2:
                break
        if correlation > _LEAST_CORRELATION:
            match = found[count]
            match[_U], match[_V], match[_DX], match[_DY] = centre_u, centre_v, x - start_x, y - start_y
            match[_XX], match[_XY], match[_YY] = xx / trace, xy / trace, yy / trace
            count += 1
    return found[:count], textured


@inlined
def _miss(match: Floats, x: float, y: float) -> float:
    """The squared distance of a match from a displacement, counted only where its texture can tell."""
    dx, dy = match[_DX] - x, match[_DY] - y
    return float(2 * (match[_XX] * dx * dx + 2 * match[_XY] * dx * dy + match[_YY] * dy * dy))


@inlined
def _miss_from(match: Floats, flow: Flow) -> float:
    return _miss(match, _displacement(flow[0], match[_U], match[_V]), _displacement(flow[1], match[_U], match[_V]))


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
        x, y = (matches[candidate, _DX], matches[candidate, _DY]) if candidate >= 0 else (0.0, 0.0)
        support = 0.0
        for i in range(len(matches)):
            support += max(0.0, 1 - _miss(matches[i], x, y) / _TOLERANCE**2)
        if support > best:
            correction[0, 0], correction[1, 0], best = x, y, support * (_GUESS_BONUS if candidate < 0 else 1.0)

    unknowns, count = 2 * TERMS, len(matches)
    # Each match as two equations, weighed by its structure tensor; the last row of `plain` is their right side.
    plain, tensored = np.zeros((unknowns + 1, 2 * count), np.float32), np.empty((unknowns, 2 * count), np.float32)
    for i in range(count):
        u, v = matches[i, _U], matches[i, _V]
        for term, value in enumerate((1.0, u, v, u * u, u * v, v * v)):
            for axis in range(2):
                plain[axis * TERMS + term, axis * count + i] = value
                tensored[axis * TERMS + term, i] = value * matches[i, _XX + axis]
                tensored[axis * TERMS + term, count + i] = value * matches[i, _XY + axis]
        plain[unknowns, i], plain[unknowns, count + i] = matches[i, _DX], matches[i, _DY]
    system, weights, weighed = np.empty((unknowns, unknowns + 1)), np.empty(2 * count), np.empty(2 * count, np.float32)
    agreeing = 0
    for scale in _NARROWING:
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
