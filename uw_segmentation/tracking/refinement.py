"""Measures the animals at full size. The picture of owners and the full mask's runs go in; tracks come out."""

from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.kernels import inlined, kernel
from ..core.result import OwnedRuns, Track
from ..imaging.regions import Runs
from .state import Animals, Labels

# The columns of the two tables that the kernel gives: whole numbers, and others.
_ID, _LEFT, _TOP, _WIDTH, _HEIGHT, _AREA, _WHOLE_COLUMNS = range(7)
_X, _Y, _VX, _VY, _AGE_S, _SCORE, _COMPLETENESS, _REAL_COLUMNS = range(8)


def to_tracks(
    animals: Animals, owners: Labels, factor: int, runs: Runs
) -> tuple[list[Track], frozenset[int], OwnedRuns]:
    """The shown tracks, largest first; the ids of the hidden ones; and the shown ones' pixels.

    A pixel of `owners` is `factor` pixels of the mask across.
    """
    whole, real, owned = _measure_owned(animals, owners, factor, runs.columns, runs.row_starts)
    tracks, hidden = [], []
    for (number, left, top, width, height, area), reals in zip(whole.tolist(), real.tolist(), strict=True):
        if area:
            box, (x, y, vx, vy, age_s, score, completeness) = (left, top, width, height), reals
            tracks.append(Track._make((number, box, (x, y), area, (vx, vy), age_s, score, completeness)))
        elif number:
            hidden.append(number)
    tracks.sort(key=attrgetter('area'), reverse=True)
    return tracks, frozenset(hidden), owned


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
) -> tuple[NDArray[np.int64], NDArray[np.float64], OwnedRuns]:
    """Cut the runs where their owner changes, and sum them up in a row for each slot."""
    whole, real = np.zeros((len(animals), _WHOLE_COLUMNS), np.int64), np.zeros((len(animals), _REAL_COLUMNS))
    foreground = count = 0
    for run in range(len(columns)):
        foreground += columns[run, 1] - columns[run, 0]
    # Room for a cut at every block. Memory that is never touched costs nothing.
    owned = np.empty((2 * len(columns) + foreground // factor, 4), np.int64)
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
                    slot = owner - 1
                    if not whole[slot, _AREA]:
                        whole[slot, _LEFT], whole[slot, _TOP] = first, y
                    whole[slot, _LEFT] = min(whole[slot, _LEFT], first)
                    whole[slot, _WIDTH], whole[slot, _HEIGHT] = max(whole[slot, _WIDTH], stop), y + 1
                    whole[slot, _AREA] += stop - first
                    real[slot, _X] += (stop - first) * (first + stop - 1) / 2
                    real[slot, _Y] += (stop - first) * y
                first = stop
    for slot in range(len(animals)):
        animal, area = animals[slot], max(whole[slot, _AREA], 1)
        whole[slot, _ID] = animal.id
        whole[slot, _WIDTH] -= whole[slot, _LEFT]
        whole[slot, _HEIGHT] -= whole[slot, _TOP]
        real[slot, _X], real[slot, _Y] = real[slot, _X] / area, real[slot, _Y] / area
        real[slot, _VX], real[slot, _VY] = animal.vx * factor, animal.vy * factor
        real[slot, _AGE_S], real[slot, _COMPLETENESS] = animal.age_s, animal.completeness
        real[slot, _SCORE] = min(max(animal.score, 0.0), 1.0)
    return whole, real, owned[:count].copy()
