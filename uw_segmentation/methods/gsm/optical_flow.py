"""Dense optical flow by Lucas and Kanade, from coarse to fine. Two planes go in; a flow at half their size comes out.

What a rock's parallax adds to the camera's flow is often a tenth of a pixel, beside open water. So this is built for
small motions and small things, and gives no motion where there is no texture. OpenCV's DIS invents some there.
"""

from typing import NamedTuple

import cv2
import numpy as np

from ...core.kernels import kernel
from .warping import Floats

_LEVELS = 3
LEAST_SIDE = 2 ** (_LEVELS + 1)
# Light changes what is smooth and leaves the detail, so each level is matched without what is coarser than this.
_DETAIL_SIDE = 9, 9
# A squared gradient, in grey levels. Where there is less, the coarser level's flow stands.
_LEAST_TEXTURE = 0.25
# Four pixels a block, summed over 3×3 blocks twice.
_WINDOW_WEIGHT = 4 * 9 * 9
# The window's sums: the gradient's three products, its two products with the motion, and the squared mismatch.
_XX, _XY, _YY, _XT, _YT, _SUMS = range(6)
_NO_FLOW = np.zeros((2, 1, 1), np.float32)


class DenseFlow(NamedTuple):
    offsets: Floats
    """From each pixel to its source in the earlier plane, along x and along y, in the given planes' pixels."""
    texture: Floats
    """From 0 where the flow is a guess to 1 where it is measured."""
    mismatch: Floats
    """By how many grey levels the two planes still differ."""


def dense_flow(now: Floats, before: Floats) -> DenseFlow:
    # As two channels of one picture, they need half as many calls.
    pyramid = [cv2.merge((now, before))]
    for _ in range(_LEVELS - 1):
        pyramid.append(cv2.pyrDown(pyramid[-1]))
    offsets = _NO_FLOW
    for level in reversed(pyramid):
        offsets, texture, mismatch = _refine(cv2.GaussianBlur(level, (3, 3), 0), cv2.blur(level, _DETAIL_SIDE), offsets)
    return DenseFlow(offsets, texture, mismatch)


@kernel
def _enlarged(coarse: Floats, rows: int, columns: int) -> Floats:
    """A flow at twice the size, bilinearly."""
    _, height, width = coarse.shape
    fine, between = np.empty((2, rows, columns), np.float32), np.empty(width, np.float32)
    for axis in range(2):
        for y in range(rows):
            near, far = min(y >> 1, height - 1), min(max((y >> 1) + 2 * (y & 1) - 1, 0), height - 1)
            for x in range(width):
                between[x] = np.float32(1.5) * coarse[axis, near, x] + np.float32(0.5) * coarse[axis, far, x]
            for x in range(columns):
                left, right = min(x >> 1, width - 1), min(max((x >> 1) + 2 * (x & 1) - 1, 0), width - 1)
                fine[axis, y, x] = np.float32(0.75) * between[left] + np.float32(0.25) * between[right]
    return fine


@kernel
def _refine(sharp: Floats, blurred: Floats, coarse: Floats) -> tuple[Floats, Floats, Floats]:
    """One step for each 2×2 block, over a window of the blocks around it, from the flow of the coarser level."""
    height, width, _ = sharp.shape
    rows, columns = height // 2, width // 2
    now, before = np.empty((height, width), np.float32), np.empty((1, height, width), np.float32)
    for y in range(height):
        sharp_row, blurred_row = sharp[y].reshape(-1), blurred[y].reshape(-1)
        for x in range(width):
            now[y, x] = sharp_row[2 * x] - blurred_row[2 * x]
            before[0, y, x] = sharp_row[2 * x + 1] - blurred_row[2 * x + 1]
    guess = _enlarged(coarse, rows, columns)
    sums, mismatch = np.zeros((_SUMS, rows + 4, columns + 4), np.float32), np.zeros((rows, columns), np.float32)
    moved, half = carry(before, guess, 2)[0], np.float32(0.5)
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
    sources, stride = np.empty(width, np.uint32), np.uint32(width)
    across, down = np.empty(width, np.float32), np.empty(width, np.float32)
    for y in range(height):
        row = min(y >> (block - 1), rows - 1)
        for x in range(width):
            column = np.uint32(min(x >> (block - 1), columns - 1))
            across[x], down[x] = offsets[0, row, column], offsets[1, row, column]
        # The places are worked out in a loop of their own, which vectorises.
        for x in range(width):
            u = min(max(np.float32(x) + scale * across[x], np.float32(0)), np.float32(width - 1.01))
            v = min(max(np.float32(y) + scale * down[x], np.float32(0)), np.float32(height - 1.01))
            i, j = np.int32(u), np.int32(v)
            sources[x], across[x], down[x] = j * np.int32(width) + i, u - np.float32(i), v - np.float32(j)
        for plane in range(count):
            flat, out = planes[plane].reshape(-1), moved[plane, y]
            for x in range(width):
                a, b = flat[sources[x]], flat[sources[x] + one]
                c, d = flat[sources[x] + stride], flat[sources[x] + stride + one]
                upper, lower = a + across[x] * (b - a), c + across[x] * (d - c)
                out[x] = upper + down[x] * (lower - upper)
    return moved
