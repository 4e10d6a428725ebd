"""Between the input's resolution and the working one, which is smaller by a whole factor.

A frame goes in and comes out shrunken; a working mask goes in and comes out at the frame's size. A block is the square
of input pixels that one working pixel stands for.
"""

import functools

import cv2
import numpy as np
from numpy.typing import NDArray

from ..core.kernels import in_bands, inlined, kernel
from ..core.types import Image

# The sum of a block's samples must fit 16 bits.
_LARGEST_FACTOR = _MOST_SAMPLES = 256
_LEAST_SAMPLED_FACTOR, _SAMPLED_ROWS = 8, 4
# Colours closer than about this (squared distance in levels) say little about which side a pixel is on.
_COLOR_NOISE = 150.0
# Both kernels spend about this many times less on a pixel than a model does.
_CHEAPER_THAN_A_MODEL = 8
# Colour may shift a pixel's interpolated label (0 to 1) by this much. Below ½, it never overrules a unanimous one.
_MOST_COLOR_SHIFT = 0.45
# The blocks in a 3×3 neighbourhood.
_NEIGHBOURHOOD = 9


def shrink_factor(height: int, width: int, working_size: int) -> int:
    """The factor that brings the longer side nearest to `working_size`."""
    return min(max(1, int(max(height, width) / working_size + 0.5)), _LARGEST_FACTOR) if working_size else 1


@functools.cache
def sampled_rows(factor: int) -> NDArray[np.int64]:
    """The rows of a block that count in its mean. Reading a large frame whole would take longer than segmenting it."""
    count = factor if factor < _LEAST_SAMPLED_FACTOR else min(_SAMPLED_ROWS, _MOST_SAMPLES // factor)
    return (2 * np.arange(count, dtype=np.int64) + 1) * factor // (2 * count)


def shrink(frame: Image, factor: int, threads: int) -> Image:
    """The mean of each block's `sampled_rows` in a read-only frame. Blocks that overhang repeat the last pixels."""
    if factor == 1:
        return frame
    height, width = frame.shape[:2]
    if factor == 2 and not (height % 2 or width % 2):  # the one case that OpenCV vectorises
        return cv2.resize(frame, (width // 2, height // 2), interpolation=cv2.INTER_AREA)
    small = np.empty((-(-height // factor), -(-width // factor), *frame.shape[2:]), np.uint8)
    sampled, rows = sampled_rows(factor), small.reshape(len(small), -1)
    work = len(small) * len(sampled) * width // _CHEAPER_THAN_A_MODEL
    in_bands(_shrink, len(small), work, threads, frame.reshape(height, -1), width, factor, sampled, rows)
    return small


def upsample(mask: Image, small: Image, frame: Image, factor: int, threads: int) -> Image:
    """Enlarge a working mask to the frame's size, moving its outline onto the frame's own edges.

    Each pixel of a block on the outline is placed on the line between the foreground and background
    colours nearby. Where those are alike, the bilinear enlargement decides.
    """
    if factor == 1:
        return mask
    height, width = frame.shape[:2]
    large = np.empty((height, width), np.uint8)
    pixels = frame.reshape(height, width, -1)
    in_bands(_upsample, len(mask), height * width // _CHEAPER_THAN_A_MODEL, threads, mask, small, pixels, factor, large)
    return large


@kernel
def _shrink(
    first: int, end: int, frame: Image, width: int, factor: int, sampled: NDArray[np.int64], small: Image
) -> None:
    """Fill rows `first` to `end` of `small`. Both arrays hold a row's channels side by side."""
    height, length = frame.shape
    channels = length // width
    stride, padded = factor * channels, small.shape[1] * factor
    columns, blocks = np.empty(padded + stride, np.uint16), np.empty(padded, np.uint16)
    totals, scale = np.empty(small.shape[1] + 2, np.uint16), np.float32(1 / (factor * len(sampled)))
    for y in range(first, end):
        # Whole rows are added at each offset, then the wanted sums picked: more additions, but they vectorise.
        for i in range(length):
            columns[i] = 0
        for offset in sampled:
            row = frame[min(y * factor + offset, height - 1)]
            for i in range(length):
                columns[i] += row[i]
        for i in range(length, padded):
            columns[i] = columns[i - channels]
        for i in range(padded):
            blocks[i] = columns[i]
        for offset in range(channels, stride, channels):
            shifted = columns[offset:]
            for i in range(padded):
                blocks[i] += shifted[i]
        out = small[y]
        if channels == 3:
            for x in range(len(out) // 3):
                for channel in range(3):
                    totals[np.uint64(3 * x + channel)] = blocks[np.uint64(stride * x + channel)]
        else:
            for x in range(len(out)):
                totals[x] = blocks[np.uint64(stride * x)]
        for i in range(len(out)):
            out[i] = np.int32(np.float32(np.int32(totals[i])) * scale + np.float32(0.5))


@inlined
def _side_colors(mask: Image, small: Image, y: int, x: int, colors: NDArray[np.float32]) -> None:
    """Fill `colors` with the mean BGR of the background and the foreground around a block on the outline."""
    # The count and the channel sums of the foreground samples, then the channel sums of all samples.
    n = b = g = r = all_b = all_g = all_r = 0
    for dy in (-2, 0, 2):
        v = np.uint64(min(max(y + dy, 0), mask.shape[0] - 1))
        for dx in (-2, 0, 2):
            u = np.uint64(min(max(x + dx, 0), mask.shape[1] - 1))
            inside = int(mask[v, u]) & 1
            blue, green, red = int(small[v, u, 0]), int(small[v, u, 1]), int(small[v, u, 2])
            n, b, g, r = n + inside, b + inside * blue, g + inside * green, r + inside * red
            all_b, all_g, all_r = all_b + blue, all_g + green, all_r + red
    if n == 0 or n == _NEIGHBOURHOOD:
        colors[:] = 0
    else:
        weight = np.float32(1) / np.float32(_NEIGHBOURHOOD - n)
        colors[0], colors[1], colors[2] = (all_b - b) * weight, (all_g - g) * weight, (all_r - r) * weight
        weight = np.float32(1) / np.float32(n)
        colors[3], colors[4], colors[5] = b * weight, g * weight, r * weight


@kernel
def _upsample(first: int, end: int, mask: Image, small: Image, frame: Image, factor: int, large: Image) -> None:
    """Fill the part of `large` that lies under rows `first` to `end` of `mask`."""
    rows, columns = mask.shape
    height, width, channels = frame.shape
    green, red = np.uint64(channels // 2), np.uint64(channels - 1)
    # Foreground counts for one row of blocks: in each column of three, and in each block's neighbourhood.
    column_counts = np.zeros(columns + 2, np.uint8)
    counts = np.zeros(-(-columns // 8) * 8, np.uint8)
    count_words = counts.view(np.uint64)
    colors, most_shift = np.empty(6, np.float32), np.float32(_MOST_COLOR_SHIFT)
    offsets = np.empty(factor, np.float32)
    for place in range(factor):  # an array expression would be slow to compile
        offsets[place] = (place + 0.5) / factor - 0.5
    for y in range(first, end):
        above, here, below = mask[max(y - 1, 0)], mask[y], mask[min(y + 1, rows - 1)]
        inner, following = column_counts[1:], column_counts[2:]
        for x in range(columns):
            inner[x] = (above[x] & 1) + (here[x] & 1) + (below[x] & 1)
        column_counts[0], column_counts[columns + 1] = column_counts[1], column_counts[columns]
        for x in range(columns):
            near = np.uint8(column_counts[x] + inner[x] + following[x])
            # One neighbour of the other label is too few to move the outline into this block.
            counts[x] = (
                (_NEIGHBOURHOOD if near == _NEIGHBOURHOOD - 1 else near) if here[x] else (0 if near == 1 else near)
            )
        top, bottom = y * factor, min((y + 1) * factor, height)
        large[top:bottom].reshape(-1)[:] = 0
        x = 0
        while x < columns:
            if x & 7 == 0 and count_words[x >> 3] == 0:  # eight blocks of plain background at once
                x += 8
                continue
            start = x
            x += 1
            if counts[start] == _NEIGHBOURHOOD:
                while x < columns and counts[x] == _NEIGHBOURHOOD:
                    x += 1
                for v in range(top, bottom):
                    large[v, start * factor : x * factor][:] = 255
            elif counts[start]:  # a block on the outline
                _side_colors(mask, small, y, start, colors)
                # The line from the background's colour to the foreground's, and the projection of its midpoint.
                db, dg, dr = colors[3] - colors[0], colors[4] - colors[1], colors[5] - colors[2]
                midpoint = (
                    db * (colors[3] + colors[0]) + dg * (colors[4] + colors[1]) + dr * (colors[5] + colors[2])
                ) / 2
                weight = np.float32(1) / (db * db + dg * dg + dr * dr + np.float32(_COLOR_NOISE))
                left, right = max(start - 1, 0), min(start + 1, columns - 1)
                for v in range(top, bottom):
                    dy = offsets[np.uint64(v - top)]
                    other, own = (above if dy < 0 else below), np.float32(1) - abs(dy)
                    centre = own * here[start] + abs(dy) * other[start]
                    to_left = own * here[left] + abs(dy) * other[left] - centre
                    to_right = own * here[right] + abs(dy) * other[right] - centre
                    for u in range(start * factor, min(x * factor, width)):
                        dx = offsets[np.uint64(u - start * factor)]
                        bilinear = (centre + abs(dx) * (to_left if dx < 0 else to_right)) * np.float32(1 / 255)
                        i, j = np.uint64(v), np.uint64(u)
                        projection = (
                            db * frame[i, j, 0] + dg * frame[i, j, green] + dr * frame[i, j, red] - midpoint
                        ) * weight
                        color_shift = min(max(projection, -most_shift), most_shift)
                        large[i, j] = 255 if bilinear + color_shift > 0.5 else 0
