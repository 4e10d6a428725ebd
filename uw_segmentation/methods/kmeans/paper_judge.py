"""Chen's judge: a picture and its grey levels go in, and a mask of the foreground comes out.

A level is water, all over the frame, if its pixels are on average blue, smooth and far from the centre. As in
the paper, hue is that of the corrected picture, and smoothness that of the original: CLAHE makes noisy water rough.
"""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from ...core.kernels import kernel, read_only
from ...core.types import Image, WorkingFrame
from .quantizer import GREY_VALUES, Counts, Levels
from .settings import PaperJudgeSettings

# Hues are in degrees. A hue's membership of "water" falls to 1/e at this distance from the water's (eq. 12).
_HUE_WIDTH = 120
_RED_HUE, _GREEN_HUE, _BLUE_HUE, _FULL_TURN = 0, 120, 240, 360
# From a primary colour to the next secondary one, such as from red to yellow.
_HUE_SECTOR = 60
_MEASURE_COUNT = 3
_MEMBERSHIP, _ROUGHNESS, _DISTANCE = range(_MEASURE_COUNT)

Measures = NDArray[np.float64]


def paper_mask(frame: WorkingFrame, grey: Image, counts: Counts, levels: Levels, settings: PaperJudgeSettings) -> Image:
    """`grey` is the corrected picture's, and `counts` its histogram."""
    original = read_only(cv2.cvtColor(frame.raw, cv2.COLOR_BGR2GRAY))
    membership, roughness, eccentricity = level_measures(
        frame.corrected, grey, original, counts, levels, settings.water_hue
    )
    water = (
        (membership > settings.min_hue_membership)
        & (roughness < settings.max_roughness)
        & (eccentricity > settings.min_eccentricity * math.hypot(*grey.shape))
    )
    return cv2.LUT(grey, np.where(water, 0, 255).astype(np.uint8)[levels.of_grey])


def level_measures(
    bgr: Image, grey: Image, original: Image, counts: Counts, levels: Levels, water_hue: float
) -> Measures:
    """Three rows: each level's mean hue membership (eq. 12), roughness (eq. 14) and distance from the centre (eq. 16).

    Roughness is the paper's SMD2: the product of a pixel's differences from its neighbours to the right and below,
    in the `original` grey picture.
    """
    membership = np.exp(-(((np.arange(_FULL_TURN + 1) - water_hue) / _HUE_WIDTH) ** 2))
    sums = _sums_by_grey(read_only(bgr.reshape(len(bgr), -1)), grey, original, membership)
    pixels, *totals = (np.bincount(levels.of_grey, row, len(levels)) for row in (counts, *sums.T))
    return np.array(totals) / np.maximum(pixels, 1)


@kernel
def _sums_by_grey(bgr_rows: Image, grey: Image, original: Image, membership_of_hue: Measures) -> Measures:
    """Each measure, summed over the pixels of each grey value."""
    height, width = grey.shape
    sums = np.zeros((GREY_VALUES, _MEASURE_COUNT))
    hue, roughness, distance = np.empty(width, np.uint16), np.zeros(width, np.float32), np.empty(width, np.float32)
    # A loop for each measure, since these vectorise and the one that adds them up cannot.
    for y in range(height):
        colors, greys, here, below = bgr_rows[y], grey[y], original[y], original[min(y + 1, height - 1)]
        for x in range(width):
            blue, green, red = np.float32(colors[3 * x]), np.float32(colors[3 * x + 1]), np.float32(colors[3 * x + 2])
            # HSV's hue, rounded: that of the largest channel, turned towards the larger of the other two.
            largest = max(blue, green, red)
            turn = green - blue if largest == red else blue - red if largest == green else red - green
            red_hue = _RED_HUE if green >= blue else _FULL_TURN
            primary = red_hue if largest == red else _GREEN_HUE if largest == green else _BLUE_HUE
            chroma = max(largest - min(blue, green, red), np.float32(1))
            hue[x] = np.int32(np.float32(primary) + np.float32(_HUE_SECTOR) * turn / chroma + np.float32(0.5))
        for x in range(width - 1):
            centre = np.float32(here[x])
            roughness[x] = abs((centre - np.float32(below[x])) * (centre - np.float32(here[x + 1])))
        down, middle = np.float32(y - (height - 1) / 2), np.float32((width - 1) / 2)
        for x in range(width):
            across = np.float32(np.int32(x)) - middle
            distance[x] = np.sqrt(across * across + down * down)
        for x in range(width):
            sums[greys[x], _MEMBERSHIP] += membership_of_hue[hue[x]]
            sums[greys[x], _ROUGHNESS] += roughness[x]
            sums[greys[x], _DISTANCE] += distance[x]
    return sums
