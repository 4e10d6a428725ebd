"""Pictures for people to look at. An image and its mask go in; an overlay or a cut-out comes out."""

import cv2
import numpy as np

from ..core.types import Image

# Orange, which no water is, mixed in at 35%; and a yellow outline.
_TINT = np.array([[0.65, 0, 0, 0], [0, 0.65, 0, 35], [0, 0, 0.65, 89]], np.float32)
_OUTLINE = (0, 255, 255)
# The outline gets a pixel thicker for each this many along the longer side.
_SIDE_PER_OUTLINE_PIXEL = 900


def as_bgr(image: Image) -> Image:
    """The image itself if it is BGR, or a BGR copy of a grey one."""
    return image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)


def cut_out(image: Image, mask: Image) -> Image:
    """The image's foreground on black."""
    return cv2.copyTo(image, mask)


def overlay(image: Image, mask: Image) -> Image:
    """A BGR copy of the image with the foreground tinted and outlined."""
    picture = as_bgr(image).copy()
    x, y, width, height = cv2.boundingRect(mask)
    if width:
        box = np.s_[y : y + height, x : x + width]
        cv2.copyTo(cv2.transform(picture[box], _TINT), mask[box], picture[box])
        outlines, _ = cv2.findContours(mask[box], cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        cv2.polylines(picture[box], outlines, True, _OUTLINE, max(1, max(mask.shape) // _SIDE_PER_OUTLINE_PIXEL))
    return picture
