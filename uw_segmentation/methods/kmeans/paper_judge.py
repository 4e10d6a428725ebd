"""Chen's judge: a grey level is water, all over the frame, if it is blue, smooth and far from the centre."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from ...core.kernels import kernel, read_only
from ...core.types import Image
from .quantizer import Counts, Levels
from .settings import PaperJudgeSettings

_HUE_WIDTH = 120

Measures = NDArray[np.float64]


def paper_mask(bgr: Image, grey: Image, counts: Counts, levels: Levels, settings: PaperJudgeSettings) -> Image:
    membership, roughness, eccentricity = level_measures(bgr, grey, counts, levels, settings.water_hue)
    water = (
        (membership > settings.min_hue_membership)
        & (roughness < settings.max_roughness)
        & (eccentricity > settings.min_eccentricity * math.hypot(*grey.shape))
    )
    return cv2.LUT(grey, np.where(water, 0, 255).astype(np.uint8)[levels.of_grey])


def level_measures(bgr: Image, grey: Image, counts: Counts, levels: Levels, water_hue: float) -> Measures:
    """Three rows: each level's mean hue membership (eq. 12), SMD2 (eq. 14) and distance from the centre (eq. 16)."""
    membership = np.exp(-(((np.arange(361) - water_hue) / _HUE_WIDTH) ** 2))
    sums = _sums_by_grey(read_only(bgr.reshape(len(bgr), -1)), grey, membership)
    pixels, *totals = (np.bincount(levels.of_grey, row, len(levels)) for row in (counts, *sums.T))
    return np.array(totals) / np.maximum(pixels, 1)


@kernel
def _sums_by_grey(bgr_rows: Image, grey: Image, membership_of_hue: Measures) -> Measures:
    height, width = grey.shape
    sums = np.zeros((256, 3))
    hue, roughness, distance = np.empty(width, np.uint16), np.zeros(width, np.float32), np.empty(width, np.float32)
    # A loop for each measure, since these vectorise and the one that adds them up cannot.
    for y in range(height):
        colors, here, below = bgr_rows[y], grey[y], grey[min(y + 1, height - 1)]
        for x in range(width):
            blue, green, red = np.float32(colors[3 * x]), np.float32(colors[3 * x + 1]), np.float32(colors[3 * x + 2])
            top = max(blue, green, red)
            turn = green - blue if top == red else blue - red if top == green else red - green
            sector = (0 if green >= blue else 360) if top == red else 120 if top == green else 240
            chroma = max(top - min(blue, green, red), np.float32(1))
            hue[x] = np.int32(np.float32(sector) + np.float32(60) * turn / chroma + np.float32(0.5))
        for x in range(width - 1):
            centre = np.float32(here[x])
            roughness[x] = abs((centre - np.float32(below[x])) * (centre - np.float32(here[x + 1])))
        down, middle = np.float32(y - (height - 1) / 2), np.float32((width - 1) / 2)
        for x in range(width):
            across = np.float32(np.int32(x)) - middle
            distance[x] = np.sqrt(across * across + down * down)
        for x in range(width):
            sums[here[x], 0] += membership_of_hue[hue[x]]
            sums[here[x], 1] += roughness[x]
            sums[here[x], 2] += distance[x]
    return sums
