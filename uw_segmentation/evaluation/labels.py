"""Turns truth, however it was saved, into CDnet's labels."""

import io
from pathlib import Path

import cv2
import numpy as np
import PIL.Image

from ..core.types import Image

_LABELS = np.array([0, 50, 85, 170, 255], np.uint8)
_NEAREST_LABEL = _LABELS[np.abs(np.arange(256)[:, None] - _LABELS).argmin(axis=1)]
_NOISE = 32


def read_labels(file: Path) -> Image:
    try:
        content = file.read_bytes()
        picture = PIL.Image.open(io.BytesIO(content))
    except (OSError, PIL.Image.DecompressionBombError) as error:
        raise ValueError(f'The mask {file} cannot be read as an image.') from error
    # Pillow tells the format and a palette's indices, but misreads the pixels of some BMP files.
    lossy = picture.format in ('JPEG', 'WEBP')
    pixels = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise ValueError(f'The mask {file} is truncated or damaged.')
    if pixels.dtype != np.uint8:
        return _binary(np.atleast_3d(pixels)[..., :3].max(axis=2) > 0)
    if pixels.shape[2:] == (4,):
        pixels, opaque = pixels[..., :3].copy(), pixels[..., 3] > 127
        painted = _brightest(pixels)[opaque]
        if opaque.any() != opaque.all() and painted.any() == painted.all():  # a layer from a paint program
            return _binary(opaque)
    if picture.mode == 'P' and _is_colored(pixels, lossy) and _brightest(pixels).all():
        return _binary(np.asarray(picture) > 0)  # a palette that does not show the background as black
    return to_labels(pixels, lossy)


def to_labels(pixels: Image, lossy: bool) -> Image:
    """`lossy` says that compression may have added noise."""
    grey = _brightest(pixels)
    if _is_colored(pixels, lossy):  # a colour for each class, on black
        return _binary(grey > (2 * _NOISE if lossy else 0))
    values = np.flatnonzero(cv2.calcHist([grey], [0], None, [256], [0, 256]))
    if np.isin(values, _LABELS).all():
        return grey
    if not lossy and (len(values) <= 2 or values[-1] < _NOISE):  # 0 and 1, or a number for each object
        return _binary(grey > 0)
    # Ringing leaves few pixels midway between black and white, and an unscored rim leaves many.
    binary = _binary(grey > 127)
    outline = cv2.countNonZero(binary - cv2.erode(binary, None))
    return cv2.LUT(grey, _NEAREST_LABEL) if cv2.countNonZero(cv2.inRange(grey, 68, 187)) > outline else binary


def _brightest(pixels: Image) -> Image:
    return pixels if pixels.ndim == 2 else np.maximum.reduce(cv2.split(pixels))


def _is_colored(pixels: Image, lossy: bool) -> bool:
    if pixels.ndim == 2:
        return False
    spread = _brightest(pixels) - np.minimum.reduce(cv2.split(pixels))
    return bool(spread.max() > (_NOISE if lossy else 0))


def _binary(region: 'np.typing.NDArray[np.bool_]') -> Image:
    return region.astype(np.uint8) * np.uint8(255)
