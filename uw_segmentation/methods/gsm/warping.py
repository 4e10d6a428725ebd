"""Moves planes with the camera. A flow goes in; planes come out resampled to the new frame's place.

The rows are resampled first, and then the columns. A smooth flow keeps the whole part of its displacement over long
runs of pixels, so each run is a plain filter, which vectorises. That is several times as fast as `cv2.remap`.
"""

import numpy as np
from numpy.typing import NDArray

from ...core.kernels import inlined, kernel
from ...core.motion import CameraMotion

Floats = NDArray[np.float32]
Runs = NDArray[np.uint32]
"""A row for each run: its first flat index, its length, and the flat indices of its first pixel's four samples."""

# A pixel whose source lies further beyond the border shows ground that was never seen.
_OUT_OF_VIEW_PX = 0.25


class Warp:
    def __init__(self, motion: CameraMotion) -> None:
        width, height = motion.size
        self.offsets = np.empty((2, height, width), np.float32)
        """From each pixel to its source in the earlier frame, along x and along y."""
        _source_offsets(motion.flow, self.offsets)
        self._fractions = np.empty((2, height * width), np.float32)
        self._runs = [_find_runs(self.offsets[axis], axis, self._fractions[axis]) for axis in range(2)]
        self._between = np.empty(height * width, np.float32)

    def apply(self, planes: Floats, sharp: bool = False) -> None:
        """Move a stack of planes in place. `sharp` is cubic: it blurs less, but overshoots at edges."""
        _move(planes.reshape(len(planes), -1), self._runs[0], self._runs[1], self._fractions, sharp, self._between)

    def clear_new_ground(self, plane: Floats) -> None:
        """Set to 0 the pixels that have only now come into view."""
        _clear_out_of_view(self.offsets, plane)


@inlined
def _displacement(terms: NDArray[np.float64], u: float, v: float) -> float:
    return terms[0] + u * (terms[1] + terms[3] * u + terms[4] * v) + v * (terms[2] + terms[5] * v)


@kernel
def _source_offsets(flow: NDArray[np.float64], offsets: Floats) -> None:
    """Invert the flow. Rows are resampled where they still lie, so the offsets along x undo only the motion along x."""
    _, height, width = offsets.shape
    per_x, per_y = 2 / width, 2 / height
    for y in range(height):
        v = (y + 0.5) * per_y - 1
        for axis in range(2):
            # Along a row the offset is nearly a parabola, which three points fix.
            left = middle = right = 0.0
            for u in (-1.0, 0.0, 1.0):
                source_u, source_v = u, v
                for _ in range(2):
                    dx, dy = _displacement(flow[0], source_u, source_v), _displacement(flow[1], source_u, source_v)
                    source_u, source_v = u - dx * per_x, v - axis * dy * per_y
                left, middle, right = middle, right, -_displacement(flow[axis], source_u, source_v)
            slope, bend, row = np.float32((right - left) / 2), np.float32((left + right) / 2 - middle), offsets[axis, y]
            for x in range(width):
                along = np.float32(x) * np.float32(per_x) + np.float32(per_x / 2 - 1)
                row[x] = np.float32(middle) + along * (slope + bend * along)


@kernel
def _find_runs(offsets: Floats, axis: int, fractions: Floats) -> Runs:
    height, width = offsets.shape
    runs, count = np.empty((offsets.size, 6), np.uint32), 0
    wholes = np.empty(width, np.int32)
    for y in range(height):
        row_offsets, row_fractions = offsets[y], fractions[y * width :]
        for x in range(width):
            whole = np.floor(row_offsets[x])
            wholes[x], row_fractions[x] = np.int32(whole), row_offsets[x] - whole
        x = 0
        while x < width:
            start, whole_px = x, wholes[x]
            # Samples beyond the border repeat it, so each pixel next to it is a run of its own.
            end = width if axis else min(width, width - 2 - whole_px) if start + whole_px >= 1 else 0
            x += 1
            while x < end and wholes[np.uint64(x)] == whole_px:
                x += 1
            runs[count, 0], runs[count, 1] = y * width + start, x - start
            for sample in range(4):
                step = whole_px + sample - 1
                row, column = (y + step, start) if axis else (y, start + step)
                runs[count, 2 + sample] = min(max(row, 0), height - 1) * width + min(max(column, 0), width - 1)
            count += 1
    return runs[:count]


@kernel
def _resample(source: Floats, runs: Runs, fractions: Floats, sharp: bool, target: Floats) -> None:
    half = np.float32(0.5)
    for run in range(len(runs)):
        start, length = np.uint64(runs[run, 0]), np.uint64(runs[run, 1])
        before, near = np.uint64(runs[run, 2]), np.uint64(runs[run, 3])
        far, beyond = np.uint64(runs[run, 4]), np.uint64(runs[run, 5])
        if sharp:  # Catmull and Rom's spline
            for i in range(length):
                a, b, c, d = source[before + i], source[near + i], source[far + i], source[beyond + i]
                t, cubic = fractions[start + i], np.float32(3) * (b - c) + d - a
                target[start + i] = b + half * t * (c - a + t * (a + c - b - b - cubic + t * cubic))
        else:
            for i in range(length):
                target[start + i] = source[near + i] + fractions[start + i] * (source[far + i] - source[near + i])


@kernel
def _move(planes: Floats, row_runs: Runs, column_runs: Runs, fractions: Floats, sharp: bool, between: Floats) -> None:
    for plane in range(len(planes)):
        _resample(planes[plane], row_runs, fractions[0], sharp, between)
        _resample(between, column_runs, fractions[1], sharp, planes[plane])


@kernel
def _clear_out_of_view(offsets: Floats, plane: Floats) -> None:
    height, width = plane.shape
    middle_x, middle_y = np.float32((width - 1) / 2), np.float32((height - 1) / 2)
    for y in range(height):
        across, down, values = offsets[0, y], offsets[1, y], plane[y]
        for x in range(width):
            beyond_x = abs(np.float32(x) + across[x] - middle_x) - middle_x
            beyond_y = abs(np.float32(y) + down[x] - middle_y) - middle_y
            values[x] = np.float32(0) if max(beyond_x, beyond_y) > np.float32(_OUT_OF_VIEW_PX) else values[x]
