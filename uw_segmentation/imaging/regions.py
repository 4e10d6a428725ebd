"""What a mask holds: its objects, and how its foreground is spread.

One pass over the mask's runs gives both. It is many times as fast as
`cv2.connectedComponentsWithStats`, which writes a label for every pixel.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.kernels import inlined, kernel
from ..core.types import Image

_CELLS = [f'{row}_{column}_fraction' for row in ('top', 'middle', 'bottom') for column in ('left', 'center', 'right')]
_LARGEST = [f'largest_{name}_px' for name in ('x', 'y', 'width', 'height', 'centroid_x', 'centroid_y', 'area')]
_METRICS = ('foreground_fraction', 'object_count', *_LARGEST, *_CELLS)


class Object(NamedTuple):
    """An 8-connected region of the mask, in the input's pixels."""

    box: tuple[int, int, int, int]
    """Left, top, width, height."""
    centroid: tuple[float, float]
    area: int


def measure(mask: Image, min_area: int) -> tuple[NDArray[np.float64], dict[str, float]]:
    """Return a row for each object, and the mask's metrics."""
    table, largest, total, cells = _measure(mask, min_area)
    x, y, width, height, centre_x, centre_y, area = table[largest].tolist() if len(table) else [0.0] * 7
    values = total / mask.size, len(table), int(x), int(y), int(width), int(height), centre_x, centre_y, int(area)
    return table, dict(zip(_METRICS, (*values, *cells.tolist()), strict=True))


def to_objects(table: NDArray[np.float64]) -> list[Object]:
    """Largest first."""
    return [
        Object((int(x), int(y), int(width), int(height)), (centre_x, centre_y), int(area))
        for x, y, width, height, centre_x, centre_y, area in table[np.argsort(-table[:, 6], kind='stable')].tolist()
    ]


@inlined
def _root(parent: NDArray[np.int32], run: int) -> int:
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
        i, inside = first, 0
        while i < end:
            if i & 7 == 0:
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
def _measure(mask: Image, min_area: int) -> tuple[NDArray[np.float64], int, int, NDArray[np.float64]]:
    height, width = mask.shape
    runs, row_start = _find_runs(mask)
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

    table = np.empty((min(total // min_area, len(runs)), 7))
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
                for column in range(2, 6):
                    table[count, column] = 0
                table[count, 0], table[count, 1], table[count, 6] = width, y, area[run]
                count += 1
            row = parent[run]
            if row >= 0:
                first, end = runs[run, 0], runs[run, 1]
                table[row, 0] = min(table[row, 0], first)
                table[row, 2] = max(table[row, 2], end)
                table[row, 3] = y + 1
                table[row, 4] += (end - first) * (first + end - 1) / 2
                table[row, 5] += (end - first) * y
    largest = 0
    for row in range(count):
        largest = row if table[row, 6] > table[largest, 6] else largest
        table[row, 2] -= table[row, 0]
        table[row, 3] -= table[row, 1]
        table[row, 4] /= table[row, 6]
        table[row, 5] /= table[row, 6]
    return table[:count].copy(), largest, total, cells
