"""Dense optical flow by Lucas and Kanade, from coarse to fine. Two planes go in; a flow at half their size comes out.

What a rock's parallax adds to the camera's flow is often a tenth of a pixel, beside open water. So this is built for
small motions and small things, and gives no motion where there is no texture. OpenCV's DIS invents some there.
"""

from typing import NamedTuple

import cv2
import numpy as np

from ...core.kernels import kernel
from .warping import Floats

_LEVELS = 4
LEAST_SIDE = 2 ** (_LEVELS + 1)
# Light changes what is smooth and leaves the detail, so each level is matched without what is coarser than this.
_DETAIL_SIDE = 9, 9
# A squared gradient, in grey levels. Where there is less, the coarser level's flow stands.
_LEAST_TEXTURE = 0.25
# Four pixels a block, summed over 3×3 blocks twice.
_WINDOW_WEIGHT = 4 * 9 * 9
# The window's sums: the gradient's three products, its two products with the motion, and the squared mismatch.
_XX, _XY, _YY, _XT, _YT, _SUMS = range(6)


class DenseFlow(NamedTuple):
    offsets: Floats
    """From each pixel to its source in the earlier plane, along x and along y, in the given planes' pixels."""
    texture: Floats
    """From 0 where the flow is a guess to 1 where it is measured."""
    mismatch: Floats
    """By how many grey levels the two planes still differ."""


def dense_flow(now: Floats, before: Floats) -> DenseFlow:
    pyramid = [(now, before)]
    for _ in range(_LEVELS - 1):
        pyramid.append((cv2.pyrDown(pyramid[-1][0]), cv2.pyrDown(pyramid[-1][1])))
    offsets = np.zeros((2, 1, 1), np.float32)
    for level in reversed(pyramid):
        now, before = (cv2.GaussianBlur(plane, (3, 3), 0) - cv2.blur(plane, _DETAIL_SIDE) for plane in level)
        guess = np.empty((2, *(side // 2 for side in now.shape)), np.float32)
        for axis in range(2):
            cv2.resize(2 * offsets[axis], guess.shape[:0:-1], guess[axis])
        offsets, texture, mismatch = _refine(now, before, guess)
    return DenseFlow(offsets, texture, mismatch)


@kernel
def _refine(now: Floats, before: Floats, guess: Floats) -> tuple[Floats, Floats, Floats]:
    """One step for each 2×2 block, over a window of the blocks around it."""
    height, width = now.shape
    _, rows, columns = guess.shape
    sums, mismatch = np.zeros((_SUMS, rows + 4, columns + 4), np.float32), np.zeros((rows, columns), np.float32)
    moved, half = carry(before.reshape(1, height, width), guess, 2)[0], np.float32(0.5)
    across, down, change = np.zeros(width, np.float32), np.empty(width, np.float32), np.empty(width, np.float32)
    for y in range(2 * rows):
        above, below, row, inner = max(y - 1, 0), min(y + 1, height - 1), y >> 1, across[1:]
        for x in range(width - 2):
            inner[x] = half * half * (now[y, x + 2] - now[y, x] + moved[y, x + 2] - moved[y, x])
        for x in range(width):
            down[x] = half * half * (now[below, x] - now[above, x] + moved[below, x] - moved[above, x])
            change[x] = now[y, x] - moved[y, x]
        for column in range(columns):
            a, b, c, d = across[2 * column], across[2 * column + 1], down[2 * column], down[2 * column + 1]
            e, f = change[2 * column], change[2 * column + 1]
            xx, xy, yy, u, v = a * a + b * b, a * c + b * d, c * c + d * d, guess[0, row, column], guess[1, row, column]
            sums[_XX, row + 2, column + 2] += xx
            sums[_XY, row + 2, column + 2] += xy
            sums[_YY, row + 2, column + 2] += yy
            sums[_XT, row + 2, column + 2] += a * e + b * f + xx * u + xy * v
            sums[_YT, row + 2, column + 2] += c * e + d * f + xy * u + yy * v
            mismatch[row, column] += half * half * (abs(e) + abs(f))
    for number in range(_SUMS):
        for _ in range(2):
            _box_sum(sums[number].reshape(-1), columns + 4)
    offsets, texture = np.empty_like(guess), np.empty_like(mismatch)
    prior = np.float32(_LEAST_TEXTURE * _WINDOW_WEIGHT)
    for row in range(rows):
        for column in range(columns):
            xx, xy, yy = sums[_XX, row, column] + prior, sums[_XY, row, column], sums[_YY, row, column] + prior
            xt = sums[_XT, row, column] + prior * guess[0, row, column]
            yt = sums[_YT, row, column] + prior * guess[1, row, column]
            inverse = np.float32(1) / (xx * yy - xy * xy)
            offsets[0, row, column], offsets[1, row, column] = (
                (yy * xt - xy * yt) * inverse,
                (xx * yt - xy * xt) * inverse,
            )
            texture[row, column] = np.float32(1) - prior * (xx + yy) * half * inverse
    return offsets, texture, mismatch


@kernel
def _box_sum(values: Floats, width: int) -> None:
    """In place, each for the 3×3 window whose top left corner it is."""
    middle, lower, columns = values[width:], values[2 * width :], np.empty(len(values) - 2 * width, np.float32)
    for i in range(len(columns)):
        columns[i] = values[i] + middle[i] + lower[i]
    for i in range(len(columns) - 2):
        values[i] = columns[i] + columns[i + 1] + columns[i + 2]


@kernel
def carry(planes: Floats, offsets: Floats, block: int) -> Floats:
    """Move planes along a flow. `block` of their pixels, 1 or 2, lie along the side of one pixel of the flow."""
    count, height, width = planes.shape
    _, rows, columns = offsets.shape
    moved, scale, one = np.empty_like(planes), np.float32(block / 2), np.uint32(1)
    for plane in range(count):
        for y in range(height):
            row = np.uint32(min(y >> (block - 1), rows - 1))
            for x in range(width):
                column = np.uint32(min(x >> (block - 1), columns - 1))
                u = min(max(np.float32(x) + scale * offsets[0, row, column], np.float32(0)), np.float32(width - 1.01))
                v = min(max(np.float32(y) + scale * offsets[1, row, column], np.float32(0)), np.float32(height - 1.01))
                i, j = np.uint32(u), np.uint32(v)
                a, b = planes[plane, j, i], planes[plane, j, i + one]
                c, d = planes[plane, j + one, i], planes[plane, j + one, i + one]
                upper, lower = a + (u - np.float32(i)) * (b - a), c + (u - np.float32(i)) * (d - c)
                moved[plane, y, x] = upper + (v - np.float32(j)) * (lower - upper)
    return moved
