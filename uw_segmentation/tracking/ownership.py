"""Decides whose each pixel is. The pieces and the claims go in; a picture of owners, and each one's pixels, come out.

A piece that nobody claims starts a new animal. One that several claim is divided pixel by pixel, by their templates.
"""

import numpy as np
from numpy.typing import NDArray

from ..core.kernels import inlined, kernel
from ..core.types import Image
from .state import Animals, Cover, Labels, Pieces, Record, Templates

_PRESENCE, _SPREAD = 3, 4

# A piece with this share of the least area of a track is followed already, in case it grows.
_BIRTH_SHARE = 0.5
# An animal seen for less than this has no claim against a confirmed one.
_NEWBORN_S = 0.09
# An animal may win pixels this far beyond its template, where it is present by this much.
_MARGIN_PIXELS, _STRAY_PRESENCE = 2.0, 0.03
# Added to each cell's spread, in levels, for the noise that it has not yet met.
_LEAST_SPREAD = 20.0
# The weight of an animal that has been wholly in front is greater by this, and that of a doubtful one is this share.
_FRONT_WEIGHT, _DOUBTFUL_WEIGHT = 1.0, 0.5
_FAR = 1e9


def share_out(
    animals: Animals,
    templates: Templates,
    pieces: Pieces,
    cover: Cover,
    labels: Labels,
    image: Image,
    least_area: float,
) -> Labels:
    """Give out the pieces. `animals` needs free slots for the new ones, beyond the rows of `cover`."""
    owners = np.zeros(labels.shape, np.uint8)
    if _settle_claims(animals, pieces, cover, labels, owners, least_area):
        _divide(animals, templates, pieces, cover, labels, image, owners, np.empty(labels.shape, np.float32))
    _sum_up(animals, pieces, labels, owners, image)
    return owners


@kernel
def _settle_claims(
    animals: Animals, pieces: Pieces, cover: Cover, labels: Labels, owners: Labels, least_area: float
) -> bool:
    """Give each piece whole to its main owner or a new animal. Return whether any has several claims."""
    free, contested = 0, False
    for slot in range(len(animals)):
        animals[slot].touching = 0
    for index in range(len(pieces)):
        piece, confirmed = pieces[index], False
        piece.owner = -1
        for slot in range(len(cover)):
            confirmed |= cover[slot, index] > 0 and animals[slot].id > 0
        for slot in range(len(cover)):
            if cover[slot, index] and confirmed and not animals[slot].id and animals[slot].seen_s < _NEWBORN_S:
                cover[slot, index] = 0
            if cover[slot, index]:
                piece.claims += 1
                if piece.owner < 0 or cover[slot, index] > cover[piece.owner, index]:
                    piece.owner = slot
        contested |= piece.claims > 1
        while free < len(animals) and animals[free].alive:
            free += 1
        if piece.owner < 0 and piece.area >= _BIRTH_SHARE * least_area and free < len(animals):
            animal = animals[free]
            animal.alive = animal.renew = 1
            animal.piece, piece.owner = index, free
        label, owner = np.uint8(index + 1), np.uint8(piece.owner + 1)
        for y in range(np.uint64(piece.top), np.uint64(piece.bottom)):
            for x in range(np.uint64(piece.left), np.uint64(piece.right)):
                owners[y, x] = owner if labels[y, x] == label else owners[y, x]
    return contested


@inlined
def _compete(
    animal: Record,
    slot: int,
    template: Templates,
    piece: Record,
    label: int,
    labels: Labels,
    image: Image,
    owners: Labels,
    best: NDArray[np.float32],
) -> None:
    """Give the animal each pixel of the piece that its template explains better than any before."""
    cell, last = animal.cell, len(template) - 1
    margin, cells_per_pixel = _MARGIN_PIXELS + cell, 1 / cell
    left = int(max(piece.left, animal.window_x + animal.first_column * cell - margin))
    right = int(min(piece.right, animal.window_x + animal.end_column * cell + margin))
    top = int(max(piece.top, animal.window_y + animal.first_row * cell - margin))
    bottom = int(min(piece.bottom, animal.window_y + animal.end_row * cell + margin))
    weight = (1 + _FRONT_WEIGHT * animal.in_front) * (1 if animal.id and not animal.unseen_s else _DOUBTFUL_WEIGHT)
    for y in range(np.uint64(top), np.uint64(max(bottom, 0))):
        row = np.uint64(min(max(int((y + 0.5 - animal.window_y) * cells_per_pixel), 0), last))
        for x in range(np.uint64(left), np.uint64(max(right, 0))):
            if labels[y, x] != label:
                continue
            column = np.uint64(min(max(int((x + 0.5 - animal.window_x) * cells_per_pixel), 0), last))
            error = np.float32(0)
            for channel in range(3):
                error += abs(np.float32(image[y, x, channel]) - template[row, column, channel])
            presence, spread = template[row, column, _PRESENCE], template[row, column, _SPREAD] + _LEAST_SPREAD
            # Cauchy's density in three dimensions: its long tail forgives a stripe that has slipped.
            width = spread * spread + error * error
            likelihood = weight * (presence * presence + _STRAY_PRESENCE) * spread / (width * width)
            if likelihood > best[y, x]:
                best[y, x], owners[y, x] = likelihood, slot + 1


@inlined
def _smooth(piece: Record, label: int, labels: Labels, owners: Labels) -> None:
    """Give a pixel with at most one neighbour of its own owner to an animal that has two."""
    height, width = labels.shape
    for y in range(max(1, int(piece.top)), min(height - 1, int(piece.bottom))):
        for x in range(max(1, int(piece.left)), min(width - 1, int(piece.right))):
            if labels[y, x] != label:
                continue
            own = owners[y, x]
            above, below, before, after = owners[y - 1, x], owners[y + 1, x], owners[y, x - 1], owners[y, x + 1]
            if (above == own) + (below == own) + (before == own) + (after == own) <= 1:
                for other in (above, below, before):
                    if other and (above == other) + (below == other) + (before == other) + (after == other) > 1:
                        owners[y, x] = other


@kernel
def _divide(
    animals: Animals,
    templates: Templates,
    pieces: Pieces,
    cover: Cover,
    labels: Labels,
    image: Image,
    owners: Labels,
    best: NDArray[np.float32],
) -> None:
    """Divide each piece that has several claims. `best` is room for the best likelihood so far."""
    for index in range(len(pieces)):
        piece = pieces[index]
        if piece.claims < 2:
            continue
        for y in range(np.uint64(piece.top), np.uint64(piece.bottom)):
            for x in range(np.uint64(piece.left), np.uint64(piece.right)):
                best[y, x] = 0
        for slot in range(len(cover)):
            if cover[slot, index]:
                animals[slot].touching = 1
                _compete(animals[slot], slot, templates[slot], piece, index + 1, labels, image, owners, best)
        _smooth(piece, index + 1, labels, owners)


@kernel
def _sum_up(animals: Animals, pieces: Pieces, labels: Labels, owners: Labels, image: Image) -> None:
    """Describe each animal's pixels."""
    for slot in range(len(animals)):
        animal = animals[slot]
        animal.left = animal.top = _FAR
        animal.right = animal.bottom = animal.x = animal.y = animal.area = 0
        animal.blue = animal.green = animal.red = animal.confidence = 0
    for index in range(len(pieces)):
        piece = pieces[index]
        if piece.claims > 1:
            for y in range(np.uint64(piece.top), np.uint64(piece.bottom)):
                for x in range(np.uint64(piece.left), np.uint64(piece.right)):
                    if labels[y, x] == index + 1:
                        animal, u, v = animals[np.int64(owners[y, x]) - 1], np.float32(x), np.float32(y)
                        animal.left, animal.right = min(animal.left, u), max(animal.right, u + 1)
                        animal.top, animal.bottom = min(animal.top, v), max(animal.bottom, v + 1)
                        animal.x, animal.y, animal.area = animal.x + u + 0.5, animal.y + v + 0.5, animal.area + 1
                        animal.blue, animal.green = animal.blue + image[y, x, 0], animal.green + image[y, x, 1]
                        animal.red, animal.confidence = (
                            animal.red + image[y, x, 2],
                            animal.confidence + piece.confidence,
                        )
        elif piece.owner >= 0:
            animal, area = animals[piece.owner], piece.area
            animal.left, animal.right = min(animal.left, piece.left), max(animal.right, piece.right)
            animal.top, animal.bottom = min(animal.top, piece.top), max(animal.bottom, piece.bottom)
            animal.x, animal.y, animal.area = animal.x + area * piece.x, animal.y + area * piece.y, animal.area + area
            animal.blue, animal.green = animal.blue + area * piece.blue, animal.green + area * piece.green
            animal.red, animal.confidence = animal.red + area * piece.red, animal.confidence + area * piece.confidence
    height, width = labels.shape
    for slot in range(len(animals)):
        animal = animals[slot]
        if animal.area:
            share = 1 / animal.area
            animal.x, animal.y, animal.confidence = animal.x * share, animal.y * share, animal.confidence * share
            animal.blue, animal.green, animal.red = animal.blue * share, animal.green * share, animal.red * share
            animal.cut_off = min(animal.left, animal.top, width - animal.right, height - animal.bottom) <= 0
