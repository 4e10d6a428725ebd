"""Describes the regions of a mask. The mask and its picture go in; a table of pieces and their labels come out."""

import numpy as np
from numpy.typing import NDArray

from ..core.kernels import inlined, kernel
from ..core.result import AREA, CENTROID_X, CENTROID_Y, HEIGHT, LEFT, TOP, WIDTH, ObjectTable
from ..core.types import Confidence, Image
from ..imaging.regions import Regions
from .state import Labels, Pieces

# A piece's colour and confidence are the means of about this many of its pixels, or more.
_SAMPLES = 100


def describe(
    regions: Regions, image: Image, confidence: Confidence, speck_area: float, room: Pieces
) -> tuple[Pieces, Labels, int]:
    """The largest regions, largest first; a picture that holds each one's index plus 1; and the number of specks.

    The pieces are written into `room`, and are as many as fit. An empty `confidence` stands for a method that has none,
    and so is sure of its mask.
    """
    pieces = room[: len(regions.objects)]
    labels, specks = _describe(regions.objects, *regions.runs, image, confidence, speck_area, pieces)
    return pieces, labels, specks


@inlined
def _largest(objects: ObjectTable, count: int) -> NDArray[np.int32]:
    """The rows of the largest objects, in order. Most of thousands of specks cost one comparison."""
    rows = np.zeros(count + 1, np.int32)
    for row in range(len(objects)):
        place = min(row, count)
        while place and objects[rows[place - 1], AREA] < objects[row, AREA]:
            rows[place] = rows[place - 1]
            place -= 1
        rows[place] = row
    return rows


@kernel
def _describe(
    objects: ObjectTable,
    columns: NDArray[np.int32],
    row_starts: NDArray[np.int32],
    run_objects: NDArray[np.int32],
    image: Image,
    confidence: Confidence,
    speck_area: float,
    pieces: Pieces,
) -> tuple[Labels, int]:
    largest, labels = _largest(objects, len(pieces)), np.zeros((image.shape[0], image.shape[1]), np.uint8)
    label_of_object, samples = np.zeros(len(objects) + 1, np.int32), np.zeros(len(pieces), np.int32)
    for index in range(len(pieces)):
        piece, row = pieces[index], largest[index]
        label_of_object[row + 1] = index + 1
        piece.blue = piece.green = piece.red = piece.confidence = piece.wanted = piece.claims = piece.departed = 0
        piece.left, piece.top, piece.area = objects[row, LEFT], objects[row, TOP], objects[row, AREA]
        piece.right, piece.bottom = piece.left + objects[row, WIDTH], piece.top + objects[row, HEIGHT]
        piece.x, piece.y = objects[row, CENTROID_X] + 0.5, objects[row, CENTROID_Y] + 0.5
    for y in range(len(labels)):
        for run in range(row_starts[y], row_starts[y + 1]):
            label = label_of_object[run_objects[run] + 1]
            if not label:
                continue
            piece, first, end = pieces[label - 1], columns[run, 0], columns[run, 1]
            for x in range(np.uint64(first), np.uint64(end)):
                labels[y, x] = label
            step = int(piece.area) // _SAMPLES + 1
            # Each row starts at another offset, so that the outline gets its share and no more.
            x = first + y % step
            while x < end:
                piece.blue += image[y, x, 0]
                piece.green += image[y, x, 1]
                piece.red += image[y, x, 2]
                piece.confidence += confidence[y, x] if len(confidence) else 1
                samples[label - 1] += 1
                x += step
    for index in range(len(pieces)):
        piece, share = pieces[index], 1 / max(samples[index], 1)
        piece.blue, piece.green, piece.red = piece.blue * share, piece.green * share, piece.red * share
        piece.confidence *= share
    specks = 0
    for row in range(len(objects)):
        specks += objects[row, AREA] < speck_area
    return labels, specks
