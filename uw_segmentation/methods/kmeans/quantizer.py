"""Chen's grey-level quantiser: K-means whose K and starting centroids come from the histogram."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from ...core.kernels import kernel
from ...core.types import Image

Counts = NDArray[np.int64]
Centroids = NDArray[np.float64]


@dataclass(frozen=True)
class Levels:
    """A division of the 256 grey values into K levels, darkest first."""

    centroids: Centroids
    of_grey: Image
    """The level of each grey value."""

    def __len__(self) -> int:
        return len(self.centroids)


def histogram(grey: Image) -> Counts:
    return cv2.calcHist([grey], [0], None, [256], [0, 256]).ravel().astype(np.int64)


def quantize(counts: Counts, blur_radius: int) -> Levels:
    """One level for each peak of the blurred histogram."""
    return lloyd(counts, starting_centroids(counts, blur_radius))


def starting_centroids(counts: Counts, blur_radius: int) -> Centroids:
    """The mean grey value between each two valleys of the box-blurred histogram (eq. 6-10)."""
    blurred = np.convolve(counts, np.ones(2 * blur_radius + 1, np.int64))[blur_radius : blur_radius + 256]
    slope = np.diff(blurred)
    sloping = np.flatnonzero(slope)  # a plateau is part of the peak or valley around it
    turns = np.flatnonzero((slope[sloping[:-1]] < 0) & (slope[sloping[1:]] > 0))
    starts = np.append(0, (sloping[turns] + 1 + sloping[turns + 1]) // 2 + 1)
    pixels, total = np.add.reduceat(counts, starts), np.add.reduceat(counts * np.arange(256), starts)
    return total[pixels > 0] / pixels[pixels > 0]


def lloyd(counts: Counts, start: Centroids) -> Levels:
    """Lloyd's iteration from ascending centroids, to its end. On the histogram it is exact."""
    centroids, of_grey = start.copy(), np.zeros(256, np.uint8)
    _iterate(counts, centroids, of_grey)
    return Levels(centroids, of_grey)


@kernel
def _iterate(counts: Counts, centroids: Centroids, of_grey: Image) -> None:
    moved = True
    while moved:
        moved, grey = False, 0
        for level in range(len(centroids)):
            last = (centroids[level] + centroids[level + 1]) / 2 if level + 1 < len(centroids) else 255.0
            pixels = total = 0
            while grey <= last:
                moved |= of_grey[grey] != level
                of_grey[grey] = level
                pixels += counts[grey]
                total += counts[grey] * grey
                grey += 1
            if pixels:
                centroids[level] = total / pixels
