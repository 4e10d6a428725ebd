"""Parts of frames for people to look at. A frame's pixels and a box go in; a BGR picture or its JPEG comes out."""

import math

import cv2

from ..core.types import Image
from ..imaging.drawing import as_bgr
from ..imaging.planar import PlanarFrame

Box = tuple[int, int, int, int]

# Fins and tails often lie outside a mask, so a view reaches beyond the box by this share of its longer side.
_MARGIN_SHARE, _LEAST_MARGIN_PX = 0.15, 8


def with_margin(box: Box, frame_shape: tuple[int, ...]) -> Box:
    left, top, width, height = box
    margin = max(_LEAST_MARGIN_PX, round(_MARGIN_SHARE * max(width, height)))
    right, bottom = min(frame_shape[1], left + width + margin), min(frame_shape[0], top + height + margin)
    left, top = max(0, left - margin), max(0, top - margin)
    return left, top, right - left, bottom - top


def small_view(pixels: Image | PlanarFrame, box: Box, longest_px: int, pixel_aspect: float) -> Image:
    """A new picture with square pixels, since a JPEG cannot state a pixel shape that browsers obey."""
    left, top, width, height = box
    if not isinstance(pixels, PlanarFrame):
        part = as_bgr(pixels[top : top + height, left : left + width])
    elif (factor := max(width, height) // longest_px) > 1:  # shrinking all is quicker than converting much
        rows, columns = (slice(at // factor, -(-(at + size) // factor)) for at, size in ((top, height), (left, width)))
        part = pixels.shrunk(factor, 1)[rows, columns]
    else:
        part = pixels.region(*box)
    shown = min(width, width * pixel_aspect), min(height, height / pixel_aspect)
    scale = min(1, longest_px / max(shown))
    return cv2.resize(part, [max(1, round(side * scale)) for side in shown], interpolation=cv2.INTER_AREA)


def full_view(image: Image, box: Box, pixel_aspect: float) -> Image:
    """Where pixels are not square, one side is stretched, so that no detail is lost."""
    left, top, width, height = box
    size = max(width, math.ceil(width * pixel_aspect)), max(height, math.ceil(height / pixel_aspect))
    return cv2.resize(image[top : top + height, left : left + width], size, interpolation=cv2.INTER_CUBIC)


def fitted(image: Image, longest_px: int) -> Image:
    """The image itself if it fits, and otherwise a shrunk copy."""
    if (scale := longest_px / max(image.shape[:2])) >= 1:
        return image
    return cv2.resize(image, [max(1, round(side * scale)) for side in image.shape[1::-1]], interpolation=cv2.INTER_AREA)


def jpeg(image: Image, quality: int) -> bytes:
    return cv2.imencode('.jpg', image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
