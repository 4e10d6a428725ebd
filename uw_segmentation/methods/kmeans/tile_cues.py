"""The input of the tile network: a view goes in, and the texture, colour and position of each tile come out.

Each cue is scaled to lie roughly between -1 and 1 on ordinary pictures. Fitted weights depend on the order of the cues
and on every number here, so a change needs a new version in judge_file.py.
"""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from ...core.kernels import kernel, read_only
from ...core.types import Image
from .view import View

Floats = NDArray[np.float32]

# The measures of texture, each a mean of absolute values. SMD2 is the paper's name for the product of the two steps.
_TEXTURE_MEASURES = 4
_STEP_ACROSS, _STEP_DOWN, _SMD2, _LAPLACIAN = range(_TEXTURE_MEASURES)
# The first cues are those measures of the grey at full, half and quarter size, and of the two chromas at half size.
_TEXTURE_CUES = 5 * _TEXTURE_MEASURES
_HALF_GREY_TEXTURE = _TEXTURE_MEASURES
TILE_CUE_COUNT = 32
(
    _BRIGHTNESS,
    _BLUE_TO_GREEN,
    _RED_TO_GREEN,
    _BLUE_TO_WATER,
    _GREEN_TO_WATER,
    _RED_TO_WATER,
    _WATER_DISTANCE,
    _ROUGHNESS_TO_FRAME,
    _BLUE_EXCESS,
    _RED_EXCESS,
    _BELOW_CENTRE,
    _SQUARED_RADIUS,
) = range(_TEXTURE_CUES, TILE_CUE_COUNT)
# The cues up to the roughness are gain × log(value) - centre, where the centre is a typical result.
_GAINS = np.array([0.8] * _TEXTURE_CUES + [1, 2, 1, 2, 2, 2, 1, 0.4], np.float32)[:, None, None]
_CENTRES = np.array([0.5] * _TEXTURE_CUES + [5.5, 0, 0, 0, 0, 0, 4, 0], np.float32)[:, None, None]
# These are added to values before their logarithm or ratio is taken, so that noise near zero does not count.
_TEXTURE_FLOOR, _GRADIENT_FLOOR, _BRIGHTNESS_FLOOR = 0.3, 0.5, 12
_GREEN_RATIO_FLOOR, _WATER_RATIO_FLOOR, _WATER_DISTANCE_FLOOR = 16, 8, 4
# The differences from green, in grey values, that become a cue of one.
_BLUE_EXCESS_UNIT, _RED_EXCESS_UNIT = 40, 80
# About the mean over a frame of the squared distance from its centre, where its edges are at a distance of one.
_MEAN_SQUARED_RADIUS = 0.7


class Tiles(NamedTuple):
    """What is known of each tile of a view before it is judged."""

    cues: Floats
    """`TILE_CUE_COUNT` × rows × columns."""
    colors: Image
    """The mean BGR."""
    gradients: Floats
    """The mean step across plus the mean step down, in grey values, at half the view's size."""


def describe_tiles(view: View) -> Tiles:
    half_size = _halved(view.bgr)
    colors = _halved(_halved(half_size))
    half_grey, *half_chromas = cv2.split(cv2.cvtColor(half_size, cv2.COLOR_BGR2YCrCb))
    cues = np.empty((TILE_CUE_COUNT, *colors.shape[:2]), np.float32)
    sums = np.empty((_TEXTURE_MEASURES, view.grey.shape[1]), np.float32)
    for index, plane in enumerate((view.grey, half_grey, _halved(half_grey), *half_chromas)):
        _measure_texture(read_only(plane), sums, cues[index * _TEXTURE_MEASURES :])
    gradients = np.empty(colors.shape[:2], np.float32)
    _describe_color_and_place(colors, cues, gradients)
    logarithmic = cues[: len(_GAINS)]
    np.log(logarithmic, out=logarithmic)  # NumPy's logarithm is vectorised, and a kernel's is not
    logarithmic *= _GAINS
    logarithmic -= _CENTRES
    return Tiles(cues, colors, gradients)


def _halved(image: Image) -> Image:
    return cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


@kernel
def _measure_texture(plane: Image, sums: Floats, cues: Floats) -> None:
    """Fill the first of `cues` with each tile's mean of each measure of texture, plus the floor.

    `sums` is room for each column of pixels' sums over one row of tiles.
    """
    height, width = plane.shape
    _, rows, columns = cues.shape
    side = height // rows
    per_pixel = np.float32(1 / (side * side))
    for row in range(rows):
        for measure in range(_TEXTURE_MEASURES):
            for x in range(width):
                sums[measure, x] = 0
        for y in range(row * side, (row + 1) * side):
            above, here, below = plane[max(y - 1, 0)], plane[y], plane[min(y + 1, height - 1)]
            # The pixel is at x + 1: with no index that could be negative, the loop vectorises.
            for x in range(width - 2):
                centre = np.float32(here[x + 1])
                across, down = np.float32(here[x + 2]) - centre, np.float32(below[x + 1]) - centre
                laplacian = across + down + np.float32(here[x]) + np.float32(above[x + 1]) - centre - centre
                sums[_STEP_ACROSS, x + 1] += abs(across)
                sums[_STEP_DOWN, x + 1] += abs(down)
                sums[_SMD2, x + 1] += abs(across * down)
                sums[_LAPLACIAN, x + 1] += abs(laplacian)
        for measure in range(_TEXTURE_MEASURES):
            # The outermost columns lack a neighbour, and take the sums of the next ones.
            sums[measure, 0], sums[measure, width - 1] = sums[measure, 1], sums[measure, width - 2]
            for column in range(columns):
                cues[measure, row, column] = _TEXTURE_FLOOR
            for offset in range(side):
                for column in range(columns):
                    cues[measure, row, column] += per_pixel * sums[measure, np.uint32(column * side + offset)]


@kernel
def _describe_color_and_place(colors: Image, cues: Floats, gradients: Floats) -> None:
    """Fill `gradients`, and the cues that follow those of texture, with no logarithm taken yet."""
    _, rows, columns = cues.shape
    # Open water is the smoothest thing in view, so the mean colour, weighted by smoothness, estimates its colour.
    water_blue = water_green = water_red = smoothness = 0.0
    for row in range(rows):
        for column in range(columns):
            across = cues[_HALF_GREY_TEXTURE + _STEP_ACROSS, row, column] - _TEXTURE_FLOOR
            down = cues[_HALF_GREY_TEXTURE + _STEP_DOWN, row, column] - _TEXTURE_FLOOR
            gradients[row, column] = across + down
            gradient = across + down + _GRADIENT_FLOOR
            cues[_ROUGHNESS_TO_FRAME, row, column] = gradient * gradient
            weight = 1 / (gradient * gradient)
            smoothness += weight
            water_blue += weight * colors[row, column, 0]
            water_green += weight * colors[row, column, 1]
            water_red += weight * colors[row, column, 2]
    water_blue, water_green, water_red = water_blue / smoothness, water_green / smoothness, water_red / smoothness

    for row in range(rows):
        for column in range(columns):
            blue = np.float64(colors[row, column, 0])
            green = np.float64(colors[row, column, 1])
            red = np.float64(colors[row, column, 2])
            distance = abs(blue - water_blue) + abs(green - water_green) + abs(red - water_red)
            y, x = 2 * row / max(rows - 1, 1) - 1, 2 * column / max(columns - 1, 1) - 1
            cues[_BRIGHTNESS, row, column] = blue + green + red + _BRIGHTNESS_FLOOR
            cues[_BLUE_TO_GREEN, row, column] = (blue + _GREEN_RATIO_FLOOR) / (green + _GREEN_RATIO_FLOOR)
            cues[_RED_TO_GREEN, row, column] = (red + _GREEN_RATIO_FLOOR) / (green + _GREEN_RATIO_FLOOR)
            cues[_BLUE_TO_WATER, row, column] = (blue + _WATER_RATIO_FLOOR) / (water_blue + _WATER_RATIO_FLOOR)
            cues[_GREEN_TO_WATER, row, column] = (green + _WATER_RATIO_FLOOR) / (water_green + _WATER_RATIO_FLOOR)
            cues[_RED_TO_WATER, row, column] = (red + _WATER_RATIO_FLOOR) / (water_red + _WATER_RATIO_FLOOR)
            cues[_WATER_DISTANCE, row, column] = distance + _WATER_DISTANCE_FLOOR
            cues[_ROUGHNESS_TO_FRAME, row, column] *= smoothness / (rows * columns)
            cues[_BLUE_EXCESS, row, column] = (blue - green) / _BLUE_EXCESS_UNIT
            cues[_RED_EXCESS, row, column] = (red - green) / _RED_EXCESS_UNIT
            cues[_BELOW_CENTRE, row, column] = y
            cues[_SQUARED_RADIUS, row, column] = x * x + y * y - _MEAN_SQUARED_RADIUS
