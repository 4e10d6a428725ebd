"""The (I, R̃, B̃) colour space: brightness, and the red and blue shares of it, each from 0 to 65535."""

import numpy as np
from numpy.typing import NDArray

from ...core.kernels import kernel
from ...core.types import Image

Planes = NDArray[np.uint16]

FULL = 65535
_CELLS_ACROSS = 13


def coarse_grid(height: int, width: int) -> tuple[int, int]:
    """The rows and columns of cells for what varies only slowly across a picture."""
    cell = max(height, width) / _CELLS_ACROSS
    return max(1, round(height / cell)), max(1, round(width / cell))


@kernel
def to_features(first: int, end: int, image: Image, haze: float, features: Planes) -> None:
    """Convert rows of a BGR image. `haze` levels are added to each channel, which steadies dark pixels' shares."""
    pixels = image[first:end].reshape(-1)
    brightness = features[0][first:end].reshape(-1)
    reds, blues = features[1][first:end].reshape(-1), features[2][first:end].reshape(-1)
    lift, half = np.float32(haze), np.float32(0.5)
    for i in range(len(brightness)):
        blue, green, red = np.float32(pixels[3 * i]), np.float32(pixels[3 * i + 1]), np.float32(pixels[3 * i + 2])
        total = blue + green + red
        share = np.float32(FULL) / (total + np.float32(3) * lift)
        brightness[i] = np.int32(total * np.float32(FULL / 765) + half)
        reds[i] = np.int32((red + lift) * share + half)
        blues[i] = np.int32((blue + lift) * share + half)


def to_bgr(features: Planes, haze: float) -> Image:
    """The inverse of `to_features`."""
    brightness, red_share, blue_share = features * np.float32(1 / FULL)
    total = brightness * 765
    blue, red = blue_share * (total + 3 * haze) - haze, red_share * (total + 3 * haze) - haze
    return np.dstack([blue, total - blue - red, red]).round().clip(0, 255).astype(np.uint8)
