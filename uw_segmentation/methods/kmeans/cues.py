"""What the fitted judge is told about each tile, and about each grey level within a tile.

Fitted weights depend on every number here: a change needs a new version in judge_file.py.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from ...core.kernels import kernel, read_only
from ...core.types import Image
from .network import LEVEL_CUES, TILE_CUES, Floats
from .quantizer import Levels

VIEW_SIZE, TILE = 320, 8

Indices = NDArray[np.int32]


def view_size(height: int, width: int) -> tuple[int, int]:
    """The width and height, in whole tiles, at which a frame is judged."""
    tiles_per_pixel = VIEW_SIZE / TILE / max(height, width)
    return TILE * max(1, round(width * tiles_per_pixel)), TILE * max(1, round(height * tiles_per_pixel))


@dataclass(frozen=True)
class View:
    """A frame at the one scale that the judge knows."""

    bgr: Image
    grey: Image

    @classmethod
    def of(cls, image: Image) -> 'View':
        bgr = read_only(resized(image, view_size(*image.shape[:2])))
        return cls(bgr, read_only(cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY)))


def resized(image: Image, size: tuple[int, int]) -> Image:
    if image.shape[1::-1] == size:
        return image
    if image.shape[:2] == (1, 1):  # which OpenCV 4.5 cannot resize
        image = image.repeat(2, axis=1)
    aliases = image.shape[1] > 1.5 * size[0]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if aliases else cv2.INTER_LINEAR)


def _half(image: Image) -> Image:
    return cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def tile_cues(view: View) -> tuple[Floats, Floats]:
    """Rows × columns × `TILE_CUES` numbers of about unit size, and each tile's mean colour."""
    half = _half(view.bgr)
    quarter = _half(half)
    colors = _half(quarter).astype(np.float32)
    rows, columns, _ = colors.shape
    half_grey, half_red, half_blue = cv2.split(cv2.cvtColor(half, cv2.COLOR_BGR2YCrCb))
    planes = (view.grey, half_grey, _half(half_grey), half_red, half_blue)
    textures = np.empty((len(planes), 4, rows, columns), np.float32)
    for plane, texture in zip(planes, textures, strict=True):
        _texture(read_only(plane), texture)

    blue, green, red = color = colors.transpose(2, 0, 1).copy()
    gradient = textures[1, 0] + textures[1, 1] + 0.5
    smoothness = 1 / (gradient * gradient)
    water = (color * smoothness).sum(axis=(1, 2), keepdims=True) / smoothness.sum()
    from_water = np.log((color + 8) / (water + 8))
    y, x = np.linspace(-1, 1, rows)[:, None], np.linspace(-1, 1, columns)

    cues = np.empty((TILE_CUES, rows, columns), np.float32)
    cues[:20] = 0.8 * np.log(textures.reshape(20, rows, columns) + 0.3) - 0.5
    cues[20] = np.log(blue + green + red + 12) - 5.5
    cues[21], cues[22] = 2 * np.log((blue + 16) / (green + 16)), np.log((red + 16) / (green + 16))
    cues[23:26] = 2 * from_water
    cues[26] = np.log(np.abs(color - water).sum(axis=0) + 4) - 4
    cues[27] = 0.4 * np.log(smoothness.mean() / smoothness)
    cues[28], cues[29] = (blue - green) / 40, (red - green) / 80
    cues[30], cues[31] = y, x * x + y * y - 0.7
    return cues.transpose(1, 2, 0).copy(), colors


@kernel
def _texture(plane: Image, means: Floats) -> None:
    """Each tile's mean step across and down, their product (the paper's SMD2), and curvature."""
    height, width = plane.shape
    _, rows, columns = means.shape
    side = height // rows
    sums = np.empty((4, width), np.float32)
    for row in range(rows):
        sums[:] = 0
        for y in range(row * side, (row + 1) * side):
            above, here, below = plane[max(y - 1, 0)], plane[y], plane[min(y + 1, height - 1)]
            for x in range(width - 2):
                centre = np.float32(here[x + 1])
                across, down = np.float32(here[x + 2]) - centre, np.float32(below[x + 1]) - centre
                sums[0, x + 1] += abs(across)
                sums[1, x + 1] += abs(down)
                sums[2, x + 1] += abs(across * down)
                sums[3, x + 1] += abs(across + down + np.float32(here[x]) + np.float32(above[x + 1]) - centre - centre)
        for cue in range(4):
            sums[cue, 0], sums[cue, width - 1] = sums[cue, 1], sums[cue, width - 2]
            for column in range(columns):
                means[cue, row, column] = 0
            for offset in range(side):
                for column in range(columns):
                    means[cue, row, column] += sums[cue, np.uint32(column * side + offset)]
    means /= np.float32(side * side)


def level_cues(
    view: View, levels: Levels, colors: Floats, tile_odds: Floats, pixel_odds: Floats, doubtful: NDArray[np.bool_]
) -> tuple[Floats, Indices]:
    """`LEVEL_CUES` numbers for each level in each doubtful tile, and each pixel's row of them (or -1)."""
    found = 1 / (1 + np.exp(-tile_odds[..., None]))
    # Each side's colour nearby, from the tiles that are most purely of that side.
    sides = []
    for share in (1 - found, found):
        purity = share * share * share + 1e-4
        nearby = cv2.GaussianBlur(np.dstack([colors * purity, purity]), (5, 5), 1.2)
        sides.append(nearby[..., :3] / nearby[..., 3:])
    around = np.dstack([*sides, tile_odds, cv2.blur(tile_odds, (3, 3))])

    cues = np.empty((np.count_nonzero(doubtful) * min(len(levels), TILE * TILE), LEVEL_CUES), np.float32)
    row_of_pixel = np.full(view.grey.shape, -1, np.int32)
    count = _describe_levels(view.bgr, view.grey, levels.of_grey, pixel_odds, doubtful, around, cues, row_of_pixel)
    cues = cues[:count]
    cues[:, :8] = np.log(cues[:, :8])
    return cues, row_of_pixel


@kernel
def _describe_levels(
    bgr: Image,
    grey: Image,
    level_of_grey: Image,
    pixel_odds: Floats,
    doubtful: NDArray[np.bool_],
    around: Floats,
    cues: Floats,
    row_of_pixel: Indices,
) -> int:
    """Fill `cues`, the first eight of them before their logarithm, and return the number of rows."""
    height, width = grey.shape
    row_of_level = np.full(256, -1, np.int32)
    sums = np.empty((TILE * TILE, 7), np.float32)
    count = 0
    for row in range(doubtful.shape[0]):
        for column in range(doubtful.shape[1]):
            if not doubtful[row, column]:
                continue
            first = count
            for line in range(row * TILE, (row + 1) * TILE):
                # Unsigned indices spare Numba the check for negative ones.
                y, up, under = np.uint64(line), np.uint64(max(line - 1, 0)), np.uint64(min(line + 1, height - 1))
                for place in range(column * TILE, (column + 1) * TILE):
                    x, left, right = (
                        np.uint64(place),
                        np.uint64(max(place - 1, 0)),
                        np.uint64(min(place + 1, width - 1)),
                    )
                    level = level_of_grey[grey[y, x]]
                    if row_of_level[level] < first:
                        row_of_level[level] = count
                        for term in range(7):
                            sums[count - first, term] = 0
                        count += 1
                    row_of_pixel[y, x] = row_of_level[level]
                    at = np.uint32(row_of_level[level] - first)
                    across = np.float32(grey[y, right]) - np.float32(grey[y, left])
                    down = np.float32(grey[under, x]) - np.float32(grey[up, x])
                    for channel in range(3):
                        sums[at, channel] += np.float32(bgr[y, x, channel])
                    sums[at, 3] += np.float32(1)
                    sums[at, 4] += abs(across) + abs(down)
                    sums[at, 5] += abs(across * down)
                    sums[at, 6] += pixel_odds[y, x]
            near = around[row, column]
            for index in range(first, count):
                total, cue = sums[index - first], cues[index]
                share = 1 / total[3]
                to_water = to_object = along = tint = brighter = 0.0
                contrast = 9.0
                for channel in range(3):
                    step, full_step = total[channel] * share - near[channel], near[3 + channel] - near[channel]
                    to_water += step * step
                    to_object += (step - full_step) ** 2
                    along += step * full_step
                    contrast += full_step * full_step
                    brighter += step / 3
                    tint += step * (channel - 1)
                along /= contrast
                cue[0] = np.sqrt(to_water + 4) / 24
                cue[1] = np.sqrt(to_object + 4) / 24
                cue[2] = np.sqrt(contrast) / 32
                cue[3] = np.sqrt(max(to_water - 3 * brighter * brighter, 0) + 2) / 10
                cue[4] = total[3] / 10
                cue[5] = (total[4] * share + 1) / 10
                cue[6] = np.sqrt(total[5] * share + 1) / 4
                cue[7] = (total[0] + total[1] + total[2]) * share / 300 + 0.05
                cue[8] = 2 * min(max(along, -1), 2) - 1
                cue[9] = brighter / (abs(brighter) + 16) * 2
                cue[10] = tint / (abs(tint) + 16) * 2
                cue[11] = total[6] * share / 2
                cue[12] = near[6] / 2
                cue[13] = near[7] / 2
                cue[14] = cue[11] - cue[12]
                cue[15] = 3 * (to_water - to_object) / (to_water + to_object + 50)
    return count
