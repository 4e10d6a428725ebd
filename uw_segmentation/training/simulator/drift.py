"""What drifts in the water and is no foreground: marine snow, and clouds of silt or spray."""

import cv2
import numpy as np

from ...core.kernels import kernel
from .camera_path import CameraPath
from .chance import Chance, Floats
from .materials import smooth_noise
from .raycasting import FOREGROUND

# The flakes fill a cube of this side around the camera, and wrap around in it.
_CUBE_M = 6.0


class Snow:
    def __init__(self, chance: Chance, path: CameraPath) -> None:
        count = int(chance.scale(300, 6000))
        self._path = path
        self._places = chance.uniform(0, _CUBE_M, (count, 3))
        self._velocities = chance.scale(0.05, 1.3) * (chance.normal(0, 1, 3) + chance.normal(0, 0.5, (count, 3)))
        self._radii_px = chance.uniform(0.5, 1.7) * chance.uniform(0.5, 1.3, count)
        self._opacities = chance.uniform(0.3, 1) * chance.uniform(0.3, 1, count)
        self._color = (chance.uniform(150, 270) * chance.uniform(0.85, 1, 3)).astype(np.float32)

    def draw(self, frame: int, canvas: Floats) -> None:
        path = self._path
        around = (self._places + self._velocities * path.times[frame] - path.eyes[frame]) % _CUBE_M - _CUBE_M / 2
        seen = around @ path.rotations[frame]
        ahead = seen[:, 2] > 0.4
        pixels = seen[ahead, :2] / seen[ahead, 2:] * path.focals_px[frame] + path.centre
        radii = self._radii_px[ahead] * (2 / seen[ahead, 2]) ** 0.4
        _draw_flakes(np.column_stack([pixels, radii, self._opacities[ahead]]).astype(np.float32), self._color, canvas)


@kernel
def _draw_flakes(flakes: Floats, color: Floats, canvas: Floats) -> None:
    height, width, _ = canvas.shape
    for x, y, radius, opacity in flakes:
        for row in range(max(0, int(y - radius - 1)), min(height, int(y + radius + 2))):
            for column in range(max(0, int(x - radius - 1)), min(width, int(x + radius + 2))):
                cover = opacity * min(max(radius + 0.5 - np.hypot(column - x, row - y), 0.0), 1.0)
                for channel in range(3):
                    canvas[row, column, channel] += cover * (color[channel] - canvas[row, column, channel])


class Cloud:
    """Two layers of noise that drift apart, so that it billows and has no outline to follow."""

    def __init__(self, chance: Chance, path: CameraPath) -> None:
        self._path = path
        self._layers = [
            sum(smooth_noise(chance, (256, 256), cells) * (cells / 4) ** -0.7 for cells in (4, 9, 20, 45)) for _ in 'ab'
        ]
        self._velocities = chance.scale(5, 60) * (chance.normal(0, 1, 2) + chance.normal(0, 0.6, (2, 2)))
        self._bias = chance.uniform(-2, 0.5) + chance.uniform(0, 2.5) * path.times / path.times[-1]
        self._envelope = 1.5 * smooth_noise(chance, path.size, 2)
        self._hardness, self._opacity = chance.scale(0.15, 1), chance.uniform(0.3, 1)
        self._color = (chance.uniform(90, 240) * chance.uniform(0.8, 1, 3)).astype(np.float32)
        self._veil_on_animals = chance.choice([0, 0.3])

    def draw(self, frame: int, canvas: Floats) -> None:
        path, flags = self._path, cv2.INTER_LINEAR
        shifts = (np.column_stack([np.eye(2), velocity * path.times[frame]]) for velocity in self._velocities)
        first, second = (
            cv2.warpAffine(layer, shift, path.size, None, flags, cv2.BORDER_REFLECT)
            for layer, shift in zip(self._layers, shifts, strict=True)
        )
        density = ((first + second) * 0.6 + self._envelope + self._bias[frame]) * self._hardness
        cover = density.clip(0, 1) * self._opacity * (1 - (1 - self._veil_on_animals) * canvas[..., FOREGROUND])
        canvas[..., :3] += cover[..., None] * (self._color * (1 + 0.06 * first)[..., None] - canvas[..., :3])
