"""A frame and its result go in, and a picture of bounded size with the foreground outlined comes out."""

import cv2

from ..core.types import Image
from ..imaging.drawing import overlay

# A shrunk pixel is foreground if a quarter of it was, so that a small animal stays visible.
_QUARTER = 63


def outlined(image: Image, mask: Image, longest_px: int) -> Image:
    small_mask = fitted(mask, longest_px)
    if small_mask is not mask:
        small_mask = cv2.threshold(small_mask, _QUARTER, 255, cv2.THRESH_BINARY)[1]
    return overlay(fitted(image, longest_px), small_mask)


def fitted(image: Image, longest_px: int) -> Image:
    """The image itself if it fits, and otherwise a shrunk copy."""
    if (scale := longest_px / max(image.shape[:2])) >= 1:
        return image
    return cv2.resize(image, [max(1, round(side * scale)) for side in image.shape[1::-1]], interpolation=cv2.INTER_AREA)
