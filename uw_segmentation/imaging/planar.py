"""A video frame as its decoder leaves it. Its Y, U and V planes go in, and only the BGR that is needed comes out.

Converting a whole 1080p frame, and reading that again to shrink it, costs more than segmenting it. Here each pixel is
converted on its way into its block's sum, and at full size only where an outline runs. The arithmetic is that of
FFmpeg's converter on x86, so the results are those of the converted frame.
"""

import threading
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.kernels import in_bands, inlined, kernel, read_only
from ..core.types import Image
from .resampling import sampled_rows

# FFmpeg's fixed point: samples are shifted up 3 bits, gains have 13 bits of fraction, and 16 bits are dropped.
_SAMPLE_SHIFT, _GAIN_ONE, _PRODUCT_SHIFT = 3, 1 << 13, 16
_NEUTRAL, _LIMITED_BLACK = 128, 16
_LIMITED_LUMA_GAIN, _LIMITED_CHROMA_GAIN = 255 / 219, 255 / 224
# This kernel spends about this many times less on a pixel than a model does.
_CHEAPER_THAN_A_MODEL = 8
# The blocks in a 3×3 neighbourhood.
_NEIGHBOURHOOD = 9

_canvases = threading.local()


class Gains(NamedTuple):
    """A colour matrix and range, in fixed point."""

    black: np.int16
    luma: np.int16
    u_to_blue: np.int16
    u_to_green: np.int16
    v_to_green: np.int16
    v_to_red: np.int16

    @classmethod
    def of(cls, red_share: float, blue_share: float, full_range: bool) -> 'Gains':
        """The shares are those that the matrix gives red and blue in luma."""
        luma, chroma = (1.0, 1.0) if full_range else (_LIMITED_LUMA_GAIN, _LIMITED_CHROMA_GAIN)
        blue, red = 2 * (1 - blue_share) * chroma, 2 * (1 - red_share) * chroma
        green_share = 1 - red_share - blue_share
        gains = luma, blue, -blue * blue_share / green_share, -red * red_share / green_share, red
        return cls(np.int16(0 if full_range else _LIMITED_BLACK), *(np.int16(round(one * _GAIN_ONE)) for one in gains))


class PlanarFrame:
    """An 8-bit 4:2:0 frame with an even width and height. Each plane's rows may be padded, to an even length."""

    def __init__(self, y: Image, u: Image, v: Image, width: int, gains: Gains) -> None:
        self.shape = len(y), width, 3
        self._planes = read_only(y), read_only(u), read_only(v)
        self._gains = np.array(gains, np.int16)
        self._shrunk: dict[int, Image] = {}

    def shrunk(self, factor: int, threads: int) -> Image:
        """What `resampling.shrink` makes of the converted frame. It is worked out once for each factor."""
        if factor not in self._shrunk:
            self._shrunk[factor] = self._shrunk_anew(factor, threads)
        return self._shrunk[factor]

    def _shrunk_anew(self, factor: int, threads: int) -> Image:
        (height, width, _), (y, u, v) = self.shape, self._planes
        if factor == 1:
            return self.region(0, 0, width, height)
        small = np.empty((-(-height // factor), -(-width // factor), 3), np.uint8)
        sampled = sampled_rows(factor)
        work = len(small) * len(sampled) * width // _CHEAPER_THAN_A_MODEL
        in_bands(_shrink, len(small), work, threads, y.view('<u2'), u, v, width, self._gains, factor, sampled, small)
        return small

    def along_outline(self, mask: Image, factor: int) -> Image:
        """A full-size picture that is right only in the blocks on a working mask's outline, and until the next call."""
        if factor == 1:  # the mask has the full size already
            return np.empty(self.shape, np.uint8)
        if getattr(_canvases, 'shape', None) != self.shape:  # new memory for each frame would cost more than the work
            _canvases.shape, _canvases.picture = self.shape, np.zeros(self.shape, np.uint8)
        _convert_outline(*self._planes, self._gains, read_only(mask), factor, _canvases.picture)
        picture: Image = read_only(_canvases.picture)
        return picture

    def region(self, left: int, top: int, width: int, height: int) -> Image:
        """The BGR of a box that lies within the frame."""
        picture = np.empty((height, width, 3), np.uint8)
        _convert_region(*self._planes, self._gains, left, top, picture)
        return picture

    @property
    def luma(self) -> Image:
        """Its rows may be padded."""
        return self._planes[0]


# Every step is cast back to 16 bits, which lets the compiler work on many pixels at once.
@inlined
def _scaled(sample: int, origin: int, gain: int) -> np.int16:
    return np.int16(np.int32(np.int16((sample - origin) << _SAMPLE_SHIFT) * gain) >> _PRODUCT_SHIFT)


@inlined
def _level(luma: np.int16, chroma: np.int16) -> np.int16:
    return min(max(np.int16(luma + chroma), np.int16(0)), np.int16(255))


@inlined
def _chroma(u: int, v: int, gains: tuple[int, int, int, int]) -> tuple[np.int16, np.int16, np.int16]:
    """What a chroma sample adds to blue, green and red."""
    green = np.int16(_scaled(u, _NEUTRAL, gains[1]) + _scaled(v, _NEUTRAL, gains[2]))
    return _scaled(u, _NEUTRAL, gains[0]), green, _scaled(v, _NEUTRAL, gains[3])


@inlined
def _convert_row(y: Image, u: Image, v: Image, gains: NDArray[np.int16], row: int, left: int, out: Image) -> None:
    black, luma_gain, chroma_gains = gains[0], gains[1], (gains[2], gains[3], gains[4], gains[5])
    lumas, us, vs = y[row], u[row >> 1], v[row >> 1]
    for i in range(len(out)):
        x, half = np.uint64(left + i), np.uint64((left + i) >> 1)
        luma = _scaled(lumas[x], black, luma_gain)
        blue, green, red = _chroma(us[half], vs[half], chroma_gains)
        out[i, 0], out[i, 1], out[i, 2] = _level(luma, blue), _level(luma, green), _level(luma, red)


@kernel
def _convert_region(y: Image, u: Image, v: Image, gains: NDArray[np.int16], left: int, top: int, out: Image) -> None:
    for row in range(len(out)):
        _convert_row(y, u, v, gains, top + row, left, out[row])


@kernel
def _convert_outline(
    y: Image, u: Image, v: Image, gains: NDArray[np.int16], mask: Image, factor: int, canvas: Image
) -> None:
    """Convert each block whose 3×3 neighbourhood in `mask` holds both labels."""
    rows, columns = mask.shape
    sums = np.empty(columns + 2, np.uint8)
    inner, following = sums[1:], sums[2:]
    mixed = np.zeros(columns + 1, np.uint8)
    for block_row in range(rows):
        above, here, below = mask[max(block_row - 1, 0)], mask[block_row], mask[min(block_row + 1, rows - 1)]
        for x in range(columns):
            inner[x] = (above[x] & 1) + (here[x] & 1) + (below[x] & 1)
        sums[0], sums[columns + 1] = sums[1], sums[columns]
        for x in range(columns):
            near = np.uint8(sums[x] + inner[x] + following[x])
            mixed[x] = (near != 0) & (near != _NEIGHBOURHOOD)
        x = 0
        while x < columns:
            start = x
            while mixed[x]:
                x += 1
            if x > start:
                for row in range(block_row * factor, min((block_row + 1) * factor, len(canvas))):
                    _convert_row(y, u, v, gains, row, start * factor, canvas[row, start * factor : x * factor])
            x += 1


@kernel
def _shrink(
    first: int,
    end: int,
    y_pairs: NDArray[np.uint16],
    u: Image,
    v: Image,
    width: int,
    gains: NDArray[np.int16],
    factor: int,
    sampled: NDArray[np.int64],
    small: Image,
) -> None:
    """Fill rows `first` to `end` of `small`. The two pixels of a pair share a chroma sample, and are summed apart."""
    pairs, padded_pairs = width // 2, small.shape[1] * factor // 2 + 1
    # Only with a copy of the gains for each pair does the compiler keep their products to 16 bits.
    black, copies = gains[0], np.repeat(gains, pairs).reshape(-1, pairs)
    luma_gain, to_blue, u_to_green, v_to_green, to_red = copies[1], copies[2], copies[3], copies[4], copies[5]
    # The column sums of blue, green and red: for each pair's left pixel, then for its right one.
    sums = np.empty((6, padded_pairs), np.uint16)
    left_blue, left_green, left_red = sums[0], sums[1], sums[2]
    right_blue, right_green, right_red = sums[3], sums[4], sums[5]
    both, runs = np.zeros(padded_pairs + factor, np.int32), np.empty(padded_pairs, np.int32)
    scale, whole_pairs = np.float32(1 / (factor * len(sampled))), factor // 2
    for block_row in range(first, end):
        sums[:] = 0
        for offset in sampled:
            row = min(block_row * factor + offset, len(y_pairs) - 1)
            lumas, us, vs = y_pairs[row], u[row >> 1], v[row >> 1]
            for i in range(pairs):
                left, right = _scaled(lumas[i] & 255, black, luma_gain[i]), _scaled(lumas[i] >> 8, black, luma_gain[i])
                blue, green, red = _chroma(us[i], vs[i], (to_blue[i], u_to_green[i], v_to_green[i], to_red[i]))
                left_blue[i] += _level(left, blue)
                left_green[i] += _level(left, green)
                left_red[i] += _level(left, red)
                right_blue[i] += _level(right, blue)
                right_green[i] += _level(right, green)
                right_red[i] += _level(right, red)
        for channel in range(3):
            lefts, rights, out = sums[channel], sums[3 + channel], small[block_row]
            lefts[pairs:] = rights[pairs - 1]  # a block that overhangs repeats the last column
            rights[pairs:] = rights[pairs - 1]
            for i in range(padded_pairs):
                both[i] = lefts[i] + rights[i]
            runs[:] = 0
            for offset in range(whole_pairs):
                shifted = both[offset:]
                for i in range(padded_pairs):
                    runs[i] += shifted[i]
            for x in range(len(out)):
                column = x * factor
                total = runs[np.uint64((column + 1) >> 1)]
                if factor & 1:  # one pixel is left over, at the block's start or at its end
                    total += rights[np.uint64(column >> 1)] if x & 1 else lefts[np.uint64((column >> 1) + whole_pairs)]
                out[x, channel] = np.int32(np.float32(np.int32(total)) * scale + np.float32(0.5))
