"""A model's input. A BGR picture goes in; the tensor that the model takes comes out."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ...core.parameters import list_items
from ...core.types import Image
from .levels import levelled_bytes
from .settings import NetworkSettings

# Encoders halve a picture up to five times.
_SIZE_STEP = 32
_TYPES = {'tensor(float)': np.float32, 'tensor(float16)': np.float16, 'tensor(double)': np.float64}
_BYTES = 'tensor(uint8)'
_CHANNEL_COUNTS = (1, 3)


def free_size(height: int, width: int, longer_side: int) -> tuple[int, int]:
    """The width and height at which a model that takes any size is shown a picture."""
    steps_per_pixel = longer_side / _SIZE_STEP / max(height, width)
    columns, rows = (_SIZE_STEP * max(1, int(side * steps_per_pixel + 0.5)) for side in (width, height))
    return columns, rows


def resized(picture: Image, size: tuple[int, int]) -> Image:
    if picture.shape[1::-1] == size:
        return picture
    if picture.shape[:2] == (1, 1):  # OpenCV 4.5 cannot resize a single pixel
        return np.tile(picture, (size[1], size[0], 1))
    is_far = picture.shape[0] > 1.5 * size[1] or picture.shape[1] > 1.5 * size[0]
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA if is_far else cv2.INTER_LINEAR)


def spelled(shape: Any) -> str:
    """A shape, with ? for each length that is free."""
    return '×'.join(str(length) if isinstance(length, int) else '?' for length in shape) or 'a single number'


class Feed:
    """The input of the package's own models."""

    channels_last = True
    height: int | None = None
    width: int | None = None
    """A side is None if the model takes any length."""

    def size(self, height: int, width: int, longer_side: int) -> tuple[int, int]:
        """The width and height at which the model is shown a picture."""
        if self.height or self.width:
            longer_side = round(
                max(height, width) * (self.height / height if self.height else (self.width or 0) / width)
            )
        free_width, free_height = free_size(height, width, longer_side)
        return self.width or free_width, self.height or free_height

    def tensor(self, picture: Image) -> NDArray[Any]:
        return levelled_bytes(picture)[None]


class UsersFeed(Feed):
    """The input of any other model, as its declaration and the parameters describe it."""

    def __init__(self, declaration: Any, settings: NetworkSettings) -> None:
        shape = [length if isinstance(length, int) and length > 0 else None for length in declaration.shape]
        self._has_batch = len(shape) == 4
        if self._has_batch and (batch := shape.pop(0)) not in (None, 1):
            raise ValueError(f'takes batches of {batch} pictures. Export it with a batch of 1, or of any size.')
        if len(shape) != 3 or not (shape[0] in (*_CHANNEL_COUNTS, None) or shape[2] in _CHANNEL_COUNTS):
            raise ValueError(
                f'takes {spelled(declaration.shape)}, but a picture is 1×C×H×W or 1×H×W×C, with 1 or 3 channels.'
            )
        self.channels_last = shape[0] not in _CHANNEL_COUNTS and shape[2] in _CHANNEL_COUNTS
        channels = shape.pop(2 if self.channels_last else 0) or 3
        self.height, self.width = shape
        self._conversion = (
            cv2.COLOR_BGR2GRAY if channels == 1 else cv2.COLOR_BGR2RGB if settings.channel_order == 'rgb' else None
        )
        self._table = _value_table(declaration.type, channels, settings)

    def tensor(self, picture: Image) -> NDArray[Any]:
        pixels = picture if self._conversion is None else cv2.cvtColor(picture, self._conversion)
        planes = [_looked_up(plane, values) for plane, values in zip(cv2.split(pixels), self._table, strict=True)]
        tensor = np.stack(planes, -1 if self.channels_last else 0)
        return tensor[None] if self._has_batch else tensor


def _looked_up(plane: Image, values: NDArray[Any]) -> NDArray[Any]:
    if values.dtype == np.float16:  # older OpenCV lacks the type
        return cv2.LUT(plane, values.view(np.uint16)).view(np.float16)
    return cv2.LUT(plane, values)


def _value_table(element: str, channels: int, settings: NetworkSettings) -> NDArray[Any]:
    """For each channel, what the model gets for each of the 256 grey values."""
    mean, std = (_numbers(name, getattr(settings, name), channels) for name in ('input_mean', 'input_std'))
    if element == _BYTES:
        if mean.any() or (std != 1).any():
            raise ValueError('takes bytes, which it gets as they are. Leave input_mean and input_std unset.')
        return np.tile(np.arange(256, dtype=np.uint8), (channels, 1))
    if element not in _TYPES:
        raise ValueError(f'takes a {element}, but a picture is given as float, float16, double or uint8.')
    if (std <= 0).any():
        raise ValueError(f'cannot have an input_std of {settings.input_std}: it must be above 0.')
    if (mean > settings.input_range).any():
        raise ValueError(
            f'cannot have an input_mean of {settings.input_mean}, since white is {settings.input_range:g}. '
            'Set input_range to 255.'
        )
    return ((np.linspace(0, settings.input_range, 256) - mean) / std).astype(_TYPES[element])


def _numbers(name: str, text: str, channels: int) -> NDArray[np.float64]:
    """A row for each channel."""
    try:
        numbers = [float(item) for item in list_items(text)]
    except ValueError:
        numbers = []
    if len(numbers) not in (1, channels) or not all(map(math.isfinite, numbers)):
        counts = 'one number' if channels == 1 else 'one number or three'
        raise ValueError(f'takes {counts} as {name}, not {text!r}.')
    return np.broadcast_to(np.array(numbers)[:, None], (channels, 1))
