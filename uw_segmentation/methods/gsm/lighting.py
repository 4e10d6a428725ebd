"""Lamps and exposure, as a smooth field of gains from the model to the frame."""

import cv2
import numpy as np

from ...core.kernels import kernel
from ...core.types import Image
from .features import FULL, Planes, coarse_grid
from .gaussians import MEAN, OVERALL_MEAN, VARIANCE, VARIANCE_STEPS_PER_OCTAVE, Floats

_SAMPLES_ACROSS_CELL = 5
_SMOOTHING_CELLS = 1.3
_RELAX = 0.15
_LEAST_MISFIT, _MISFIT_MEDIANS, _COVERED_WEIGHT = 0.02**2, 6.0, 0.2
# Beyond this log gain the model itself is relit, so that its noise allowances stay in the frame's units.
_RELIGHT = 0.25
_LARGEST_LOG_GAIN = 3.0


class Lighting:
    def __init__(self, height: int, width: int) -> None:
        self._log_gain = np.zeros((3, *coarse_grid(height, width)), np.float32)

    def compensate(self, features: Planes, model: Planes, ages: Floats, covered: Image) -> None:
        """Bring a frame's features and the model under the same light, in place."""
        if _fit_field(features, model, ages, covered, self._log_gain) < _RELIGHT:
            _multiply(features, self._log_gain, -1.0)
            return
        for start in (MEAN, OVERALL_MEAN):
            _multiply(model[start : start + 3], self._log_gain, 1.0)
        steps = cv2.resize(self._log_gain[0] * (2 * VARIANCE_STEPS_PER_OCTAVE / np.log(2)), covered.shape[::-1])
        model[VARIANCE] = (model[VARIANCE] + steps).clip(0, FULL)
        self._log_gain[:] = 0


@kernel
def _median(values: Floats, weights: Floats) -> np.float32:
    best, least = np.float32(0), np.float32(1e30)
    for i in range(len(values)):
        cost = np.float32(0)
        for j in range(len(values)):
            cost += weights[j] * abs(values[j] - values[i])
        if cost < least:
            best, least = values[i], cost
    return best


@kernel
def _blur(grids: Floats, taps: Floats) -> Floats:
    """Each grid, convolved both ways with symmetric `taps` and with zeros beyond its border."""
    count, rows, columns = grids.shape
    across, blurred = np.zeros(grids.shape, np.float32), np.zeros(grids.shape, np.float32)
    for grid in range(count):
        for y in range(rows):
            for x in range(columns):
                total = np.float32(0)
                for u in range(max(0, x - len(taps) + 1), min(columns, x + len(taps))):
                    total += taps[np.uint64(abs(u - x))] * grids[grid, y, np.uint64(u)]
                across[grid, y, x] = total
        for y in range(rows):
            for v in range(max(0, y - len(taps) + 1), min(rows, y + len(taps))):
                for x in range(columns):
                    blurred[grid, y, x] += taps[abs(v - y)] * across[grid, np.uint64(v), x]
    return blurred


@kernel
def _cell_ratios(
    features: Planes, model: Planes, ages: Floats, covered: Image, rows: int, columns: int
) -> tuple[Floats, Floats]:
    """Each cell's log ratios of frame to model, and how much of it is in plain view."""
    height, width = covered.shape
    ratios, weights = np.empty((3, rows * columns), np.float32), np.empty(rows * columns, np.float32)
    across, down = columns * _SAMPLES_ACROSS_CELL, rows * _SAMPLES_ACROSS_CELL
    xs = np.empty(across, np.uint64)
    for i in range(across):
        xs[i] = (2 * i + 1) * width // (2 * across)
    sums = np.zeros((rows * columns, 7), np.float32)
    for j in range(down):
        y = np.uint64((2 * j + 1) * height // (2 * down))
        for i in range(across):
            at, x = np.uint64(j // _SAMPLES_ACROSS_CELL * columns + i // _SAMPLES_ACROSS_CELL), xs[i]
            if ages[y, x] <= 0:
                continue
            weight = np.float32(_COVERED_WEIGHT if covered[y, x] else 1)
            for channel in range(3):
                sums[at, channel] += weight * np.float32(features[channel, y, x])
                sums[at, 3 + channel] += weight * np.float32(model[MEAN + channel, y, x])
            sums[at, 6] += weight
    for cell in range(rows * columns):
        black = np.float32(0.005 * FULL) * sums[cell, 6] + np.float32(1)
        for channel in range(3):
            ratios[channel, cell] = np.log((sums[cell, channel] + black) / (sums[cell, 3 + channel] + black))
        weights[cell] = sums[cell, 6] / _SAMPLES_ACROSS_CELL**2
    return ratios, weights


@kernel
def _fit_field(features: Planes, model: Planes, ages: Floats, covered: Image, log_gain: Floats) -> float:
    """Move the last frame's field to this frame, ignoring cells that misfit. Returns its largest value."""
    _, rows, columns = log_gain.shape
    cells = rows * columns
    ratios, weights = _cell_ratios(features, model, ages, covered, rows, columns)
    field, scratch = log_gain.reshape(3, cells), np.empty(cells, np.float32)
    pulls = np.empty((4, rows, columns), np.float32)
    flat_pulls = pulls.reshape(4, cells)
    taps = np.empty(4, np.float32)

    # Detail that the frames no longer support fades, and exposure moves everything at once.
    taps[0], taps[1] = 1 - 2 * _RELAX, _RELAX
    for cell in range(cells):
        for channel in range(3):
            flat_pulls[channel, cell] = field[channel, cell]
        flat_pulls[3, cell] = 1
    relaxed = _blur(pulls, taps[:2]).reshape(4, cells)
    for channel in range(3):
        for cell in range(cells):
            field[channel, cell] = relaxed[channel, cell] / relaxed[3, cell]
            scratch[cell] = ratios[channel, cell] - field[channel, cell]
        shift = _median(scratch, weights)
        for cell in range(cells):
            field[channel, cell] += shift

    for i in range(len(taps)):
        taps[i] = np.exp(-0.5 * (i / _SMOOTHING_CELLS) ** 2) / (2.5 * _SMOOTHING_CELLS)
    for _ in range(3):
        for cell in range(cells):
            scratch[cell] = 0
            for channel in range(3):
                flat_pulls[channel, cell] = ratios[channel, cell] - field[channel, cell]
                scratch[cell] += (4 if channel else 1) * flat_pulls[channel, cell] ** 2
        tolerance = _LEAST_MISFIT + _MISFIT_MEDIANS * _median(scratch, weights)
        for cell in range(cells):
            flat_pulls[3, cell] = weights[cell] / (1 + scratch[cell] / tolerance) ** 2
            for channel in range(3):
                flat_pulls[channel, cell] *= flat_pulls[3, cell]
        smooth = _blur(pulls, taps).reshape(4, cells)
        for channel in range(3):
            for cell in range(cells):
                field[channel, cell] += smooth[channel, cell] / (smooth[3, cell] + 0.02)

    largest = 0.0
    for channel in range(3):
        for cell in range(cells):
            field[channel, cell] = min(max(field[channel, cell], -_LARGEST_LOG_GAIN), _LARGEST_LOG_GAIN)
            largest = max(largest, abs(field[channel, cell]))
    return largest


@kernel
def _multiply(planes: Planes, log_gain: Floats, power: float) -> None:
    """Multiply three planes by the bilinear enlargement of exp(power × log_gain)."""
    _, height, width = planes.shape
    _, rows, columns = log_gain.shape
    gains, wide = np.empty(columns + 1, np.float32), np.empty((rows + 1, width), np.float32)
    for channel in range(3):
        for row in range(rows + 1):
            for column in range(columns + 1):
                gains[column] = np.exp(
                    np.float32(power) * log_gain[channel, min(row, rows - 1), min(column, columns - 1)]
                )
            for x in range(width):
                place = max(
                    (np.float32(x) + np.float32(0.5)) * np.float32(columns / width) - np.float32(0.5), np.float32(0)
                )
                left = np.uint32(place)
                wide[row, x] = gains[left] + (place - np.float32(left)) * (gains[left + 1] - gains[left])
        for y in range(height):
            down = max((y + 0.5) * rows / height - 0.5, 0.0)
            upper, lower, share, values = wide[int(down)], wide[int(down) + 1], np.float32(down % 1), planes[channel, y]
            for x in range(width):
                gain = upper[x] + share * (lower[x] - upper[x])
                values[x] = np.int32(min(np.float32(values[x]) * gain + np.float32(0.5), np.float32(FULL)))
