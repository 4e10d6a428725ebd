"""Measures the animals at full size. The picture of owners and the full mask's runs go in; tracks come out."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.kernels import inlined, kernel
from ..core.result import OwnedRuns, Track
from ..imaging.regions import Runs
from .state import Animals, Labels

Table = NDArray[np.int64]

# What is summed up for each slot. X and Y are sums over its pixels, and X is doubled.
_LEFT, _TOP, _RIGHT, _BOTTOM, _AREA, _X, _Y, _SUMS = range(8)
# A track's whole numbers, and its others.
_WHOLE_COLUMNS, _REAL_COLUMNS = 6, 7


class Sightings(NamedTuple):
    """What the tracker found in one frame. The fields are those of `Result`."""

    tracks: list[Track]
    hidden_ids: frozenset[int] = frozenset()
    owned_runs: OwnedRuns | None = None


class Refinement:
    """Holds the room that the kernel works in, since new arrays would cost as much as its work."""

    def __init__(self, most_animals: int) -> None:
        self._sums = np.empty((most_animals, _SUMS), np.int64)
        self._whole = np.empty((most_animals, _WHOLE_COLUMNS), np.int64)
        self._real = np.empty((most_animals, _REAL_COLUMNS))
        self._hidden = np.empty(most_animals, np.int64)

    def to_tracks(self, animals: Animals, owners: Labels, factor: int, runs: Runs) -> Sightings:
        """A pixel of `owners` is `factor` pixels of the mask across."""
        owned = _cut_runs(animals, owners, factor, runs.columns, runs.row_starts, self._sums)
        shown, hidden = _tabulate(animals, factor, self._sums, self._whole, self._real, self._hidden)
        rows = zip(self._whole[:shown].tolist(), self._real[:shown].tolist(), strict=True)
        tracks = [
            tuple.__new__(Track, (number, (left, top, width, height), (x, y), area, (vx, vy), age_s, score, complete))
            for (number, left, top, width, height, area), (x, y, vx, vy, age_s, score, complete) in rows
        ]
        return Sightings(tracks, frozenset(self._hidden[:hidden].tolist() if hidden else ()), owned)


@inlined
def _owner_near(owners: Labels, row: int, column: int) -> int:
    """The full mask's outline may lie one block beyond the small one's."""
    owner = 0
    for y in range(row - 1, row + 2):
        for x in range(column - 1, column + 2):
            v, u = min(max(y, 0), owners.shape[0] - 1), min(max(x, 0), owners.shape[1] - 1)
            owner = max(owner, int(owners[np.uint64(v), np.uint64(u)]))
    return owner


@kernel
def _cut_runs(
    animals: Animals,
    owners: Labels,
    factor: int,
    columns: NDArray[np.int32],
    row_starts: NDArray[np.int32],
    sums: Table,
) -> OwnedRuns:
    """Cut the runs where their owner changes, and sum up those of the shown animals."""
    for slot in range(len(animals)):
        sums[slot, _AREA] = 0
    foreground = count = 0
    for run in range(len(columns)):
        foreground += columns[run, 1] - columns[run, 0]
    # Room for a cut at every block. Memory that is never touched costs nothing.
    room = np.empty((2 * len(columns) + foreground // factor, 4), np.int64)
    blocks_per_pixel = 1 / factor
    for y in range(len(row_starts) - 1):
        for run in range(row_starts[y], row_starts[y + 1]):
            first, end = int(np.int64(columns[np.uint64(run), 0])), int(columns[np.uint64(run), 1])
            small_x, small_y = int((first + 0.5) * blocks_per_pixel), int((y + 0.5) * blocks_per_pixel)
            row = owners[np.uint64(small_y)]
            while first < end:
                owner, start_x = 0, small_x
                while small_x * factor < end:
                    here = int(np.int64(row[np.uint64(small_x)]))
                    if here * owner * (here - owner):  # another animal begins. One branch is cheaper than three
                        break
                    owner, small_x = owner | here, small_x + 1
                if not owner:
                    owner = _owner_near(owners, small_y, start_x)
                stop, index = min(small_x * factor, end), np.uint64(owner - 1)
                if owner and animals[index].shown:
                    cut, total, length = room[np.uint64(count)], sums[index], stop - first
                    cut[0], cut[1], cut[2], cut[3], count = animals[index].id, y, first, stop, count + 1
                    if not total[_AREA]:
                        total[_LEFT], total[_TOP], total[_RIGHT], total[_X], total[_Y] = first, y, 0, 0, 0
                    total[_LEFT], total[_RIGHT] = min(total[_LEFT], first), max(total[_RIGHT], stop)
                    total[_BOTTOM], total[_AREA] = y + 1, total[_AREA] + length
                    total[_X], total[_Y] = total[_X] + length * (first + stop - 1), total[_Y] + length * y
                first = stop
    owned = np.empty((count, 4), np.int64)
    for run in range(count):
        for column in range(4):
            owned[run, column] = room[run, column]
    return owned


@kernel
def _tabulate(
    animals: Animals, factor: int, sums: Table, whole: Table, real: NDArray[np.float64], hidden_ids: Table
) -> tuple[int, int]:
    """Write a row for each shown track, largest first, and the ids of the hidden ones. Return how many are of each."""
    shown = hidden = 0
    for slot in range(len(animals)):
        animal, total = animals[slot], sums[slot]
        area, place = total[_AREA], 0
        if not area:
            hidden_ids[hidden], hidden = animal.id, hidden + (animal.id > 0)
            continue
        for other in range(len(animals)):
            place += sums[other, _AREA] + (other < slot) > area
        box, rest, shown = whole[place], real[place], shown + 1
        box[0], box[1], box[2], box[5] = animal.id, total[_LEFT], total[_TOP], area
        box[3], box[4] = total[_RIGHT] - total[_LEFT], total[_BOTTOM] - total[_TOP]
        rest[0], rest[1], rest[2], rest[3] = (
            total[_X] / 2 / area,
            total[_Y] / area,
            animal.vx * factor,
            animal.vy * factor,
        )
        rest[4], rest[5], rest[6] = animal.age_s, min(max(animal.score, 0.0), 1.0), animal.completeness
    return shown, hidden
