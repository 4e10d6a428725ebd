"""Measures the animals at full size. The picture of owners and the full mask's runs go in; tracks come out."""

import numpy as np
from numpy.typing import NDArray

from ..core.kernels import inlined, kernel
from ..core.result import AREA, CENTROID_X, CENTROID_Y, HEIGHT, LEFT, TOP, WIDTH, ObjectTable, OwnedRuns, Track
from ..imaging.regions import Runs
from .state import Animals, Labels

# The table has the columns of an object, and then these.
_ID, _VX, _VY, _AGE_S, _SCORE, _COMPLETENESS, _COLUMN_COUNT = range(AREA + 1, AREA + 8)


def to_tracks(
    animals: Animals, owners: Labels, factor: int, runs: Runs
) -> tuple[list[Track], frozenset[int], OwnedRuns]:
    """The shown tracks, largest first; the ids of the hidden ones; and the shown ones' pixels.

    A pixel of `owners` is `factor` pixels of the mask across.
    """
    table, owned = _measure_owned(animals, owners, factor, runs.columns, runs.row_starts)
    tracks, hidden = [], []
    for left, top, width, height, x, y, area, number, vx, vy, age_s, score, completeness in table.tolist():
        if area:
            box = int(left), int(top), int(width), int(height)
            tracks.append(Track(int(number), box, (x, y), int(area), (vx, vy), age_s, score, completeness))
        elif number:
            hidden.append(int(number))
    tracks.sort(key=lambda track: -track.area)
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
    animals: Animals, owners: Labels, factor: int, columns: NDArray[np.int32], row_starts: NDArray[np.int32]
) -> tuple[ObjectTable, OwnedRuns]:
    """Cut the runs where their owner changes, and sum them up in a row for each slot."""
    table = np.zeros((len(animals), _COLUMN_COUNT))
    # Room for a cut at every block. Memory that is never touched costs nothing.
    owned, count = np.empty((len(columns) + (len(row_starts) - 1) * owners.shape[1], 4), np.int64), 0
    for y in range(len(row_starts) - 1):
        row = y // factor
        for run in range(row_starts[y], row_starts[y + 1]):
            first, end = np.int64(columns[run, 0]), np.int64(columns[run, 1])
            column, last_column = int(first // factor), (end - 1) // factor
            while first < end:
                owner = _owner_near(owners, row, column)
                column += 1
                while column <= last_column and (owners[row, column] == owner or not owners[row, column]):
                    column += 1
                stop, slot = min(column * factor, end), owner - 1
                if owner and animals[slot].shown:
                    owned[count, 0], owned[count, 1], owned[count, 2], owned[count, 3] = (
                        animals[slot].id,
                        y,
                        first,
                        stop,
                    )
                    count += 1
                    # Until the last loop, WIDTH and HEIGHT hold the right and bottom edges, and the centroid sums.
                    if not table[slot, AREA]:
                        table[slot, LEFT], table[slot, TOP] = first, y
                    table[slot, LEFT] = min(table[slot, LEFT], first)
                    table[slot, WIDTH], table[slot, HEIGHT] = max(table[slot, WIDTH], stop), y + 1
                    table[slot, CENTROID_X] += (stop - first) * (first + stop - 1) / 2
                    table[slot, CENTROID_Y] += (stop - first) * y
                    table[slot, AREA] += stop - first
                first = stop
    for slot in range(len(animals)):
        animal, area = animals[slot], max(table[slot, AREA], 1.0)
        table[slot, WIDTH] -= table[slot, LEFT]
        table[slot, HEIGHT] -= table[slot, TOP]
        table[slot, CENTROID_X] /= area
        table[slot, CENTROID_Y] /= area
        table[slot, _ID], table[slot, _VX], table[slot, _VY] = animal.id, animal.vx * factor, animal.vy * factor
        table[slot, _AGE_S], table[slot, _COMPLETENESS] = animal.age_s, animal.completeness
        table[slot, _SCORE] = min(max(animal.score, 0.0), 1.0)
    return table, owned[:count]
