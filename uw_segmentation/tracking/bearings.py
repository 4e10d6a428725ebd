"""Turns places in a picture into directions. A calibration or a field of view, and tracks, go in; bearings come out.

Directions are in the image's optical frame: x right, y down and z ahead. Pixel centres have whole coordinates.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..core.result import Track

Floats = NDArray[np.float64]
Size = tuple[int, int]
"""Width and height."""

WATER_REFRACTIVE_INDEX = 1.335
"""Between that of fresh water, 1.333, and of sea water, 1.339."""

_PINHOLE_MODELS, _FISHEYE_MODELS = ('plumb_bob', 'rational_polynomial'), ('equidistant', 'fisheye')
_PINHOLE_COEFFICIENTS, _FISHEYE_COEFFICIENTS = 14, 4
# A resized image keeps its proportions, but for rounding.
_MOST_STRETCH = 0.01
# Distortion is undone by Newton's method, to this share of the focal length. OpenCV's own few steps of a slower method
# are wrong by degrees in the corners of a wide lens.
_TOLERANCE, _MOST_STEPS = 1e-7, 20
_NO_MOTION = np.zeros(3)
_TRANSLATION_XY_COLUMNS = slice(3, 5)  # in the Jacobian that cv2.projectPoints returns


@dataclass(frozen=True)
class Calibration:
    """The content of a `sensor_msgs/CameraInfo`. Its matrices are flat, and refer to the whole, unbinned sensor."""

    size: Size
    k: tuple[float, ...]
    distortion_model: str = ''
    d: tuple[float, ...] = ()
    r: tuple[float, ...] = (0.0,) * 9
    p: tuple[float, ...] = (0.0,) * 12
    binning: tuple[int, int] = (0, 0)
    roi: tuple[int, int, int, int] = (0, 0, 0, 0)
    """Left, top, width and height; all 0 for the whole sensor."""
    do_rectify: bool = False


class Bearing(NamedTuple):
    """Where one track is. Angles are in radians."""

    ray: tuple[float, float, float]
    """A unit vector to its centroid."""
    angular_size: float
    """The angle across its box's width or height, whichever is larger."""

    @property
    def azimuth(self) -> float:
        """Positive to the right."""
        return math.atan2(self.ray[0], self.ray[2])

    @property
    def elevation(self) -> float:
        """Positive upwards."""
        return math.atan2(-self.ray[1], math.hypot(self.ray[0], self.ray[2]))


@dataclass(frozen=True, eq=False)
class Lens:
    """The direction in which each pixel of an image looks."""

    matrix: Floats
    """The 3×3 camera matrix, in the image's pixels."""
    distortion: Floats = field(default_factory=lambda: np.zeros(_PINHOLE_COEFFICIENTS))
    fisheye: bool = False
    rectification: Floats = field(default_factory=lambda: np.eye(3))
    """The rotation from the optical frame to the image's, which differ for one image of a rectified stereo pair."""
    refractive_index: float = 1.0

    @classmethod
    def from_field_of_view(cls, degrees: float, size: Size) -> 'Lens':
        """A lens with no distortion that sees `degrees` across the image's width."""
        width, height = size
        focal = width / 2 / math.tan(math.radians(degrees) / 2)
        return cls(np.array([[focal, 0, (width - 1) / 2], [0, focal, (height - 1) / 2], [0, 0, 1]]))

    @classmethod
    def from_calibration(cls, calibration: Calibration, size: Size, rectified: bool = False) -> 'Lens':
        """For images of `size`. A calibration that cannot serve them raises `ValueError` with the reason."""
        matrix = np.reshape(calibration.p, (3, 4))[:, :3] if rectified else np.reshape(calibration.k, (3, 3))
        (focal_x, skew, center_x), (_, focal_y, center_y), _ = matrix
        if not (focal_x > 0 and focal_y > 0 and np.isfinite([*matrix.flat, *calibration.d, *calibration.r]).all()):
            raise ValueError('the camera is not calibrated')
        on_sensor = np.array([[focal_x, skew, center_x], [0, focal_y, center_y], [0, 0, 1]])
        lens = cls(_sensor_to_image(calibration, size) @ on_sensor)
        if rectified:
            if calibration.do_rectify and any(calibration.roi):
                raise ValueError('a region of interest has another place once rectified, so use the raw image')
            return replace(lens, rectification=np.reshape(calibration.r, (3, 3))) if any(calibration.r) else lens

        model, fisheye = calibration.distortion_model, calibration.distortion_model in _FISHEYE_MODELS
        if not (fisheye or model in _PINHOLE_MODELS) and any(calibration.d):
            known = ', '.join((*_PINHOLE_MODELS, *_FISHEYE_MODELS))
            raise ValueError(f'the distortion model {model!r} is not one of {known}')
        count = _FISHEYE_COEFFICIENTS if fisheye else _PINHOLE_COEFFICIENTS
        if any(calibration.d[count:]):
            raise ValueError(f'the distortion model {model} has at most {count} coefficients')
        return replace(lens, distortion=np.array([*calibration.d, *[0.0] * count][:count]), fisheye=fisheye)

    def behind_flat_port(self) -> 'Lens':
        """This lens, calibrated in air, as it sees under water through a flat window square to its axis."""
        return replace(self, refractive_index=WATER_REFRACTIVE_INDEX)

    def rays(self, pixels: ArrayLike) -> Floats:
        """An N×3 unit vector for each of N×2 pixels. It is NaN where the distortion model sends no ray to the pixel."""
        distorted = np.linalg.solve(self.matrix[:2, :2], (np.reshape(pixels, (-1, 2)) - self.matrix[:2, 2]).T).T
        with np.errstate(all='ignore'):
            rays = (_fisheye_rays if self.fisheye else _pinhole_rays)(distorted, self.distortion) @ self.rectification
        if self.refractive_index != 1:  # Snell's law: a unit ray's sideways part is the sine of its angle to the axis
            rays[:, :2] /= self.refractive_index
            rays[:, 2] = np.sqrt(1 - np.square(rays[:, :2]).sum(axis=1))
        return rays

    def bearings(self, tracks: Sequence[Track]) -> list[Bearing | None]:
        """One for each track, or None for one whose centroid has no ray."""
        if not tracks:
            return []
        rays = self.rays([(track.centroid, *_middles_of_sides(track)) for track in tracks]).reshape(len(tracks), -1, 3)
        centroid, left, right, top, bottom = rays.swapaxes(0, 1)
        # Where one side lies beyond the model's reach, the other stands in for it.
        halves = np.fmax.reduce([_angles(centroid, side) for side in (left, right, top, bottom)])
        across, down = _angles(left, right), _angles(top, bottom)
        sizes = np.where(np.isnan(across + down), 2 * halves, np.maximum(across, down))
        return [
            Bearing(tuple(ray), size) if math.isfinite(ray[0] + size) else None
            for ray, size in zip(centroid.tolist(), sizes.tolist(), strict=True)
        ]


def before_rotation(track: Track, degrees: int, turned_size: Size) -> Track:
    """A track of a frame that was turned clockwise by `degrees`, as it lies in the image that the camera gave."""
    width, height = turned_size
    for _ in range(degrees // 90):
        (left, top, box_width, box_height), (x, y), (speed_x, speed_y) = track.box, track.centroid, track.velocity
        box = top, width - left - box_width, box_height, box_width
        track = track._replace(box=box, centroid=(y, width - 1 - x), velocity=(speed_y, -speed_x))
        width, height = height, width
    return track


def _sensor_to_image(calibration: Calibration, size: Size) -> Floats:
    """The 3×3 map from the sensor's pixels to the image's: the region of interest, binning, and any resizing."""
    left, top, *window = calibration.roi
    window_size = np.array(window if all(window) else calibration.size if all(calibration.size) else size)
    binning = np.maximum(calibration.binning, 1)
    expected = np.maximum(window_size // binning, 1)
    resizing = np.divide(size, expected)
    if abs(resizing[0] / resizing[1] - 1) > _MOST_STRETCH:
        raise ValueError(f'it describes {expected[0]}×{expected[1]} images, but these are {size[0]}×{size[1]}')
    scale = resizing / binning
    shift = (0.5 - np.array([left, top])) * scale - 0.5
    return np.array([[scale[0], 0, shift[0]], [0, scale[1], shift[1]], [0, 0, 1]])


def _pinhole_rays(distorted: Floats, coefficients: Floats) -> Floats:
    points = np.column_stack([distorted, np.ones(len(distorted))])
    for _ in range(_MOST_STEPS):
        projected, jacobian = cv2.projectPoints(points, _NO_MOTION, _NO_MOTION, np.eye(3), coefficients)
        error_x, error_y = (projected.reshape(-1, 2) - distorted).T
        x_by_x, x_by_y, y_by_x, y_by_y = jacobian[:, _TRANSLATION_XY_COLUMNS].reshape(-1, 4).T
        determinant, unsolved = x_by_x * y_by_y - x_by_y * y_by_x, np.hypot(error_x, error_y) > _TOLERANCE
        # Beyond the part of the view that was calibrated, a polynomial may fold back on itself.
        points[determinant <= 0] = np.nan
        if not unsolved.any():
            break
        points[:, 0] -= (y_by_y * error_x - x_by_y * error_y) / determinant
        points[:, 1] -= (x_by_x * error_y - y_by_x * error_x) / determinant
    on_the_other_side = (points[:, :2] * distorted).sum(axis=1) < -_TOLERANCE
    points[unsolved | on_the_other_side] = np.nan
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def _fisheye_rays(distorted: Floats, coefficients: Floats) -> Floats:
    """A pixel's distance from the centre is an odd polynomial of its ray's angle, which may exceed 90°."""
    k1, k2, k3, k4 = coefficients
    polynomial = np.array([k4, 0, k3, 0, k2, 0, k1, 0, 1, 0])
    radius = np.hypot(*distorted.T)
    angle = radius.copy()
    for _ in range(_MOST_STEPS):
        error, slope = np.polyval(polynomial, angle) - radius, np.polyval(np.polyder(polynomial), angle)
        angle[slope <= 0] = np.nan
        if not (unsolved := np.abs(error) > _TOLERANCE).any():
            break
        angle -= error / slope
    angle[unsolved | (angle < 0) | (angle > math.pi)] = np.nan
    sideways = np.sin(angle) / np.maximum(radius, np.finfo(float).tiny)
    return np.column_stack([distorted * sideways[:, None], np.cos(angle)])


def _middles_of_sides(track: Track) -> tuple[tuple[float, float], ...]:
    """Of the box's left, right, top and bottom side."""
    left, top, width, height = track.box
    x, y = left + (width - 1) / 2, top + (height - 1) / 2
    return (x - width / 2, y), (x + width / 2, y), (x, y - height / 2), (x, y + height / 2)


def _angles(rays: Floats, others: Floats) -> Floats:
    return 2 * np.arcsin(np.minimum(np.linalg.norm(rays - others, axis=1) / 2, 1))
