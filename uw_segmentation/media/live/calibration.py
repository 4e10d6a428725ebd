"""Reads a camera's calibration. The YAML file of ROS's `camera_calibration` goes in; a `Calibration` comes out."""

import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.yaml_file import TextLoader, read_yaml
from ..images import MAX_SIDE

# Sizes such as 854×480 only come near the shape of 1920×1080.
_SAME_SHAPE = 0.005


class Calibration(NamedTuple):
    """The matrices are those of `sensor_msgs/CameraInfo`."""

    width: int
    height: int
    distortion_model: str
    distortion: NDArray[np.float64]
    camera: NDArray[np.float64]
    rectification: NDArray[np.float64]
    projection: NDArray[np.float64]

    def resized(self, width: int, height: int) -> 'Calibration | None':
        """For the same view at another size. None for another shape, which may be cropped in any way."""
        across, down = width / self.width, height / self.height
        if not math.isclose(across, down, rel_tol=_SAME_SHAPE):
            return None
        # Coordinates count from the centre of the first pixel, but scaling starts at its corner.
        scale = np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2], [0, 0, 1]])
        return self._replace(width=width, height=height, camera=scale @ self.camera, projection=scale @ self.projection)


def read_calibration(path: str | Path) -> Calibration:
    content = read_yaml(path, 'calibration', TextLoader)
    try:
        if not isinstance(content, dict):
            raise ValueError('it holds no names with values.')
        camera = _matrix(content, 'camera_matrix', (3, 3))
        if camera[0, 0] <= 0 or camera[1, 1] <= 0:
            raise ValueError('the focal lengths in camera_matrix must be above 0.')
        return Calibration(
            _side(content, 'image_width'),
            _side(content, 'image_height'),
            str(content.get('distortion_model', 'plumb_bob')),
            _matrix(content, 'distortion_coefficients', (-1,)),
            camera,
            _matrix(content, 'rectification_matrix', (3, 3), np.eye(3)),
            _matrix(content, 'projection_matrix', (3, 4), camera @ np.eye(3, 4)),
        )
    except ValueError as error:
        raise ValueError(f'The calibration {path} cannot be used: {error}') from error


def _side(content: dict[str, Any], name: str) -> int:
    text = str(content.get(name))
    if not text.isdecimal() or not 0 < int(text) <= MAX_SIDE:
        raise ValueError(f'{name} must be a whole number from 1 to {MAX_SIDE}.')
    return int(text)


def _matrix(
    content: dict[str, Any], name: str, shape: tuple[int, ...], default: NDArray[np.float64] | None = None
) -> NDArray[np.float64]:
    if name not in content and default is not None:
        return default
    try:
        matrix = np.array(content[name]['data'], dtype=np.float64).reshape(shape)
        if np.isfinite(matrix).all():
            return matrix
    except (KeyError, TypeError, ValueError):
        pass
    count = f'{math.prod(shape)} ' if min(shape) > 0 else ''
    raise ValueError(f'{name} must have a list of {count}numbers under data.')
