"""Sinks a scene in dark, murky water: a labelled picture goes in, and comes out fading with distance from a lamp.

What has faded from sight is water. In the table below, a pair is a range that is drawn from evenly.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from ...core.types import Image
from ...methods.kmeans.view import TILE
from ..examples import Example

_WHITE = 255


class _Murk:
    # The share of the scene's contrast that is left is exp(-falloff × r²) around a spot, where the edges are at ±1.
    SPOT_ACROSS, SPOT_DOWN, LOG_FALLOFF = (-1, 1), (-0.4, 1.2), (-1, 1.3)
    NEAREST_CONTRAST, LOG_PATCHINESS = (0.3, 1), 0.3
    # What is left of the scene's detail, in grey values: with less than the first the scene has gone, and up to the
    # second it is in doubt, and is not scored. Even a plain surface shows a little, by its outline and its shading.
    GONE, SEEN, PLAIN_DETAIL, DETAIL_SIGMA_TILES = 1.7, 2.5, 4, 2
    # The water glows in the lamp's beam. These are grey values.
    FAR_GREY, GLOW, GLOW_FALLOFF, CLOUD_SPREAD = (5, 70), (0, 110), (0.3, 3), (0, 2.5)
    LOG_TINT_SPREAD, DESATURATION = (0, 0.3), (0.4, 1)
    CLOUD_GRID = (3, 14)


def in_murk(example: Example, random: np.random.Generator) -> Example:
    height, width = example.truth.shape
    grid = height // TILE, width // TILE

    def enlarged(plane: NDArray[np.floating]) -> Image:
        return cv2.resize(plane.clip(0, _WHITE).astype(np.uint8), (width, height))

    falloff = np.exp(random.uniform(*_Murk.LOG_FALLOFF))
    depth = falloff * _squared_distance(grid, random) + _Murk.LOG_PATCHINESS * _clouds(grid, random)
    contrast = enlarged(_WHITE * random.uniform(*_Murk.NEAREST_CONTRAST) * np.exp(-depth.clip(0)))
    beam = np.exp(-random.uniform(*_Murk.GLOW_FALLOFF) * _squared_distance(grid, random))
    glow = random.uniform(*_Murk.FAR_GREY) + random.uniform(*_Murk.GLOW) * beam
    glow += random.uniform(*_Murk.CLOUD_SPREAD) * _clouds(grid, random)
    tint = np.exp(random.normal(0, random.uniform(*_Murk.LOG_TINT_SPREAD), 3))

    # Under a lamp the scene loses the blue of daylight, and takes the water's tint.
    desaturation = random.uniform(*_Murk.DESATURATION)
    scene = cv2.transform(example.image, tint[:, None] * ((1 - desaturation) * np.eye(3) + desaturation / 3))
    weight = contrast * np.float32(1 / _WHITE)
    image = cv2.blendLinear(scene, enlarged(glow[..., None] * tint), weight, 1 - weight)
    detail = cv2.multiply(contrast, enlarged(_detail(example.image) + _Murk.PLAIN_DETAIL), dtype=cv2.CV_16U)
    seen = cv2.compare(detail, _Murk.SEEN * _WHITE, cv2.CMP_GE)
    gone = cv2.compare(detail, _Murk.GONE * _WHITE, cv2.CMP_LT)
    return Example(image, example.truth & seen, cv2.subtract(example.scored, example.truth & ~seen) | gone)


def _detail(image: Image) -> NDArray[np.float32]:
    """Around each tile, the mean difference of a pixel's grey from that of its surroundings."""
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    differences = cv2.absdiff(grey, cv2.blur(grey, (TILE + 1, TILE + 1)))
    of_tiles = cv2.resize(differences, None, fx=1 / TILE, fy=1 / TILE, interpolation=cv2.INTER_AREA)
    return cv2.GaussianBlur(of_tiles.astype(np.float32), (0, 0), _Murk.DETAIL_SIGMA_TILES)


def _squared_distance(grid: tuple[int, int], random: np.random.Generator) -> NDArray[np.float64]:
    """Of each tile from a random spot."""
    y = np.linspace(-1, 1, grid[0])[:, None] - random.uniform(*_Murk.SPOT_DOWN)
    x = np.linspace(-1, 1, grid[1]) - random.uniform(*_Murk.SPOT_ACROSS)
    return x * x + y * y


def _clouds(grid: tuple[int, int], random: np.random.Generator) -> NDArray[np.float64]:
    """Smooth noise with a spread of about one."""
    noise = random.standard_normal(random.integers(*_Murk.CLOUD_GRID, 2))
    return cv2.resize(noise, grid[::-1], interpolation=cv2.INTER_CUBIC)
