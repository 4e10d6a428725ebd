"""Detects cuts. Each frame of a stream goes in; whether it shows another scene than the last comes out."""

import numpy as np
from numpy.typing import NDArray

from ..core.kernels import kernel
from ..core.types import Image

# The frame is a grid with this many blocks along each side, and a block's mean comes from this many pixels along each.
_BLOCKS, _SAMPLES = 8, 4
# A block has changed when the mean of some channel has moved by more levels than this.
_CHANGED_LEVELS = 8.0
# Two frames have the same pattern when the steps in brightness between their blocks correlate better than this.
_SAME_PATTERN_CORRELATION = 0.7


class CutDetector:
    """A cut changes most of the frame, and its pattern too: a lamp or a passing fish does only one of these."""

    def __init__(self) -> None:
        self._blocks = np.zeros((_BLOCKS, _BLOCKS, 3), np.float32)

    def is_cut(self, image: Image) -> bool:
        """Whether a BGR image shows another scene than the one before it."""
        return _compare_and_remember(image, self._blocks)


@kernel
def _compare_and_remember(image: Image, blocks: NDArray[np.float32]) -> bool:
    """Whether `image` is a cut from the frame whose mean colours `blocks` holds. They become those of `image`."""
    height, width, _ = image.shape
    across = _BLOCKS * _SAMPLES
    changed = 0
    covariance = old_energy = new_energy = old_left = new_left = 0.0
    for row in range(_BLOCKS):
        for column in range(_BLOCKS):
            blue = green = red = 0
            for i in range(row * _SAMPLES, (row + 1) * _SAMPLES):
                for j in range(column * _SAMPLES, (column + 1) * _SAMPLES):
                    y, x = (
                        np.uint32((2 * i + 1) * height // (2 * across)),
                        np.uint32((2 * j + 1) * width // (2 * across)),
                    )
                    blue, green, red = blue + image[y, x, 0], green + image[y, x, 1], red + image[y, x, 2]
            old = new = change = 0.0
            for channel, total in enumerate((blue, green, red)):
                mean = total / _SAMPLES**2
                change = max(change, abs(mean - blocks[row, column, channel]))
                old, new = old + blocks[row, column, channel], new + mean
                blocks[row, column, channel] = mean
            changed += change > _CHANGED_LEVELS
            # The pattern is the steps along each row: nearly every scene is brighter at the top.
            if column:
                covariance += (old - old_left) * (new - new_left)
                old_energy += (old - old_left) ** 2
                new_energy += (new - new_left) ** 2
            old_left, new_left = old, new
    return changed > _BLOCKS**2 / 2 and covariance <= _SAME_PATTERN_CORRELATION * np.sqrt(old_energy * new_energy)
