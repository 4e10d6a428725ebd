"""Chen's grey-level quantiser: a grey histogram goes in, and a division of the grey values into K levels comes out.

It is K-means on grey values, with K and the starting centroids taken from the peaks of the histogram.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from ...core.kernels import kernel
from ...core.types import Image

Counts = NDArray[np.int64]
Centroids = NDArray[np.float64]

GREY_VALUES = 256


@dataclass(frozen=True)
class Levels:
    """A division of the 256 grey values into K levels, darkest first."""

    centroids: Centroids
    of_grey: Image
    """The level of each grey value."""

    def __len__(self) -> int:
        return len(self.centroids)


def histogram(grey: Image) -> Counts:
    return cv2.calcHist([grey], [0], None, [GREY_VALUES], [0, GREY_VALUES]).ravel().astype(np.int64)


def quantize(counts: Counts, blur_radius: int) -> Levels:
    """One level for each peak of the blurred histogram."""
    return lloyd(counts, starting_centroids(counts, blur_radius))


def starting_centroids(counts: Counts, blur_radius: int) -> Centroids:
    """The mean grey value between each two valleys of the box-blurred histogram (eq. 6-10)."""
    blurred = np.convolve(counts, np.ones(2 * blur_radius + 1, np.int64))[blur_radius : blur_radius + GREY_VALUES]
    slope = np.diff(blurred)
    sloping = np.flatnonzero(slope)  # a plateau is part of the peak or valley around it
    valleys = np.flatnonzero((slope[sloping[:-1]] < 0) & (slope[sloping[1:]] > 0))
    # A level starts after each valley, and a flat valley is split in the middle.
    starts = np.append(0, (sloping[valleys] + 1 + sloping[valleys + 1]) // 2 + 1)
    pixels, total = np.add.reduceat(counts, starts), np.add.reduceat(counts * np.arange(GREY_VALUES), starts)
    return total[pixels > 0] / pixels[pixels > 0]


def lloyd(counts: Counts, start: Centroids) -> Levels:
    """K-means (Lloyd's algorithm) from ascending centroids, until no grey value changes its level.

    Working on the histogram gives the same levels as working on the pixels.
    """
    centroids, of_grey = start.copy(), np.zeros(GREY_VALUES, np.uint8)
    _iterate(counts, centroids, of_grey)
    return Levels(centroids, of_grey)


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
