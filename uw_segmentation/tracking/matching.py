"""Finds where each animal has gone. The animals and a frame's pieces go in; which animal claims which comes out.

An animal is expected where the camera's motion and its own would take it. One assignment then pairs animals with
pieces, which bridges jumps and absences. From the better of those two places, its template slides to the best fit.
"""

import math

import lap
import numpy as np
from numpy.typing import NDArray

from ..core.kernels import inlined, kernel
from ..core.motion import Floats
from ..core.types import Image
from .state import Animals, Cover, Labels, Pieces, Record, Templates
from .templates import CELLS_ACROSS

_PRESENCE = 3
_PRESENT = 0.5

# How far from its expected place an animal is sought, in its own lengths: at once, for each second since it was seen,
# for each second while its speed is still unknown, and at most.
_REACH, _REACH_PER_S, _FIRST_REACH_PER_S, _MOST_REACH = 0.5, 1.5, 12.0, 2.5
# A pair's cost adds up its distance, the logarithm of its areas' ratio, and its difference in colour. An animal that
# is hidden or unconfirmed has the weaker right.
_COST_OF_REACH, _COST_PER_LEVEL, _COST_OF_DOUBT, _NO_MATCH = 2.0, 0.017, 0.3, 3.0

# A template is compared with the frame at no more than about this many of its cells.
_FIT_SAMPLES = 28.0
# A sample is a cell's x and y within the window, and its colour.
_SAMPLE_ROOM = CELLS_ACROSS * CELLS_ACROSS, 5
# A sample on any foreground fits by the first share. The rest is for its colour, and half is lost at this distance.
_FIT_OF_SHAPE, _FIT_LEVELS = 0.3, 30.0
# A template that is nearly out of the frame is judged as if this share of it were inside.
_LEAST_INSIDE = 0.3
# A fit must be better by this much to count as better, and by this much for each length that the template slides.
_BETTER_FIT, _FIT_PER_LENGTH = 0.05, 0.3
_MOST_SLIDES, _FINEST_SLIDE = 6, 0.5
# A piece whose area is within this share of the template's, plus so many pixels, is the whole animal, and its centroid
# is exact.
_SAME_AREA, _SAME_PIXELS = 0.08, 3.0

# An animal claims a piece that it overlaps by this share of the smaller of the two. A hidden one must also fit.
_CLAIMING_COVER, _RETURNING_FIT = 0.35, 0.5
_TOKEN_COVER = 0.1


def match(
    animals: Animals,
    templates: Templates,
    pieces: Pieces,
    labels: Labels,
    image: Image,
    flow: Floats,
    step: int,
    dt: float,
) -> Cover:
    """Move each animal's window. The cover is 0 where an animal has no claim.

    `flow` is that of `CameraMotion`, for a picture `step` times as large as `image`.
    """
    side = max(len(animals), len(pieces))
    costs, paired = np.empty((side, side)), np.zeros(side, np.int32)
    if _predict_and_price(animals, pieces, flow, step, labels.shape[1], labels.shape[0], dt, costs, paired):
        paired = lap.lapjv(costs, return_cost=False)[0]
    cover = np.zeros((len(animals), len(pieces)), np.float32)
    _locate(animals, templates, pieces, labels, image, costs, paired, cover, np.empty(_SAMPLE_ROOM, np.float32))
    return cover


@inlined
def _flow_at(flow: Floats, axis: int, u: float, v: float) -> float:
    linear = flow[axis, 0] + flow[axis, 1] * u + flow[axis, 2] * v
    return float(linear + flow[axis, 3] * u * u + flow[axis, 4] * u * v + flow[axis, 5] * v * v)


@kernel
def _predict_and_price(
    animals: Animals,
    pieces: Pieces,
    flow: Floats,
    step: int,
    width: int,
    height: int,
    dt: float,
    costs: Floats,
    cheapest: NDArray[np.int32],
) -> bool:
    """Move the windows to where they are expected, and price each pair of an animal and a piece.

    Fill in a square table of costs, padded with `_NO_MATCH`, and each one's cheapest piece. Tell if two want one.
    """
    contested = False
    for slot in range(len(costs)):
        for index in range(len(costs)):
            costs[slot, index] = _NO_MATCH
    for slot in range(len(animals)):
        animal = animals[slot]
        if not animal.alive:
            continue
        u = min(max(2 * (animal.window_x + animal.mass_x) / width - 1, -1.0), 1.0)
        v = min(max(2 * (animal.window_y + animal.mass_y) / height - 1, -1.0), 1.0)
        animal.from_x, animal.from_y = animal.window_x, animal.window_y
        animal.window_x = animal.expected_x = animal.from_x + _flow_at(flow, 0, u, v) / step + animal.own_vx * dt
        animal.window_y = animal.expected_y = animal.from_y + _flow_at(flow, 1, u, v) / step + animal.own_vy * dt

        speed = _REACH_PER_S if animal.seen_s else _FIRST_REACH_PER_S
        reach = animal.usual_length * min(_REACH + speed * (animal.unseen_s + dt), _MOST_REACH)
        x, y = animal.window_x + animal.mass_x, animal.window_y + animal.mass_y
        doubt = _COST_OF_DOUBT * ((animal.unseen_s > 0) + (animal.id == 0))
        for index in range(len(pieces)):
            piece = pieces[index]
            squared_distance = (piece.x - x) * (piece.x - x) + (piece.y - y) * (piece.y - y)
            if squared_distance < reach * reach:
                levels = abs(piece.blue - animal.usual_blue) + abs(piece.green - animal.usual_green)
                levels += abs(piece.red - animal.usual_red)
                cost = _COST_OF_REACH * math.sqrt(squared_distance) / reach + abs(math.log(piece.area / animal.mass))
                costs[slot, index] = min(cost + _COST_PER_LEVEL * levels + doubt, _NO_MATCH)
                if costs[slot, index] < costs[slot, cheapest[slot]]:
                    cheapest[slot] = index
        if costs[slot, cheapest[slot]] < _NO_MATCH:
            contested |= pieces[cheapest[slot]].wanted > 0
            pieces[cheapest[slot]].wanted = 1
    return contested


@inlined
def _sample(animal: Record, template: Templates, samples: NDArray[np.float32]) -> int:
    """Put some of the animal's cells into the first rows of `samples`, and return their number."""
    step, count = int(animal.mass / (animal.cell * animal.cell * _FIT_SAMPLES)) + 1, 0
    for row in range(animal.first_row, animal.end_row):
        column = animal.first_column + row % step
        while column < animal.end_column:
            # Each cell is written and only some are counted, since a branch here would be unpredictable.
            sample, cell = samples[np.uint64(count)], template[np.uint64(row), np.uint64(column)]
            sample[0], sample[1] = (column + 0.5) * animal.cell, (row + 0.5) * animal.cell
            sample[2], sample[3], sample[4] = cell[0], cell[1], cell[2]
            count, column = count + (cell[_PRESENCE] > _PRESENT), column + step
    return count


@kernel
def _fit(samples: NDArray[np.float32], x: float, y: float, labels: Labels, image: Image) -> float:
    """From 0 to 1: how well the frame agrees with the samples of a window at x and y."""
    height, width = np.float32(labels.shape[0]), np.float32(labels.shape[1])
    left, top, half_lost = np.float32(x), np.float32(y), np.float32(_FIT_LEVELS * _FIT_LEVELS)
    alike, inside, foreground = np.float32(0), 0, 0
    for sample in range(len(samples)):
        u, v = left + samples[sample, 0], top + samples[sample, 1]
        if (min(u, v) >= 0) & (u < width) & (v < height):
            row, column = np.uint32(v), np.uint32(u)
            error = np.float32(0)
            for channel in range(3):
                error += abs(np.float32(image[row, column, channel]) - samples[sample, 2 + channel])
            hit = int(min(labels[row, column], 1))
            alike += np.float32(hit) * half_lost / (half_lost + error * error)
            inside, foreground = inside + 1, foreground + hit
    total = _FIT_OF_SHAPE * foreground + (1 - _FIT_OF_SHAPE) * float(alike)
    return total / max(float(inside), _LEAST_INSIDE * len(samples), 1.0)


@inlined
def _slide(animal: Record, samples: NDArray[np.float32], labels: Labels, image: Image) -> None:
    """Move the window by ever finer steps, as long as its fit improves."""
    x = start_x = np.float64(animal.window_x)
    y = start_y = np.float64(animal.window_y)
    stride, best, taken = max(1.0, 0.5 * animal.cell), np.float64(animal.fit), -1
    for _ in range(_MOST_SLIDES):
        center_x, center_y, back, taken = x, y, taken ^ 1, -1
        for direction in range(4):
            if direction == back:  # it has just come from there
                continue
            to_x = center_x + stride * ((direction == 0) - (direction == 1))
            to_y = center_y + stride * ((direction == 2) - (direction == 3))
            lengths = (abs(to_x - start_x) + abs(to_y - start_y)) / animal.usual_length
            fit = _fit(samples, to_x, to_y, labels, image) - _FIT_PER_LENGTH * lengths
            if fit > best:
                x, y, best, taken = to_x, to_y, fit, direction
        if taken < 0:
            stride /= 2
            if stride < _FINEST_SLIDE:
                break
    animal.window_x, animal.window_y, animal.fit = x, y, best


@inlined
def _claim(animal: Record, template: Templates, pieces: Pieces, labels: Labels, cover: Cover) -> None:
    """Fill in the animal's row of the cover, and choose its main piece."""
    height, width = labels.shape
    cell = animal.cell
    for row in range(animal.first_row, animal.end_row if len(pieces) else 0):
        v = animal.window_y + (row + 0.5) * cell
        for column in range(animal.first_column, animal.end_column):
            u = animal.window_x + (column + 0.5) * cell
            if (min(u, v) >= 0) & (u < width) & (v < height):
                # The background adds nothing to the first piece: a branch here would be unpredictable.
                label = int(np.int64(labels[np.uint32(v), np.uint32(u)]))
                area = template[np.uint64(row), np.uint64(column), _PRESENCE] * cell * cell
                cover[np.uint64(max(label - 1, 0))] += area * np.float32(min(label, 1))
    paired, animal.piece = animal.piece, -1
    for index in range(len(pieces)):
        enough = cover[index] >= _CLAIMING_COVER * min(pieces[index].area, animal.mass)
        if index == paired and not animal.unseen_s:
            cover[index] = max(cover[index], _TOKEN_COVER)
        elif not enough or (animal.unseen_s and animal.fit < _RETURNING_FIT and index != paired):
            cover[index] = 0
        if cover[index] and (animal.piece < 0 or cover[index] > cover[animal.piece]):
            animal.piece = index


@kernel
def _locate(
    animals: Animals,
    templates: Templates,
    pieces: Pieces,
    labels: Labels,
    image: Image,
    costs: Floats,
    paired: NDArray[np.int32],
    cover: Cover,
    room: NDArray[np.float32],
) -> None:
    height, width = labels.shape
    for slot in range(len(animals)):
        animal = animals[slot]
        if not animal.alive:
            continue
        samples = room[: _sample(animal, templates[slot], room)]
        animal.fit = _fit(samples, np.float64(animal.window_x), np.float64(animal.window_y), labels, image)
        animal.piece, exact = -1, False
        if costs[slot, paired[slot]] < _NO_MATCH:
            animal.piece = paired[slot]
            piece = pieces[animal.piece]
            x, y = np.float64(piece.x - animal.mass_x), np.float64(piece.y - animal.mass_y)
            gain = _fit(samples, x, y, labels, image) - animal.fit
            clear = min(piece.left, piece.top, width - piece.right, height - piece.bottom) > 0 and not animal.touching
            same = abs(piece.area - animal.mass) < _SAME_AREA * animal.mass + _SAME_PIXELS
            exact = clear & same & (gain > -_BETTER_FIT)
            if exact or gain > _BETTER_FIT:
                animal.window_x, animal.window_y, animal.fit = x, y, animal.fit + gain
        if animal.fit and not exact:
            _slide(animal, samples, labels, image)
        _claim(animal, templates[slot], pieces, labels, cover[slot])
