"""Follows lamps and exposure. The background and a frame go in; a smooth field of gains between them comes out.

Light changes a cell's level and keeps its pattern, and an animal changes both. So a cell counts as far as its pattern
is still the background's.
"""

import numpy as np

from ...core.kernels import kernel
from .warping import Floats

_CELLS_ACROSS, _SAMPLES_ACROSS_CELL = 13, 5
_SMOOTHING_CELLS, _SMOOTHING_TAPS = 1.3, 4
_ROUNDS = 3
CLIPPED = 250
"""From this level on, a channel says only that the scene is at least as bright."""
# In grey levels: added to both sides of a ratio, and the deviation below which a cell has no pattern.
_BLACK, _PLAIN = 1.5, 2.0
# A cell is left out where its squared log ratio misses the field by more than a floor plus so many median misses.
_LEAST_MISS, _MEDIAN_MISSES = 0.02**2, 6.0
# The votes for unchanged light, as a share of the cells and in each cell. A few cells cannot relight all the others.
_PRIOR_SHARE, _LOCAL_PRIOR = 0.05, 0.03
# A plain cell is no evidence once this share of it was foreground. The power leaves weight only to a close likeness.
_COVERED_SHARE, _LIKENESS_POWER = 1 / 3, 4
_LARGEST_LOG_GAIN = 3.0
_LARGEST_FLOAT = np.finfo(np.float32).max


def fit_gains(colors: Floats, means: Floats, hidden: Floats) -> Floats:
    """A coarse grid of gains for each channel."""
    cell_px = max(hidden.shape) / _CELLS_ACROSS
    rows, columns = (max(1, round(side / cell_px)) for side in hidden.shape)
    return _fit_field(*_cell_ratios(colors, means, hidden, rows, columns))


@kernel
def _cell_ratios(colors: Floats, means: Floats, hidden: Floats, rows: int, columns: int) -> tuple[Floats, Floats]:
    """Each cell's log ratios of frame to background, and its weight."""
    height, width = hidden.shape
    ratios, weights = np.empty((3, rows, columns), np.float32), np.empty((rows, columns), np.float32)
    across, down, samples = columns * _SAMPLES_ACROSS_CELL, rows * _SAMPLES_ACROSS_CELL, _SAMPLES_ACROSS_CELL**2
    xs = np.empty(across, np.uint64)
    for i in range(across):
        xs[i] = (2 * i + 1) * width // (2 * across)
    seen, known = np.empty((3, samples), np.float32), np.empty((3, samples), np.float32)
    for row in range(rows):
        for column in range(columns):
            covered = 0.0
            for j in range(_SAMPLES_ACROSS_CELL):
                y = np.uint64((2 * (row * _SAMPLES_ACROSS_CELL + j) + 1) * height // (2 * down))
                for i in range(_SAMPLES_ACROSS_CELL):
                    x, sample = xs[column * _SAMPLES_ACROSS_CELL + i], j * _SAMPLES_ACROSS_CELL + i
                    covered += hidden[y, x] / samples
                    for channel in range(3):
                        seen[channel, sample], known[channel, sample] = colors[channel, y, x], means[channel, y, x]
            for channel in range(3):
                seen_sum = known_sum = np.float32(_BLACK)
                for sample in range(samples):
                    usable = np.float32(seen[channel, sample] < CLIPPED)
                    seen_sum += usable * (seen[channel, sample] + np.float32(_BLACK))
                    known_sum += usable * (max(known[channel, sample], np.float32(0)) + np.float32(_BLACK))
                ratios[channel, row, column] = np.log(seen_sum / known_sum)
            weights[row, column] = _same_pattern(seen[1], known[1], np.exp(ratios[1, row, column]), covered)
    return ratios, weights


@kernel
def _same_pattern(seen: Floats, known: Floats, gain: float, covered: float) -> float:
    """From 0 to 1. Two plain cells agree, unless the last mask covered them."""
    seen_sum = known_sum = product = squares = unclipped = 0.0
    for i in range(len(seen)):
        a, b = seen[i], min(known[i] * gain, 255.0)
        seen_sum, known_sum, product, squares = seen_sum + a, known_sum + b, product + a * b, squares + a * a + b * b
        unclipped += a < CLIPPED
    covariance = (product - seen_sum * known_sum / len(seen)) / len(seen)
    variances = (squares - (seen_sum**2 + known_sum**2) / len(seen)) / len(seen)
    likeness = (2 * covariance + 2 * _PLAIN**2 * max(0.0, 1 - covered / _COVERED_SHARE)) / (variances + 2 * _PLAIN**2)
    return max(0.0, likeness) ** _LIKENESS_POWER if unclipped else 0.0


@kernel
def _weighted_median(values: Floats, weights: Floats, weight_of_zero: float) -> np.float32:
    best, least = np.float32(0), _LARGEST_FLOAT
    for i in range(-1, len(values)):
        candidate = values[i] if i >= 0 else np.float32(0)
        cost = np.float32(weight_of_zero) * abs(candidate)
        for j in range(len(values)):
            cost += weights[j] * abs(values[j] - candidate)
        if cost < least:
            best, least = candidate, cost
    return best


@kernel
def _blur(grids: Floats) -> Floats:
    """Each grid under a Gaussian, with zeros beyond its border."""
    count, rows, columns = grids.shape
    taps = np.empty(_SMOOTHING_TAPS, np.float32)
    for i in range(_SMOOTHING_TAPS):
        taps[i] = np.exp(-0.5 * (i / _SMOOTHING_CELLS) ** 2) / (np.sqrt(2 * np.pi) * _SMOOTHING_CELLS)
    across, blurred = np.zeros(grids.shape, np.float32), np.zeros(grids.shape, np.float32)
    for grid in range(count):
        for y in range(rows):
            for x in range(columns):
                for u in range(max(0, x - _SMOOTHING_TAPS + 1), min(columns, x + _SMOOTHING_TAPS)):
                    across[grid, y, x] += taps[np.uint64(abs(u - x))] * grids[grid, y, np.uint64(u)]
        for y in range(rows):
            for v in range(max(0, y - _SMOOTHING_TAPS + 1), min(rows, y + _SMOOTHING_TAPS)):
                for x in range(columns):
                    blurred[grid, y, x] += taps[abs(v - y)] * across[grid, np.uint64(v), x]
    return blurred


@kernel
def _fit_field(ratio_grids: Floats, weight_grid: Floats) -> Floats:
    """Exposure first, which moves every cell alike, and then lamps, by reweighted smoothing."""
    cells = weight_grid.size
    ratios, weights = ratio_grids.reshape(3, cells), weight_grid.reshape(cells)
    field, misses = np.empty((3, cells), np.float32), np.empty(cells, np.float32)
    for channel in range(3):
        field[channel] = _weighted_median(ratios[channel], weights, _PRIOR_SHARE * cells)
    # Three channels of weighted residuals, and the weights themselves.
    pull_grids = np.empty((4, *weight_grid.shape), np.float32)
    pulls = pull_grids.reshape(4, cells)
    for _ in range(_ROUNDS):
        for cell in range(cells):
            misses[cell] = 0
            for channel in range(3):
                pulls[channel, cell] = ratios[channel, cell] - field[channel, cell]
                misses[cell] += pulls[channel, cell] ** 2 / 3
        tolerance = _LEAST_MISS + _MEDIAN_MISSES * _weighted_median(misses, weights, _PRIOR_SHARE * cells)
        for cell in range(cells):
            pulls[3, cell] = weights[cell] / (1 + misses[cell] / tolerance) ** 2
            for channel in range(3):
                pulls[channel, cell] *= pulls[3, cell]
        smooth = _blur(pull_grids).reshape(4, cells)
        for channel in range(3):
            for cell in range(cells):
                field[channel, cell] += smooth[channel, cell] / (smooth[3, cell] + _LOCAL_PRIOR)
    for channel in range(3):
        for cell in range(cells):
            field[channel, cell] = np.exp(min(max(field[channel, cell], -_LARGEST_LOG_GAIN), _LARGEST_LOG_GAIN))
    return field.reshape(ratio_grids.shape)
