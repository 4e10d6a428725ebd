"""The one scale at which the fitted judge works: a frame of any size goes in, and a whole number of tiles comes out."""

from dataclasses import dataclass

import cv2

from ...core.kernels import read_only
from ...core.types import Image
from ...imaging.resampling import shrink, shrink_factor

VIEW_SIZE = 320
"""The pixels along the longer side of a view."""
TILE = 8
"""The pixels along each side of a tile."""


@dataclass(frozen=True)
class View:
    """A frame at the judge's scale."""

    bgr: Image
    grey: Image

    @classmethod
    def of(cls, image: Image) -> 'View':
        bgr = read_only(resized(image, view_size(*image.shape[:2])))
        return cls(bgr, read_only(cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY)))


def view_size(height: int, width: int) -> tuple[int, int]:
    """The width and height in pixels, each a multiple of `TILE`, at which a frame is judged."""
    tiles_per_pixel = VIEW_SIZE / TILE / max(height, width)
    return TILE * max(1, round(width * tiles_per_pixel)), TILE * max(1, round(height * tiles_per_pixel))


def resized(image: Image, size: tuple[int, int]) -> Image:
    """The image at that width and height. The result may share its memory.

    It is the same on every processor. INTER_AREA and INTER_LINEAR round differently on Arm, and one grey value can move
    a valley of the histogram, and so the levels.
    """
    height, width = image.shape[:2]
    # A large image is averaged first, or fine texture would alias.
    image = shrink(read_only(image), shrink_factor(height, width, max(size)), threads=1)
    if image.shape[1::-1] == size:
        return image
    if image.shape[:2] == (1, 1):  # OpenCV 4.5 cannot resize a single pixel
        image = image.repeat(2, axis=1)
    return cv2.resize(image, size, interpolation=cv2.INTER_LINEAR_EXACT)
