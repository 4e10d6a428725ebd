"""A frame, its mask and a box go in, and how sharp the foreground in that box is comes out."""

import numpy as np

from ..core.kernels import kernel, read_only
from ..core.types import Image
from .planar import PlanarFrame

# So many rows of a box are looked at, which makes it cheap enough for every animal in every frame.
_MOST_ROWS = 24


def sharpness(pixels: Image | PlanarFrame, mask: Image, box: tuple[int, int, int, int]) -> float:
    """The mean square of the Laplacian of luma, or of green. Blur and motion lower it."""
    picture = pixels.luma if isinstance(pixels, PlanarFrame) else read_only(pixels)
    channels = picture.shape[2] if picture.ndim == 3 else 1
    return _sharpness(picture.reshape(len(picture), -1), channels, read_only(mask), *box)


@kernel
def _sharpness(picture: Image, channels: int, mask: Image, left: int, top: int, width: int, height: int) -> float:
    """`picture` holds a row's channels side by side."""
    first, end = max(left, 1), min(left + width, mask.shape[1] - 1)
    total = count = 0
    for y in range(max(top, 1), min(top + height, len(mask) - 1), 1 + height // _MOST_ROWS):
        above, here, below, inside = picture[y - 1], picture[y], picture[y + 1], mask[y]
        for x in range(first, end):
            if inside[np.uint64(x)]:
                at = np.uint64(x * channels + channels // 2)
                beside = np.int32(here[at - np.uint64(channels)]) + np.int32(here[at + np.uint64(channels)])
                laplacian = int(beside + np.int32(above[at]) + np.int32(below[at]) - 4 * np.int32(here[at]))
                total, count = total + laplacian * laplacian, count + 1
    return total / max(count, 1)
