"""Measures a mask. The mask goes in; its objects, and how its foreground is spread over a 3×3 grid, come out.

One pass over the mask's runs (stretches of foreground within a row) gives both. It is many times as fast as
`cv2.connectedComponentsWithStats`, which writes a label for every pixel.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.kernels import inlined, kernel
from ..core.result import AREA, CENTROID_X, CENTROID_Y, HEIGHT, LEFT, TOP, WIDTH, ObjectTable
from ..core.types import Image

_CELLS = [f'{row}_{column}_fraction' for row in ('top', 'middle', 'bottom') for column in ('left', 'center', 'right')]
_LARGEST = [f'largest_{name}_px' for name in ('x', 'y', 'width', 'height', 'centroid_x', 'centroid_y', 'area')]
MASK_METRICS = ('foreground_fraction', 'object_count', *_LARGEST, *_CELLS)
_COLUMN_COUNT = len(_LARGEST)
_LEAST_OBJECT_AREA = 16
_LEAST_OBJECT_SHARE = _LEAST_OBJECT_AREA / (640 * 360)


class Runs(NamedTuple):
    """A mask's foreground, as stretches within its rows."""

    columns: NDArray[np.int32]
    """N×2: each run's first column, and the one after its last."""
    row_starts: NDArray[np.int32]
    """The index of each row's first run, and then N."""
    objects: NDArray[np.int32]
    """Each run's row in the table of objects, or −1."""


class Regions(NamedTuple):
    """What a mask holds."""

    objects: ObjectTable
    runs: Runs
    largest_row: int
    foreground_fraction: float
    cell_fractions: NDArray[np.float64]
    """Of the grid's cells, row by row."""

    def metrics(self) -> dict[str, float]:
        """The values of `MASK_METRICS`."""
        row = self.objects[self.largest_row].tolist() if len(self.objects) else [0.0] * _COLUMN_COUNT
        left, top, width, height, centroid_x, centroid_y, area = row
        largest = int(left), int(top), int(width), int(height), centroid_x, centroid_y, int(area)
        values = self.foreground_fraction, len(self.objects), *largest, *self.cell_fractions.tolist()
        return dict(zip(MASK_METRICS, values, strict=True))


def default_min_area(frame_area: int) -> int:
    """The least area of an object, where the user has not chosen one."""
    return max(_LEAST_OBJECT_AREA, round(_LEAST_OBJECT_SHARE * frame_area))


def measure(mask: Image, min_area: int) -> Regions:
    """Regions smaller than `min_area` count as foreground, but are no objects."""
    columns, row_starts = _find_runs(mask)
    objects, run_objects, largest_row, foreground_pixels, cell_fractions = _measure(
        columns, row_starts, mask.shape[1], min_area
    )
    return Regions(
        objects, Runs(columns, row_starts, run_objects), largest_row, foreground_pixels / mask.size, cell_fractions
    )


@inlined
def _root(parent: NDArray[np.int32], run: int) -> int:
    """The first run of the region that `run` belongs to."""
    while parent[run] != run:
        parent[run] = parent[parent[run]]
        run = parent[run]
    return run


@kernel
def _find_runs(mask: Image) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """The first and end column of each run in turn, and the index of each row's first run."""
    height, width = mask.shape
    pixels = mask.reshape(-1)
    words = pixels[: pixels.size // 8 * 8].view(np.int64)
    ends = np.empty(pixels.size + height + 2, np.int32)  # the worst case: memory that is never touched costs nothing
    row_start = np.zeros(height + 1, np.int32)
    count = 0
    for y in range(height):
        first, end = y * width, (y + 1) * width
        row, anything = mask[y], np.uint8(0)
        for x in range(width):  # this vectorises, so that an empty row costs next to nothing
            anything = max(anything, row[x])
        i, inside = first if anything else end, 0
        while i < end:
            if i & 7 == 0:  # skip eight pixels at a time while they continue the run, or the gap
                word, last_word = i >> 3, end >> 3
                while word < last_word and words[np.uint64(word)] == -inside:
                    word += 1
                i = word << 3
            stop = min((i | 7) + 1, end)
            for j in range(i, stop):
                # Without a branch, which noise would make unpredictable.
                now = int(pixels[np.uint64(j)] != 0)
                ends[np.uint64(count)] = j - first
                count += now ^ inside
                inside = now
            i = stop
        ends[count] = width
        count += inside
        row_start[y + 1] = count // 2
    return ends[:count].reshape(-1, 2), row_start


@kernel
def _measure(
    runs: NDArray[np.int32], row_start: NDArray[np.int32], width: int, min_area: int
) -> tuple[ObjectTable, NDArray[np.int32], int, int, NDArray[np.float64]]:
    """Join the runs that touch by union-find, then sum up each set of runs in a row of the table."""
    height = len(row_start) - 1
    parent = np.empty(len(runs), np.int32)
    area = np.empty(len(runs), np.int32)
    cells = np.zeros(9)
    total = 0
    for y in range(height):
        above, above_end = row_start[max(y - 1, 0)], row_start[y]
        whole, left_third, right_third = 0, 0, 0
        for run in range(row_start[y], row_start[y + 1]):
            first, end = runs[run, 0], runs[run, 1]
            whole += end - first
            left_third += max(0, min(end, width // 3) - first)
            right_third += max(0, end - max(first, 2 * width // 3))
            parent[run], area[run] = run, end - first
            while above < above_end and runs[above, 1] < first:
                above += 1
            root, touching = run, above
            while touching < above_end and runs[touching, 0] <= end:
                other = _root(parent, touching)
                if other != root:
                    root, child = min(root, other), max(root, other)
                    parent[child] = root
                    area[root] += area[child]
                touching += 1
        cell = 3 * (int(y >= height // 3) + int(y >= 2 * height // 3))
        cells[cell] += left_third
        cells[cell + 1] += whole - left_third - right_third
        cells[cell + 2] += right_third
        total += whole
    for cell in range(9):
        row, column = cell // 3, cell % 3
        size = ((row + 1) * height // 3 - row * height // 3) * ((column + 1) * width // 3 - column * width // 3)
        cells[cell] /= max(size, 1)

    # Until the last loop, WIDTH and HEIGHT hold the right and bottom edges, and the centroid columns hold sums.
    table = np.empty((min(total // min_area, len(runs)), _COLUMN_COUNT))
    count = 0
    for y in range(height):
        for run in range(row_start[y], row_start[y + 1]):
            # A parent comes before its children, so `parent` can be overwritten with table rows.
            if parent[run] != run:
                parent[run] = parent[parent[run]]
            elif area[run] < min_area:
                parent[run] = -1
            else:
                parent[run] = count
                for column in range(WIDTH, AREA):
                    table[count, column] = 0
                table[count, LEFT], table[count, TOP], table[count, AREA] = width, y, area[run]
                count += 1
            row = parent[run]
            if row >= 0:
                first, end = runs[run, 0], runs[run, 1]
                table[row, LEFT] = min(table[row, LEFT], first)
                table[row, WIDTH] = max(table[row, WIDTH], end)
                table[row, HEIGHT] = y + 1
                table[row, CENTROID_X] += (end - first) * (first + end - 1) / 2
                table[row, CENTROID_Y] += (end - first) * y
    largest = 0
    for row in range(count):
        largest = row if table[row, AREA] > table[largest, AREA] else largest
        table[row, WIDTH] -= table[row, LEFT]
        table[row, HEIGHT] -= table[row, TOP]
        table[row, CENTROID_X] /= table[row, AREA]
        table[row, CENTROID_Y] /= table[row, AREA]
    return table[:count].copy(), parent, largest, total, cells
