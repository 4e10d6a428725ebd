"""The input of the level network: a view and its tiles' log-odds go in, and a table of cues comes out.

The table has a row for each *group*: the pixels of one grey level within one uncertain tile. Its cues compare the
group with the water and the foreground nearby, and are scaled to lie roughly between -1 and 1. Fitted weights depend
on their order and on every number here, so a change needs a new version in judge_file.py.
"""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ...core.kernels import inlined, kernel
from ...core.types import Image
from .quantizer import GREY_VALUES, Levels
from .tile_cues import Floats
from .view import TILE, View

Indices = NDArray[np.int32]

SURE_ODDS = 3.0
"""The log-odds beyond which a tile counts as all water or all foreground while a judge is fitted."""
NO_GROUP = -1

# The network gets the logarithms of these. Distances are between mean colours.
_LOGARITHMIC_CUES = (
    'water_distance',
    'foreground_distance',
    'contrast',  # the distance between the water and the foreground
    'chroma_distance',  # the distance from the water, leaving out brightness
    'pixel_count',
    'gradient',
    'smd2',
    'brightness',
)
LEVEL_CUES = (
    *_LOGARITHMIC_CUES,
    'position',  # along the line from the water's colour (-1) to the foreground's (1)
    'brighter_than_water',
    'redder_than_water',
    'group_odds',  # the tiles' log-odds, interpolated to the group's pixels
    'tile_odds',
    'neighbourhood_odds',  # the mean of 3×3 tiles
    'group_less_tile_odds',
    'nearer_to_foreground',
)
_CUE_ROW = np.dtype([(name, np.float32) for name in LEVEL_CUES])

# What is summed over a group's pixels. The colour channels come first, so that a channel is its own index.
_SUM_COUNT = 7
_BLUE, _GREEN, _RED, _PIXELS, _GRADIENT, _SMD2, _ODDS = range(_SUM_COUNT)
_CHANNELS = 3

# Tiles' log-odds are clipped to this, so that a level can still overrule them beside a very sure tile.
_MAX_ODDS = SURE_ODDS + 1
# The log-odds that become a cue of one.
_ODDS_UNIT = 2
# The colours of the water and the foreground nearby are Gaussian means over this many tiles.
_NEARBY_WINDOW, _NEARBY_SIGMA = (5, 5), 1.2
# The weight of a tile that is wholly of the other class, which gives a colour even where a class is absent.
_LEAST_WEIGHT = 1e-4
# Added to squared colour distances before dividing by them, so that noise does not decide between like colours.
_CONTRAST_FLOOR, _NEARNESS_FLOOR = 9.0, 50.0
_NEARNESS_GAIN = 3


@dataclass(frozen=True)
class LevelGroups:
    """The groups of one view."""

    cues: Floats
    """Groups × `LEVEL_CUES`."""
    group_of_pixel: Indices
    """Each pixel's row of `cues`, or `NO_GROUP` in a tile that is sure."""
    pixel_odds: Floats
    """The tiles' log-odds, interpolated to each pixel. The level network's output is a correction to these."""


def level_groups(view: View, levels: Levels, tile_colors: Floats, tile_odds: Floats, sure_odds: float) -> LevelGroups:
    """Describe each grey level in each tile whose log-odds lie within `sure_odds` of zero."""
    uncertain = np.abs(tile_odds) < sure_odds
    tile_odds = tile_odds.clip(-_MAX_ODDS, _MAX_ODDS)
    pixel_odds = cv2.resize(tile_odds, view.grey.shape[::-1])
    foreground_probability = 1 / (1 + np.exp(-tile_odds[..., None]))

    most_groups = np.count_nonzero(uncertain) * min(len(levels), TILE * TILE)
    cues = np.empty((most_groups, len(LEVEL_CUES)), np.float32)
    group_of_pixel = np.full(view.grey.shape, NO_GROUP, np.int32)
    group_count = _describe_groups(
        view.bgr,
        view.grey,
        levels.of_grey,
        pixel_odds,
        uncertain,
        _nearby_color(tile_colors, 1 - foreground_probability),
        _nearby_color(tile_colors, foreground_probability),
        tile_odds,
        cv2.blur(tile_odds, (3, 3)),
        cues.ravel().view(_CUE_ROW),
        group_of_pixel,
    )
    logarithmic = cues[:group_count, : len(_LOGARITHMIC_CUES)]
    logarithmic[:] = np.log(logarithmic)  # NumPy's logarithm is vectorised, and a kernel's is not
    return LevelGroups(cues[:group_count], group_of_pixel, pixel_odds)


def _nearby_color(tile_colors: Floats, probability: Floats) -> Floats:
    """A class's mean colour around each tile. Cubing its probability favours the tiles that are purely of it."""
    weight = probability * probability * probability + _LEAST_WEIGHT
    sums = cv2.GaussianBlur(np.dstack([tile_colors * weight, weight]), _NEARBY_WINDOW, _NEARBY_SIGMA)
    return sums[..., :_CHANNELS] / sums[..., _CHANNELS:]


@kernel
def _describe_groups(
    bgr: Image,
    grey: Image,
    level_of_grey: Image,
    pixel_odds: Floats,
    uncertain: NDArray[np.bool_],
    water_colors: Floats,
    foreground_colors: Floats,
    tile_odds: Floats,
    neighbourhood_odds: Floats,
    cues: NDArray[np.void],
    group_of_pixel: Indices,
) -> int:
    """Fill `cues`, with no logarithm taken yet, and `group_of_pixel`. Returns the number of groups."""
    height, width = grey.shape
    rows, columns = uncertain.shape
    side = height // rows
    group_of_level = np.full(GREY_VALUES, NO_GROUP, np.int32)
    sums = np.empty((side * side, _SUM_COUNT), np.float32)
    group_count = 0
    for row in range(rows):
        for column in range(columns):
            if not uncertain[row, column]:
                continue
            first_group = group_count
            for signed_y in range(row * side, (row + 1) * side):
                y, above, below = _with_neighbours(signed_y, height)
                for signed_x in range(column * side, (column + 1) * side):
                    x, left, right = _with_neighbours(signed_x, width)
                    level = level_of_grey[grey[y, x]]
                    if group_of_level[level] < first_group:  # the level's first pixel in this tile
                        group_of_level[level] = group_count
                        for term in range(_SUM_COUNT):
                            sums[group_count - first_group, term] = 0
                        group_count += 1
                    group_of_pixel[y, x] = group_of_level[level]
                    group_in_tile = np.uint32(group_of_level[level] - first_group)
                    across = np.float32(grey[y, right]) - np.float32(grey[y, left])
                    down = np.float32(grey[below, x]) - np.float32(grey[above, x])
                    for channel in range(_CHANNELS):
                        sums[group_in_tile, channel] += np.float32(bgr[y, x, channel])
                    sums[group_in_tile, _PIXELS] += np.float32(1)
                    sums[group_in_tile, _GRADIENT] += abs(across) + abs(down)
                    sums[group_in_tile, _SMD2] += abs(across * down)
                    sums[group_in_tile, _ODDS] += pixel_odds[y, x]
            water, foreground = water_colors[row, column], foreground_colors[row, column]
            for group in range(first_group, group_count):
                cue, totals = cues[group], sums[group - first_group]
                _describe_color(cue, totals, water, foreground)
                _describe_texture(cue, totals)
                cue['group_odds'] = totals[_ODDS] / totals[_PIXELS] / _ODDS_UNIT
                cue['tile_odds'] = tile_odds[row, column] / _ODDS_UNIT
                cue['neighbourhood_odds'] = neighbourhood_odds[row, column] / _ODDS_UNIT
                cue['group_less_tile_odds'] = cue['group_odds'] - cue['tile_odds']
    return group_count


@inlined
def _with_neighbours(index: int, length: int) -> tuple[np.uint64, np.uint64, np.uint64]:
    """An index, the one before and the one after. Being unsigned, they spare Numba its check for negative ones."""
    return np.uint64(index), np.uint64(max(index - 1, 0)), np.uint64(min(index + 1, length - 1))


@inlined
def _describe_color(cue: Any, totals: Floats, water: Floats, foreground: Floats) -> None:
    per_pixel = 1 / totals[_PIXELS]
    # The first three are squared distances.
    to_water = to_foreground = contrast = projection = brighter = redder = brightness = 0.0
    for channel in range(_CHANNELS):
        mean = totals[channel] * per_pixel
        offset, foreground_offset = mean - water[channel], foreground[channel] - water[channel]
        to_water += offset * offset
        to_foreground += (offset - foreground_offset) ** 2
        contrast += foreground_offset * foreground_offset
        projection += offset * foreground_offset
        brighter += offset / _CHANNELS
        redder += offset * (channel - _GREEN)  # red less blue
        brightness += mean / _CHANNELS
    chroma_to_water = max(to_water - _CHANNELS * brighter * brighter, 0)
    # 0 at the water's colour and 1 at the foreground's, and at most that far again beyond either.
    position = min(max(projection / (contrast + _CONTRAST_FLOOR), -1), 2)

    cue['water_distance'] = _root(to_water, floor=4, unit=24)
    cue['foreground_distance'] = _root(to_foreground, floor=4, unit=24)
    cue['contrast'] = _root(contrast, floor=_CONTRAST_FLOOR, unit=32)
    cue['chroma_distance'] = _root(chroma_to_water, floor=2, unit=10)
    cue['brightness'] = _scaled(brightness, floor=5, unit=100)
    cue['position'] = 2 * position - 1
    cue['brighter_than_water'] = _saturating(brighter, unit=16)
    cue['redder_than_water'] = _saturating(redder, unit=16)
    nearness = (to_water - to_foreground) / (to_water + to_foreground + _NEARNESS_FLOOR)
    cue['nearer_to_foreground'] = _NEARNESS_GAIN * nearness


@inlined
def _describe_texture(cue: Any, totals: Floats) -> None:
    pixels = totals[_PIXELS]
    cue['pixel_count'] = _scaled(pixels, floor=0, unit=10)
    cue['gradient'] = _scaled(totals[_GRADIENT] / pixels, floor=1, unit=10)
    cue['smd2'] = _root(totals[_SMD2] / pixels, floor=1, unit=4)


@inlined
def _scaled(value: float, floor: float, unit: float) -> float:
    """`unit` is a typical value, which becomes one. `floor` keeps the logarithm of noise near zero from counting."""
    return (value + floor) / unit


@inlined
def _root(square: float, floor: float, unit: float) -> float:
    """Like `_scaled`, for a squared value. `floor` is squared too."""
    return np.sqrt(square + floor) / unit


@inlined
def _saturating(value: float, unit: float) -> float:
    """`unit` becomes one, and no value becomes more than two."""
    return 2 * value / (abs(value) + unit)
