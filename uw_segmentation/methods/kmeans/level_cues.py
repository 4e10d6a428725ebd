"""The input of the level network: a view and its tiles' log-odds go in, and a table of cues comes out.

The table has a row for each *group*: the pixels of one grey level within one uncertain tile. Its cues compare the
group with the water and the foreground nearby, and are scaled to lie roughly between -1 and 1. Fitted weights depend
on their order and on every number here, so a change needs a new version in judge_file.py.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from ...core.kernels import kernel
from ...core.types import Image
from .quantizer import GREY_VALUES, Levels
from .tile_cues import Floats, Tiles
from .view import TILE, View

Indices = NDArray[np.int32]

SURE_ODDS = 2.2
"""The log-odds of 90%. Judging the levels of a surer tile would hardly ever change a label."""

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
# Log-odds are summed as whole numbers of this step, since adding integers in memory is much faster.
_ODDS_STEP = 2.0**-16
# Where a tile keeps the weighted colour of each class. Each colour is followed by its weight.
_WATER, _FOREGROUND, _WEIGHT, _WEIGHTED_COUNT = 0, 4, 3, 8

# Tiles' log-odds are clipped to this, so that a level can still overrule them beside a very sure tile.
_MAX_ODDS = 4.0
# The log-odds that become a cue of one.
_ODDS_UNIT = 2
# The colours of the water and the foreground nearby are Gaussian means over this many tiles, and the log-odds a plain
# mean over fewer.
_COLOR_WINDOW, _COLOR_SIGMA, _ODDS_WINDOW = (5, 5), 1.2, (3, 3)
# The weight of a tile that is wholly of the other class, which gives a colour even where a class is absent.
_LEAST_WEIGHT = 1e-4
# Added to squared colour distances before dividing by them, so that noise does not decide between like colours.
_CONTRAST_FLOOR, _NEARNESS_FLOOR = 9.0, 50.0
_NEARNESS_GAIN = 3
# A difference of this many grey values becomes a cue of one, and none becomes more than two.
_DIFFERENCE_UNIT = 16


@dataclass(frozen=True)
class LevelGroups:
    """The groups of one view."""

    cues: Floats
    """Groups × `LEVEL_CUES`."""
    pixel_odds: Floats
    """The tiles' log-odds, interpolated to each pixel. The level network's output is a correction to these."""
    _tiles: Indices
    """The uncertain tiles, numbered row by row."""
    _groups: Indices
    """For each of those tiles, the row of `cues` of each level that it holds."""
    _levels: Image
    """For each of those tiles, the level of each pixel."""

    def add(self, values: Floats, plane: Floats) -> None:
        """Add each group's value to its pixels of a plane the size of the view."""
        _add(values, self._tiles, self._groups, self._levels, plane)


def level_groups(view: View, levels: Levels, described: Tiles, tile_odds: Floats, least_gradient: float) -> LevelGroups:
    """Describe each grey level in each tile whose log-odds lie within `SURE_ODDS` of zero, unless the tile is flat."""
    clipped = np.empty_like(tile_odds)
    weighted = np.empty((*tile_odds.shape, _WEIGHTED_COUNT), np.float32)
    tiles = np.empty(tile_odds.size, np.int32)
    tiles = tiles[
        : _weigh_tiles(tile_odds, described.colors, described.gradients, least_gradient, clipped, weighted, tiles)
    ]
    pixel_odds = cv2.resize(clipped, view.grey.shape[::-1])

    groups = np.empty((len(tiles), len(levels)), np.int32)
    pixel_levels = np.empty((len(tiles), TILE, TILE), np.uint8)
    sums = np.empty((len(tiles) * min(len(levels), TILE * TILE), _SUM_COUNT + 1), np.int32)
    running = np.zeros((GREY_VALUES, _SUM_COUNT + 1), np.int32)
    count = _sum_groups(view.bgr, view.grey, levels.of_grey, pixel_odds, tiles, running, groups, pixel_levels, sums)

    cues = np.empty((count, len(LEVEL_CUES)), np.float32)
    nearby_colors = cv2.GaussianBlur(weighted, _COLOR_WINDOW, _COLOR_SIGMA).reshape(-1, _WEIGHTED_COUNT)
    nearby_odds = cv2.blur(clipped, _ODDS_WINDOW)
    _describe_groups(sums, nearby_colors, clipped.ravel(), nearby_odds.ravel(), cues.ravel().view(_CUE_ROW))
    logarithmic = cues[:, : len(_LOGARITHMIC_CUES)]
    logarithmic[:] = np.log(logarithmic)  # NumPy's logarithm is vectorised, and a kernel's is not
    return LevelGroups(cues, pixel_odds, tiles, groups, pixel_levels)


@kernel
def _weigh_tiles(
    odds: Floats,
    colors: Image,
    gradients: Floats,
    least_gradient: float,
    clipped: Floats,
    weighted: Floats,
    uncertain: Indices,
) -> int:
    """Fill `clipped` with the log-odds, `weighted` with each class's colours, and list and count the uncertain tiles.

    A class's weight is the cube of its probability, which favours the tiles that are purely of it.
    """
    rows, columns = odds.shape
    count = 0
    for row in range(rows):
        for column in range(columns):
            uncertain[count] = row * columns + column
            count += abs(odds[row, column]) < SURE_ODDS and gradients[row, column] >= least_gradient
            clipped[row, column] = min(max(odds[row, column], -_MAX_ODDS), _MAX_ODDS)
            probability = 1 / (1 + math.exp(-clipped[row, column]))
            water, foreground = (1 - probability) ** 3 + _LEAST_WEIGHT, probability**3 + _LEAST_WEIGHT
            weighted[row, column, _WATER + _WEIGHT], weighted[row, column, _FOREGROUND + _WEIGHT] = water, foreground
            for channel in range(_CHANNELS):
                weighted[row, column, _WATER + channel] = water * colors[row, column, channel]
                weighted[row, column, _FOREGROUND + channel] = foreground * colors[row, column, channel]
    return count


@kernel
def _sum_groups(
    bgr: Image,
    grey: Image,
    level_of_grey: Image,
    pixel_odds: Floats,
    tiles: Indices,
    running: Indices,
    groups: Indices,
    pixel_levels: Image,
    sums: Indices,
) -> int:
    """Fill the last three arrays, and return the number of groups. A group's sums end with the number of its tile.

    `running` is zeros, and room for the sums of each level within one tile. Unsigned indices spare Numba its check
    for negative ones.
    """
    height, width = grey.shape
    count = 0
    for index in range(len(tiles)):
        top, left = tiles[index] // (width // TILE) * TILE, tiles[index] % (width // TILE) * TILE
        darkest, brightest = GREY_VALUES, 0
        for i in range(TILE):
            y, above, below = (
                np.uint64(top + i),
                np.uint64(max(top + i - 1, 0)),
                np.uint64(min(top + i + 1, height - 1)),
            )
            for j in range(TILE):
                x = np.uint64(left + j)
                before, after = np.uint64(max(left + j - 1, 0)), np.uint64(min(left + j + 1, width - 1))
                level = pixel_levels[index, i, j] = level_of_grey[grey[y, x]]
                darkest, brightest = min(darkest, level), max(brightest, level)
                across = abs(np.int64(grey[y, after]) - np.int64(grey[y, before]))
                down = abs(np.int64(grey[below, x]) - np.int64(grey[above, x]))
                for channel in range(_CHANNELS):
                    running[level, channel] += bgr[y, x, channel]
                running[level, _PIXELS] += 1
                running[level, _GRADIENT] += across + down
                running[level, _SMD2] += across * down
                running[level, _ODDS] += np.int32(pixel_odds[y, x] * np.float32(1 / _ODDS_STEP))
        for level in range(darkest, brightest + 1):
            if running[level, _PIXELS]:
                for term in range(_SUM_COUNT):
                    sums[count, term], running[level, term] = running[level, term], 0
                sums[count, _SUM_COUNT], groups[index, level] = tiles[index], count
                count += 1
    return count


@kernel
def _describe_groups(
    sums: Indices, nearby_colors: Floats, tile_odds: Floats, nearby_odds: Floats, cues: NDArray[np.void]
) -> None:
    """Fill `cues`, with no logarithm taken yet.

    Where a cue is (value + floor) / unit, the unit is a typical value, and the floor keeps noise from counting.
    """
    for group in range(len(cues)):
        cue, tile, pixels = cues[group], np.uint32(sums[group, _SUM_COUNT]), sums[group, _PIXELS]
        # The first three are squared distances.
        to_water = to_foreground = contrast = projection = brighter = redder = brightness = 0.0
        for channel in range(_CHANNELS):
            mean = sums[group, channel] / pixels
            water = nearby_colors[tile, _WATER + channel] / nearby_colors[tile, _WATER + _WEIGHT]
            foreground = nearby_colors[tile, _FOREGROUND + channel] / nearby_colors[tile, _FOREGROUND + _WEIGHT]
            offset, foreground_offset = mean - water, foreground - water
            to_water += offset * offset
            to_foreground += (mean - foreground) * (mean - foreground)
            contrast += foreground_offset * foreground_offset
            projection += offset * foreground_offset
            brighter += offset / _CHANNELS
            redder += offset * (channel - _GREEN)  # red less blue
            brightness += mean / _CHANNELS
        chroma_to_water = max(to_water - _CHANNELS * brighter * brighter, 0.0)
        # 0 at the water's colour and 1 at the foreground's, and at most that far again beyond either.
        position = min(max(projection / (contrast + _CONTRAST_FLOOR), -1.0), 2.0)
        nearness = (to_water - to_foreground) / (to_water + to_foreground + _NEARNESS_FLOOR)

        cue['water_distance'] = math.sqrt(to_water + 4) / 24
        cue['foreground_distance'] = math.sqrt(to_foreground + 4) / 24
        cue['contrast'] = math.sqrt(contrast + _CONTRAST_FLOOR) / 32
        cue['chroma_distance'] = math.sqrt(chroma_to_water + 2) / 10
        cue['pixel_count'] = pixels / 10
        cue['gradient'] = (sums[group, _GRADIENT] / pixels + 1) / 10
        cue['smd2'] = math.sqrt(sums[group, _SMD2] / pixels + 1) / 4
        cue['brightness'] = (brightness + 5) / 100
        cue['position'] = 2 * position - 1
        cue['brighter_than_water'] = 2 * brighter / (abs(brighter) + _DIFFERENCE_UNIT)
        cue['redder_than_water'] = 2 * redder / (abs(redder) + _DIFFERENCE_UNIT)
        cue['group_odds'] = sums[group, _ODDS] * _ODDS_STEP / pixels / _ODDS_UNIT
        cue['tile_odds'] = tile_odds[tile] / _ODDS_UNIT
        cue['neighbourhood_odds'] = nearby_odds[tile] / _ODDS_UNIT
        cue['group_less_tile_odds'] = cue['group_odds'] - cue['tile_odds']
        cue['nearer_to_foreground'] = _NEARNESS_GAIN * nearness


@kernel
def _add(values: Floats, tiles: Indices, groups: Indices, pixel_levels: Image, plane: Floats) -> None:
    columns = plane.shape[1] // TILE
    for index in range(len(tiles)):
        top, left = tiles[index] // columns * TILE, tiles[index] % columns * TILE
        for i in range(TILE):
            for j in range(TILE):
                group = np.uint32(groups[index, pixel_levels[index, i, j]])
                plane[np.uint64(top + i), np.uint64(left + j)] += values[group]
