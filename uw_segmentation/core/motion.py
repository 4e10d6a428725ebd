"""The camera's motion between two frames. Points of the earlier frame go in; their places in the later one come out."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

MOTION_METRICS = ('camera_dx_px', 'camera_dy_px', 'camera_roll_deg', 'camera_zoom', 'tracking_lost')
_TERM_COUNT = 6


def _terms(u: Floats, v: Floats) -> Floats:
    return np.stack([np.ones_like(u), u, v, u * u, u * v, v * v], axis=-1)


# A matrix is turned into a flow by least squares, on this grid across the picture.
_GRID_U, _GRID_V = np.mgrid[-1:1:5j, -1:1:5j].reshape(2, -1)


@dataclass(frozen=True, eq=False)
class CameraMotion:
    """How the still scene moved in the picture since the frame before."""

    flow: Floats
    """2×6: for x and for y, the working pixels of displacement that go with 1, u, v, u², uv and v².

    u and v run from −1 to 1 across the picture. The squares cover a wide lens's pan, and a cruise over sloping ground.
    """
    size: tuple[int, int]
    """The working frame's width and height."""
    lost: bool = False
    """Whether the scene has texture, but was not found in this frame. The flow is then zero."""
    scale: int = 1
    """The side of a working pixel in the pixels of `apply` and `metrics`. In a `Result` those are the input's."""

    @classmethod
    def still(cls, size: tuple[int, int], lost: bool = False) -> 'CameraMotion':
        """No motion, or none that could be told."""
        return cls(np.zeros((2, _TERM_COUNT)), size, lost)

    @classmethod
    def from_matrix(cls, matrix: ArrayLike, size: tuple[int, int]) -> 'CameraMotion':
        """From OpenCV's 2×3 affine map or 3×3 homography, which takes the earlier frame's pixels to the later one's."""
        points = (np.column_stack([_GRID_U, _GRID_V]) + 1) * size / 2 - 0.5
        moved = np.column_stack([points, np.ones(len(points))]) @ np.asarray(matrix, np.float64).T
        if moved.shape[1] == 3:
            moved = moved[:, :2] / moved[:, 2:]
        return cls(np.linalg.lstsq(_terms(_GRID_U, _GRID_V), moved - points, rcond=None)[0].T, size)

    def scaled(self, scale: int) -> 'CameraMotion':
        """The same motion, for frames that are `scale` times the working size."""
        return CameraMotion(self.flow, self.size, self.lost, scale)

    def apply(self, points: ArrayLike) -> Floats:
        """Where still things that were at `points` (x and y on the last axis) in the frame before are now."""
        before = np.asarray(points, np.float64)
        across = (before + 0.5) * 2 / np.multiply(self.size, self.scale) - 1
        after: Floats = before + self.scale * _terms(across[..., 0], across[..., 1]) @ self.flow.T
        return after

    def metrics(self) -> dict[str, float]:
        """The shift, roll and zoom in the middle of the picture, under the names of `MOTION_METRICS`."""
        (dx, x_by_u, x_by_v, *_), (dy, y_by_u, y_by_v, *_) = self.flow.tolist()
        half_width, half_height = self.size[0] / 2, self.size[1] / 2
        roll = math.degrees((y_by_u / half_width - x_by_v / half_height) / 2)
        zoom = (x_by_u / half_width + y_by_v / half_height) / 2
        return dict(zip(MOTION_METRICS, (dx * self.scale, dy * self.scale, roll, zoom, int(self.lost)), strict=True))
