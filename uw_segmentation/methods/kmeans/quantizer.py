"""Chen's grey-level quantiser: a grey histogram goes in, and a division of the grey values into K levels comes out.

It is K-means on grey values, with K and the starting centroids taken from the peaks of the histogram.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...core.kernels import kernel, read_only
from ...core.types import Image

Counts = NDArray[np.int64]
Centroids = NDArray[np.float64]

GREY_VALUES = 256
# Neighbouring pixels are often equal. Counted in separate tallies, they need not wait for each other.
_TALLIES = 4


@dataclass(frozen=True)
class Levels:
    """A division of the 256 grey values into K levels, darkest first."""

    centroids: Centroids
    of_grey: Image
    """The level of each grey value."""

    def __len__(self) -> int:
        return len(self.centroids)


def histogram(grey: Image) -> Counts:
    counts = np.zeros(GREY_VALUES, np.int64)
    _count(read_only(grey).reshape(-1), np.zeros((_TALLIES, GREY_VALUES), np.int32), counts)
    return counts


def quantize(counts: Counts, blur_radius: int) -> Levels:
    """One level for each peak of the blurred histogram."""
    return lloyd(counts, starting_centroids(counts, blur_radius))


def starting_centroids(counts: Counts, blur_radius: int) -> Centroids:
    """The mean grey value between each two valleys of the box-blurred histogram (eq. 6-10)."""
    centroids = np.empty(GREY_VALUES)
    return centroids[: _find_peaks(counts, blur_radius, centroids)]


def lloyd(counts: Counts, start: Centroids) -> Levels:
    """K-means (Lloyd's algorithm) from ascending centroids, until no grey value changes its level.

    Working on the histogram gives the same levels as working on the pixels.
    """
    centroids, of_grey = start.copy(), np.zeros(GREY_VALUES, np.uint8)
    _iterate(counts, centroids, of_grey)
    return Levels(centroids, of_grey)


@kernel
def _count(pixels: Image, tallies: NDArray[np.int32], counts: Counts) -> None:
    rounds = len(pixels) // _TALLIES
    for turn in range(rounds):
        for tally in range(_TALLIES):
            tallies[tally, pixels[turn * _TALLIES + tally]] += 1
    for pixel in range(rounds * _TALLIES, len(pixels)):
        counts[pixels[pixel]] += 1
    for tally in range(_TALLIES):
        for grey in range(GREY_VALUES):
            counts[grey] += tallies[tally, grey]


@kernel
def _find_peaks(counts: Counts, radius: int, centroids: Centroids) -> int:
    """Fill the start of `centroids`, and return their number."""
    found = start = 0
    last_fall = -1  # the grey value after which the blurred histogram last fell, unless it has risen since
    for grey in range(GREY_VALUES):
        entering, leaving = grey + radius + 1, grey - radius
        slope = (counts[entering] if entering < GREY_VALUES else 0) - (counts[leaving] if leaving >= 0 else 0)
        is_last = grey + 1 == GREY_VALUES
        if is_last or (slope > 0 and last_fall >= 0):
            end = GREY_VALUES if is_last else (last_fall + 1 + grey) // 2 + 1  # a flat valley is split in the middle
            pixels = total = 0
            for value in range(start, end):
                pixels += counts[value]
                total += counts[value] * value
            if pixels:
                centroids[found] = total / pixels
                found += 1
            start = end
        if slope:
            last_fall = grey if slope < 0 else -1
    return found


@kernel
def _iterate(counts: Counts, centroids: Centroids, of_grey: Image) -> None:
    moved = True
    while moved:
        moved, grey = False, 0
        for level in range(len(centroids)):
            is_last = level + 1 == len(centroids)
            upper_bound = GREY_VALUES - 1.0 if is_last else (centroids[level] + centroids[level + 1]) / 2
            pixels = total = 0
            while grey <= upper_bound:
                moved |= of_grey[grey] != level
                of_grey[grey] = level
                pixels += counts[grey]
                total += counts[grey] * grey
                grey += 1
            if pixels:
                centroids[level] = total / pixels
