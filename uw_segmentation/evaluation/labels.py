"""Turns a truth mask, however it was saved, into CDnet's labels.

A file or a decoded picture goes in. Out comes one uint8 label for each pixel: 255 is foreground, 0 and 50 (shadow) are
background, and 85 (outside the region of interest) and 170 (unknown) are not scored.
"""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ..core.types import Image
from ..media.images import BadFrame, decode_pixels, read_header, upright

_LABELS = np.array([0, 50, 85, 170, 255], np.uint8)
_NEAREST_LABEL = _LABELS[np.abs(np.arange(256)[:, None] - _LABELS).argmin(axis=1)]
_LOSSY_FORMATS = ('JPEG', 'MPO', 'WEBP')
# The most, in grey levels, that lossy compression is taken to add to a flat area.
_COMPRESSION_NOISE = 32
# A mask with only values below this numbers its objects or classes.
_MOST_OBJECT_NUMBERS = 32
_MID_GREY = 127
# The grey levels that are nearer to an unscored label than to shadow, and well short of white.
_UNSCORED_LEVELS = 68, 187


def read_labels(file: Path) -> Image:
    """The labels of a mask file, upright as its EXIF orientation says. Raises `ValueError` for an unusable one."""
    try:
        content = file.read_bytes()
        header = read_header(content)
        # Pillow tells the format and the palette, but misreads the pixels of some BMP and TIFF files.
        pixels = decode_pixels(content, header, cv2.IMREAD_UNCHANGED)
    except OSError as error:
        raise ValueError(f'The mask {file} cannot be read: {error.strerror}.') from error
    except BadFrame as error:
        raise ValueError(f'The mask {file} cannot be read. {error}') from error
    lossy = header.format in _LOSSY_FORMATS
    if pixels.dtype != np.uint8:
        labels = _binary(np.atleast_3d(pixels)[..., :3].max(axis=2) > 0)
    elif _is_paint_layer(pixels):
        labels = _binary(pixels[..., 3] > _MID_GREY)
    elif header.mode == 'P' and _is_colored(pixels, lossy) and _brightest_channel(pixels).all():
        # The palette does not show the background as black, so its first colour is taken for it.
        background_bgr = (header.getpalette() or [])[2::-1]
        labels = _binary((pixels[..., :3] != background_bgr).any(axis=2))
    else:
        labels = to_labels(pixels if pixels.ndim == 2 else pixels[..., :3], lossy)
    return upright(labels, header, content)


def to_labels(pixels: Image, lossy: bool) -> Image:
    """The labels of a grey or BGR picture. `lossy` says that compression may have added noise."""
    grey = _brightest_channel(pixels)
    if _is_colored(pixels, lossy):  # a colour for each class, on black
        return _binary(grey > (2 * _COMPRESSION_NOISE if lossy else 0))
    values = np.flatnonzero(cv2.calcHist([grey], [0], None, [256], [0, 256]))
    if np.isin(values, _LABELS).all():
        return grey
    if not lossy and (len(values) <= 2 or values[-1] < _MOST_OBJECT_NUMBERS):  # 0 and 1, or a number for each object
        return _binary(grey > 0)
    # Compression blurs an edge, but leaves fewer grey pixels than its length. An unscored rim leaves more.
    binary = _binary(grey > _MID_GREY)
    edge_pixels = cv2.countNonZero(binary - cv2.erode(binary, None))
    has_unscored = cv2.countNonZero(cv2.inRange(grey, *_UNSCORED_LEVELS)) > edge_pixels
    return cv2.LUT(grey, _NEAREST_LABEL) if has_unscored else binary


def _is_paint_layer(pixels: Image) -> bool:
    """Whether transparency is what marks the foreground: some pixels are opaque, and those are all black or all not."""
    if pixels.shape[2:] != (4,):
        return False
    opaque = pixels[..., 3] > _MID_GREY
    painted = _brightest_channel(pixels)[opaque]
    return bool(opaque.any() != opaque.all() and painted.any() == painted.all())


def _brightest_channel(pixels: Image) -> Image:
    return pixels if pixels.ndim == 2 else np.maximum.reduce(cv2.split(pixels)[:3])


def _is_colored(pixels: Image, lossy: bool) -> bool:
    if pixels.ndim == 2:
        return False
    spread = _brightest_channel(pixels) - np.minimum.reduce(cv2.split(pixels)[:3])
    return bool(spread.max() > (_COMPRESSION_NOISE if lossy else 0))


def _binary(region: NDArray[Any]) -> Image:
    return region.astype(np.uint8) * np.uint8(255)
