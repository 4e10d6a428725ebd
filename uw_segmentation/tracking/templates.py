"""Learns what each animal looks like. A frame and the owners of its pixels go in; the animals' templates come out.

A template is a small picture of the whole animal, which moves with it. It keeps the parts that another animal or the
frame's edge hides.
"""

import math

import numpy as np

from ..core.kernels import inlined, kernel
from ..core.types import Image
from .state import Animals, Labels, Record, Templates

CELLS_ACROSS, CHANNELS = 32, 5
_PRESENCE, _SPREAD = 3, 4

# A new window is this many times the animal's length. It is replaced when a new one's cells would be this share.
_ROOM, _MUCH_FINER = 1.5, 0.6
# Time constants with which a cell's presence rises where the animal is, and where it is while it touches others; and
# with which it falls where there is background, and where there is another animal.
_GROW_S, _TOUCHING_S, _SHRINK_S, _COVERED_S = 0.1, 0.3, 0.5, 2.0
# A cell with less presence than the first is empty, and one with less than the second lies outside the animal's box.
_EMPTY, _OUTSIDE = 0.05, 0.2
# In levels: the spread of a cell whose colour is only guessed, and the most that a first sight leaves of it.
_UNKNOWN_SPREAD, _FIRST_SPREAD = 60.0, 25.0
_ROUNDING_PIXELS = 0.01
# Looks change slowly. So once an animal has been in view for this long, its template learns only at this interval,
# unless it has grown by this share or touches another.
_SETTLED_S, _LEARNING_INTERVAL_S, _GROWTH = 0.3, 0.09, 0.3


@inlined
def _move_window(animal: Record, template: Templates, old: Templates, x: float, y: float, cell: float) -> None:
    """Lay the template out in a new window, keeping its content unless it is to be renewed. `old` is spare room."""
    side = len(template)
    for row in range(animal.first_row, animal.end_row):
        for column in range(animal.first_column, animal.end_column):
            for channel in range(CHANNELS):
                old[row, column, channel] = template[row, column, channel]
    old_cell = max(animal.cell, 1.0)
    for row in range(side):
        v = (y + (row + 0.5) * cell - animal.window_y) / old_cell
        kept_row = not animal.renew and animal.first_row <= v < animal.end_row
        for column in range(side):
            u = (x + (column + 0.5) * cell - animal.window_x) / old_cell
            if kept_row and animal.first_column <= u < animal.end_column:
                for channel in range(CHANNELS):
                    template[row, column, channel] = old[int(v), int(u), channel]
            else:
                template[row, column, 0], template[row, column, 1] = animal.usual_blue, animal.usual_green
                template[row, column, 2], template[row, column, _PRESENCE] = animal.usual_red, 0
                template[row, column, _SPREAD] = _UNKNOWN_SPREAD
    animal.window_x, animal.window_y, animal.cell = x, y, cell


@inlined
def _make_room(animal: Record, template: Templates, old: Templates) -> None:
    """Fit the window to both the template and the animal's pixels, and widen its box of cells to them."""
    side, cell = len(template), animal.cell
    left, top, right, bottom = animal.left, animal.top, animal.right, animal.bottom
    if not animal.renew:
        left = min(left, animal.window_x + animal.first_column * cell)
        right = max(right, animal.window_x + animal.end_column * cell)
        top = min(top, animal.window_y + animal.first_row * cell)
        bottom = max(bottom, animal.window_y + animal.end_row * cell)
    wanted = max(1.0, _ROOM * max(right - left, bottom - top) / side)
    before = min(left - animal.window_x, top - animal.window_y)
    after = side * cell - max(right - animal.window_x, bottom - animal.window_y)
    if animal.renew or min(before, after) < -_ROUNDING_PIXELS or wanted < _MUCH_FINER * cell:
        x, y = (left + right - side * wanted) / 2, (top + bottom - side * wanted) / 2
        _move_window(animal, template, old, math.floor(x), math.floor(y), wanted)
    animal.first_row = max(0, int((top - animal.window_y) / animal.cell) - 1)
    animal.end_row = min(side, int((bottom - animal.window_y) / animal.cell) + 2)
    animal.first_column = max(0, int((left - animal.window_x) / animal.cell) - 1)
    animal.end_column = min(side, int((right - animal.window_x) / animal.cell) + 2)


@inlined
def _blend(animal: Record, owner: int, template: Templates, owners: Labels, image: Image, dt: float) -> None:
    """Move each cell towards what the frame shows at its centre."""
    height, width = owners.shape
    least_rate = 1.0 if animal.renew else dt / (animal.seen_s + dt)
    grow = np.float32(max(least_rate, 1 - math.exp(-dt / (_TOUCHING_S if animal.touching else _GROW_S))))
    kept_on_background = np.float32(min(1 - least_rate, math.exp(-dt / _SHRINK_S)))
    kept_under_others = np.float32(math.exp(-dt / _COVERED_S))
    for row in range(np.uint64(animal.first_row), np.uint64(animal.end_row)):
        v = animal.window_y + (row + 0.5) * animal.cell
        for column in range(np.uint64(animal.first_column), np.uint64(animal.end_column)):
            u = animal.window_x + (column + 0.5) * animal.cell
            if (min(u, v) < 0) | (u >= width) | (v >= height):
                continue
            y, x, presence = np.uint32(v), np.uint32(u), template[row, column, _PRESENCE]
            if owners[y, x] == owner:
                now = presence + grow * (np.float32(1) - presence)
                rate, error = grow / now, np.float32(0)
                for channel in range(3):
                    difference = np.float32(image[y, x, channel]) - template[row, column, channel]
                    template[row, column, channel] += rate * difference
                    error += abs(difference)
                error = error if presence else np.float32(_FIRST_SPREAD)
                template[row, column, _SPREAD] += rate * (error - template[row, column, _SPREAD])
            else:
                now = presence * (kept_under_others if owners[y, x] else kept_on_background)
                now = now if now > _EMPTY else np.float32(0)
            template[row, column, _PRESENCE] = now


@inlined
def _weigh(animal: Record, template: Templates) -> None:
    """Find the template's area and centroid, and narrow its box of cells."""
    mass = column_sum = row_sum = np.float32(0)
    first_row, first_column, end_row, end_column = len(template), len(template), 0, 0
    for row in range(animal.first_row, animal.end_row):
        for column in range(animal.first_column, animal.end_column):
            presence = template[np.uint64(row), np.uint64(column), _PRESENCE]
            mass += presence
            column_sum, row_sum = column_sum + presence * np.float32(column), row_sum + presence * np.float32(row)
            if presence > _OUTSIDE:
                first_row, end_row = min(first_row, row), row + 1
                first_column, end_column = min(first_column, column), max(end_column, column + 1)
    if end_row:
        animal.first_row, animal.end_row = first_row, end_row
        animal.first_column, animal.end_column = first_column, end_column
        animal.mass = mass * animal.cell * animal.cell
        animal.mass_x, animal.mass_y = (column_sum / mass + 0.5) * animal.cell, (row_sum / mass + 0.5) * animal.cell
    else:  # so thin that it lies between the cells' centres
        animal.mass, animal.mass_x, animal.mass_y = animal.area, animal.x - animal.window_x, animal.y - animal.window_y


@kernel
def learn(animals: Animals, templates: Templates, owners: Labels, image: Image, dt: float) -> None:
    """Update the template of each animal that this frame shows."""
    old = np.empty(templates.shape[1:], np.float32)
    for slot in range(len(animals)):
        animal, template = animals[slot], templates[slot]
        animal.unlearned_s += dt * animal.seen
        changing = (animal.seen_s < _SETTLED_S) | (animal.area > (1 + _GROWTH) * animal.mass)
        if animal.seen and (changing | animal.renew | animal.touching or animal.unlearned_s >= _LEARNING_INTERVAL_S):
            _make_room(animal, template, old)
            _blend(animal, slot + 1, template, owners, image, animal.unlearned_s)
            _weigh(animal, template)
            animal.renew = animal.unlearned_s = 0
