"""Measures the animals at full size. The picture of owners and the full mask's runs go in; tracks come out."""

from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.kernels import inlined, kernel
from ..core.result import OwnedRuns, Track
from ..imaging.regions import Runs
from .state import Animals, Labels

_ROW = np.dtype(
    [
        *((name, np.int64) for name in ('id', 'left', 'top', 'width', 'height')),
        *(('x', np.float64), ('y', np.float64), ('area', np.int64)),
        *((name, np.float64) for name in ('vx', 'vy', 'age_s', 'score', 'completeness')),
    ]
)


def to_tracks(
    animals: Animals, owners: Labels, factor: int, runs: Runs
) -> tuple[list[Track], frozenset[int], OwnedRuns]:
    """The shown tracks, largest first; the ids of the hidden ones; and the shown ones' pixels.

    A pixel of `owners` is `factor` pixels of the mask across.
    """
    rows = np.zeros(len(animals), _ROW)
    owned = _measure_owned(animals, owners, factor, runs.columns, runs.row_starts, rows)
    tracks, hidden = [], []
    for number, left, top, width, height, x, y, area, vx, vy, age_s, score, completeness in rows.tolist():
        if area:
            box = left, top, width, height
            tracks.append(Track._make((number, box, (x, y), area, (vx, vy), age_s, score, completeness)))
        elif number:
            hidden.append(number)
    tracks.sort(key=attrgetter('area'), reverse=True)
    return tracks, frozenset(hidden), owned.copy()


@inlined
def _owner_near(owners: Labels, row: int, column: int) -> int:
    """The full mask's outline may lie one block beyond the small one's."""
    owner = np.int64(owners[row, column])
    if not owner:
        for y in range(max(row - 1, 0), min(row + 2, owners.shape[0])):
            for x in range(max(column - 1, 0), min(column + 2, owners.shape[1])):
                owner = max(owner, np.int64(owners[y, x]))
    return int(owner)


@kernel
def _measure_owned(
    animals: Animals,
    owners: Labels,
    factor: int,
    columns: NDArray[np.int32],
    row_starts: NDArray[np.int32],
    rows: NDArray[Any],
) -> OwnedRuns:
    """Cut the runs where their owner changes, and sum them up in `rows`, which has a `_ROW` for each slot."""
    # Room for a cut at every block. Memory that is never touched costs nothing.
    owned, count = np.empty((len(columns) + (len(row_starts) - 1) * owners.shape[1], 4), np.int64), 0
    for y in range(len(row_starts) - 1):
        small_y = y // factor
        for run in range(row_starts[y], row_starts[y + 1]):
            first: Any = np.int64(columns[run, 0])
            end: Any = np.int64(columns[run, 1])
            small_x = int(first // factor)
            while first < end:
                owner = _owner_near(owners, small_y, small_x)
                small_x += 1
                while small_x * factor < end and (owners[small_y, small_x] == owner or not owners[small_y, small_x]):
                    small_x += 1
                stop = min(small_x * factor, end)
                if owner and animals[owner - 1].shown:
                    owned[count, 0], owned[count, 1] = animals[owner - 1].id, y
                    owned[count, 2], owned[count, 3] = first, stop
                    count += 1
                    # Until the last loop, width and height hold the right and bottom edges, and x and y hold sums.
                    row = rows[owner - 1]
                    if not row.area:
                        row.left, row.top = first, y
                    row.left, row.width, row.height = min(row.left, first), max(row.width, stop), y + 1
                    row.x += (stop - first) * (first + stop - 1) / 2
                    row.y += (stop - first) * y
                    row.area += stop - first
                first = stop
    for slot in range(len(animals)):
        animal, row = animals[slot], rows[slot]
        row.width, row.height = row.width - row.left, row.height - row.top
        row.x, row.y = row.x / max(row.area, 1), row.y / max(row.area, 1)
        row.id, row.vx, row.vy = animal.id, animal.vx * factor, animal.vy * factor
        row.age_s, row.score, row.completeness = animal.age_s, min(max(animal.score, 0.0), 1.0), animal.completeness
    return owned[:count]
