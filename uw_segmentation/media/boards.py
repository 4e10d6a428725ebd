"""Draws Chen's test pictures, a colour board in blue water. A number goes in; a photograph and its truth come out.

The paper's own photographs are not published. These follow its description: boards of different types, at various
angles and distances, with uneven brightness, poor contrast and blurred edges.
"""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from ..core.types import Image

BOARD_COUNT = 80
"""As many as the paper has."""
_WIDTH, _HEIGHT = 640, 480
# White, yellow, orange, red, pink, green, lime, cyan, blue, grey and black, as BGR in air.
_PAINTS = np.array(
    [
        *((240, 240, 240), (40, 220, 240), (30, 140, 245), (45, 45, 210), (170, 120, 235), (70, 160, 50)),
        *((70, 210, 160), (200, 190, 50), (190, 80, 40), (130, 130, 130), (35, 35, 35)),
    ],
    np.float32,
)
# The rows and columns of patches on each type of board.
_LAYOUTS = ((1, 1), (1, 3), (2, 2), (2, 3), (3, 4), (4, 6))
_FACE_WIDTH, _FACE_HEIGHT, _RIM = 240, 168, 8
# The share of blue, green and red light that is left after a metre of water.
_TRANSMISSION_PER_M = np.array([0.84, 0.8, 0.66])
_FOCAL_LENGTH_PX, _BOARD_WIDTH_M = 560, 0.7

Light = NDArray[np.float32]


def draw_board(number: int) -> tuple[Image, Image]:
    """A 640×480 BGR picture, and a mask that is 255 on the board. The same number gives the same picture."""
    random = np.random.default_rng(number)
    distance_m = random.uniform(0.9, 1.8)
    placing, size = _placing(random, distance_m), (_WIDTH, _HEIGHT)
    face = cv2.warpPerspective(_face(random), placing, size, borderMode=cv2.BORDER_REPLICATE)
    cover = cv2.warpPerspective(np.ones((_FACE_HEIGHT, _FACE_WIDTH), np.float32), placing, size)

    hue, saturation, value = random.uniform((195, 0.5, 110), (230, 0.85, 190))
    water = cv2.cvtColor(np.array([[[hue, saturation, value]]], np.float32), cv2.COLOR_HSV2BGR)
    # The board's light fades on its way to the camera, and the water's own takes its place.
    seen = cover[..., None] * (_TRANSMISSION_PER_M**distance_m).astype(np.float32)
    light = (water + seen * (face - water)) * _unevenness(random)[..., None]
    light = cv2.GaussianBlur(light, (0, 0), random.uniform(0.8, 2))
    light += random.uniform(0.5, 2) * random.standard_normal(light.shape, np.float32)
    return light.clip(0, 255).round().astype(np.uint8), (cover > 0.5) * np.uint8(255)


def _face(random: np.random.Generator) -> Light:
    """Patches of paint inside a white rim."""
    rows, columns = _LAYOUTS[random.integers(len(_LAYOUTS))]
    numbers = np.resize(random.permutation(len(_PAINTS)), (rows, columns)).astype(np.uint8)
    # The paints' numbers are enlarged, since OpenCV 4.5.4 cannot resize a single pixel that has colours.
    size = _FACE_WIDTH - 2 * _RIM, _FACE_HEIGHT - 2 * _RIM
    patches = _PAINTS.take(cv2.resize(numbers, size, interpolation=cv2.INTER_NEAREST), axis=0)
    return cv2.copyMakeBorder(patches, _RIM, _RIM, _RIM, _RIM, cv2.BORDER_CONSTANT, value=_PAINTS[0].tolist())


def _placing(random: np.random.Generator, distance_m: float) -> NDArray[np.float64]:
    """The homography from the board's face to the picture. The board is turned, and roughly aimed at."""
    rotation, _ = cv2.Rodrigues(np.radians(random.uniform(-1, 1, 3) * (25, 35, 20)))
    position = distance_m * np.append(random.uniform(-0.1, 0.1, 2), 1)
    in_metres = np.array([[1, 0, -_FACE_WIDTH / 2], [0, 1, -_FACE_HEIGHT / 2], [0, 0, _FACE_WIDTH / _BOARD_WIDTH_M]])
    camera = np.array([[_FOCAL_LENGTH_PX, 0, _WIDTH / 2], [0, _FOCAL_LENGTH_PX, _HEIGHT / 2], [0, 0, 1]])
    homography: NDArray[np.float64] = camera @ np.column_stack([rotation[:, :2], position]) @ in_metres
    return homography


def _unevenness(random: np.random.Generator) -> Light:
    """The brightness across the picture: daylight from above, the lens's dark corners, and clouds in the water."""
    down, across = np.ogrid[-1 : 1 : _HEIGHT * 1j, -1 : 1 : _WIDTH * 1j]
    slant = random.uniform(-0.6, 0.6)
    daylight = 1 - random.uniform(0.03, 0.2) * (down * math.cos(slant) + across * math.sin(slant))
    vignette = 1 - random.uniform(0.02, 0.15) * (down**2 + across**2)
    clouds = cv2.resize(random.normal(1, 0.015, (4, 5)), (_WIDTH, _HEIGHT), interpolation=cv2.INTER_CUBIC)
    brightness: Light = (daylight * vignette * clouds).astype(np.float32)
    return brightness
