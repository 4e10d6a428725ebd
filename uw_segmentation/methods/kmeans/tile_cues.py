"""The input of the tile network: a view goes in, and the texture, colour and position of each tile come out.

Each cue is scaled to lie roughly between -1 and 1 on ordinary pictures. Fitted weights depend on the order of the cues
and on every number here, so a change needs a new version in judge_file.py.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from ...core.kernels import kernel, read_only
from ...core.types import Image
from .view import View

Floats = NDArray[np.float32]

TILE_CUE_COUNT = 32

# The measures of texture, each a mean of absolute values. SMD2 is the paper's name for the product of the two steps.
_TEXTURE_MEASURES = 4
_STEP_ACROSS, _STEP_DOWN, _SMD2, _LAPLACIAN = range(_TEXTURE_MEASURES)
# Added to a tile's gradient, in grey values per pixel, so that a perfectly flat tile is not infinitely smooth.
_GRADIENT_FLOOR = 0.5
# The differences from green, in grey values, that become a cue of one.
_BLUE_EXCESS_UNIT, _RED_EXCESS_UNIT = 40, 80
# About the mean over a frame of the squared distance from its centre, where its edges are at a distance of one.
_MEAN_SQUARED_RADIUS = 0.7


def tile_cues(view: View) -> tuple[Floats, Floats]:
    """The cues, as `TILE_CUE_COUNT` × rows × columns, and the tiles' mean colours, as rows × columns × BGR."""
    half_size = _halved(view.bgr)
    colors = _halved(_halved(half_size)).astype(np.float32)
    rows, columns, _ = colors.shape
    half_grey, half_red_chroma, half_blue_chroma = cv2.split(cv2.cvtColor(half_size, cv2.COLOR_BGR2YCrCb))
    planes = (view.grey, half_grey, _halved(half_grey), half_red_chroma, half_blue_chroma)
    textures = np.empty((len(planes), _TEXTURE_MEASURES, rows, columns), np.float32)
    for plane, texture in zip(planes, textures, strict=True):
        _measure_texture(read_only(plane), texture)

    # Open water is the smoothest thing in view, so the mean colour, weighted by smoothness, estimates its colour.
    _, half_grey_texture, *_ = textures
    gradient = half_grey_texture[_STEP_ACROSS] + half_grey_texture[_STEP_DOWN] + _GRADIENT_FLOOR
    smoothness = 1 / (gradient * gradient)
    blue, green, red = color = colors.transpose(2, 0, 1).copy()
    water_color = (color * smoothness).sum(axis=(1, 2), keepdims=True) / smoothness.sum()
    y, x = np.linspace(-1, 1, rows)[:, None], np.linspace(-1, 1, columns)

    cues = {
        'texture': _log(textures, floor=0.3, gain=0.8, centre=0.5),
        'brightness': _log(blue + green + red, floor=12, centre=5.5),
        'blue against green': _log_ratio(blue, green, floor=16, gain=2),
        'red against green': _log_ratio(red, green, floor=16),
        'each channel against the water': _log_ratio(color, water_color, floor=8, gain=2),
        "distance from the water's colour": _log(np.abs(color - water_color).sum(axis=0), floor=4, centre=4),
        "roughness against the frame's": _log_ratio(smoothness.mean(), smoothness, gain=0.4),
        'excess of blue': (blue - green) / _BLUE_EXCESS_UNIT,
        'excess of red': (red - green) / _RED_EXCESS_UNIT,
        'distance below the centre': y.repeat(columns, axis=1),
        'squared distance from the centre': x * x + y * y - _MEAN_SQUARED_RADIUS,
    }
    return np.concatenate([cue.reshape(-1, rows, columns) for cue in cues.values()], dtype=np.float32), colors


def _halved(image: Image) -> Image:
    return cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def _log(values: Floats, *, floor: float, centre: float, gain: float = 1) -> Floats:
    """A scaled logarithm. `floor` keeps noise near zero from counting, and `centre` is a typical result, taken off."""
    return gain * np.log(values + floor) - centre


def _log_ratio(values: Floats, reference: Floats, *, floor: float = 0, gain: float = 1) -> Floats:
    """The scaled logarithm of a ratio. `floor` is added to both sides, to steady the ratios of dark colours."""
    return (gain * np.log((values + floor) / (reference + floor))).astype(np.float32, copy=False)


@kernel
def _measure_texture(plane: Image, means: Floats) -> None:
    """Fill `means`, which is measures × rows × columns, with each tile's mean of each measure of texture."""
    height, width = plane.shape
    _, rows, columns = means.shape
    side = height // rows
    # For each column of pixels, its sums over one row of tiles.
    sums = np.empty((_TEXTURE_MEASURES, width), np.float32)
    for row in range(rows):
        sums[:] = 0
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
                means[measure, row, column] = 0
            for offset in range(side):
                for column in range(columns):
                    means[measure, row, column] += sums[measure, np.uint32(column * side + offset)]
    means /= np.float32(side * side)
