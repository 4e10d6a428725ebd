"""A procedural underwater scene with exact truth: seabed, fish, colour cast, noise and optional nuisances.

Lengths are in frame widths and times in seconds, so it is one scene at every size and frame rate.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from ..core.parameters import check_names
from ..core.types import Image

NUISANCES = ('hover', 'cruise', 'lights', 'caustics', 'sway', 'snow', 'turbid', 'mono')

_WATER_TOP, _WATER_DEEP = np.array([196, 150, 38]), np.array([140, 104, 22])
_TRANSMISSION = np.array([0.85, 0.82, 0.5])
_FISH_COLORS = ((40, 150, 255), (60, 235, 245), (70, 60, 60), (215, 215, 225), (150, 60, 190))
_GROUND_WIDTHS = 3  # the ground repeats after this many frame widths
_MARGIN = 0.05  # room above and below the view for a hovering camera

Field = NDArray[np.float32]


@dataclass(frozen=True)
class DemoFrame:
    image: Image
    moving: Image
    """Truth for video methods: the fish."""
    not_water: Image
    """Truth for single-image methods: the fish and the seabed."""


@dataclass(frozen=True)
class _Fish:
    sprite: Image
    start: float
    depth: float
    speed: float
    phase: float


class DemoScene:
    def __init__(
        self,
        width: int = 640,
        height: int = 360,
        frame_rate: float = 30.0,
        seed: int = 0,
        nuisances: Iterable[str] = ('hover', 'snow'),
        fish: int = 5,
    ) -> None:
        self.width, self.height, self.frame_rate, self.seed = width, height, frame_rate, seed
        self.nuisances = frozenset(nuisances)
        check_names(self.nuisances, NUISANCES, 'nuisance')
        random = np.random.default_rng(seed)
        self._ground = _ground(random, width, height + 2 * math.ceil(_MARGIN * width))
        self._flakes = random.random((90, 4))
        noise = random.normal(0, 2, (height + 64, width + 64, 3)).round()
        self._noise = noise.astype(np.int8)
        self._fish = [self._new_fish(random, number, fish) for number in range(fish)]

    def frame(self, index: int) -> DemoFrame:
        """The same picture and truth for the same index, in any order."""
        time = index / self.frame_rate
        view = self._view(time)
        image, seabed = cv2.cvtColor(view, cv2.COLOR_BGRA2BGR), cv2.extractChannel(view, 3)
        if 'caustics' in self.nuisances:
            image = self._lit(image, self._caustics(time))
        moving = np.zeros_like(seabed)
        for fish in self._fish:
            self._draw_fish(fish, time, image, moving)
        if 'snow' in self.nuisances:
            self._draw_snow(time, image)
        if 'turbid' in self.nuisances:
            blurred = cv2.GaussianBlur(image, (0, 0), 0.002 * self.width)
            image = cv2.addWeighted(blurred, 0.25, np.full_like(image, (85, 115, 60)), 0.75, 0)
        if 'lights' in self.nuisances:
            image = self._lit(image, self._lamp(time))
        top, left = np.random.default_rng([self.seed, index]).integers(64, size=2)
        image = cv2.add(image, self._noise[top : top + self.height, left : left + self.width], dtype=cv2.CV_8U)
        if 'mono' in self.nuisances:
            image = cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
        return DemoFrame(image, moving, moving | cv2.threshold(seabed, 127, 255, cv2.THRESH_BINARY)[1])

    def _view(self, time: float) -> Image:
        """The ground as the camera sees it, with the seabed's cover as a fourth channel."""
        x, y, roll = 0.0, _MARGIN, 0.0
        if 'hover' in self.nuisances:
            x, y, roll = 0.015 * math.sin(1.3 * time), y + 0.01 * math.sin(1.9 * time), 1.2 * math.sin(0.9 * time)
        if 'cruise' in self.nuisances:
            x += 0.09 * time % _GROUND_WIDTHS
        to_ground = cv2.getRotationMatrix2D((self.width / 2, self.height / 2), roll, 1)
        to_ground[:, 2] += x * self.width, y * self.width
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        view = cv2.warpAffine(self._ground, to_ground, (self.width, self.height), None, flags, cv2.BORDER_WRAP)
        if 'sway' in self.nuisances:
            columns, rows = np.meshgrid(*(np.arange(n, dtype=np.float32) for n in (self.width, self.height)))
            patch = np.exp(-(((columns / self.width - 0.3) / 0.15) ** 2))
            bend = 0.008 * self.width * patch * np.sin(5 * time + 25 * rows / self.width)
            view = cv2.remap(
                view, (columns + bend).astype(np.float32), rows, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT
            )
        return view

    def _grid(self, columns: int) -> list[NDArray[np.float64]]:
        aspect = self.height / self.width
        return list(np.meshgrid(np.linspace(0, 1, columns), np.linspace(0, aspect, math.ceil(columns * aspect))))

    def _caustics(self, time: float) -> NDArray[np.float64]:
        x, y = self._grid(240)
        waves = np.sin(41 * x + 23 * y + 4 * time) + np.sin(-29 * x + 67 * y + 5 * time) + np.sin(53 * x - 3 * time)
        return 0.95 + 0.35 * np.exp(-((waves / 0.3) ** 2))

    def _lamp(self, time: float) -> NDArray[np.float64]:
        """A lamp that switches every 1.5 s, under a wandering exposure."""
        x, y = self._grid(32)
        beam = np.exp(-((x - 0.65) ** 2 + (y - 0.3) ** 2) / 0.12) * (time % 3 >= 1.5)
        return (0.7 + 0.1 * math.sin(1.7 * time)) * (1 + 0.6 * beam)

    def _lit(self, image: Image, gain: NDArray[np.float64]) -> Image:
        field = cv2.resize(gain.astype(np.float32), (self.width, self.height))
        return cv2.multiply(image, cv2.merge([field] * 3), dtype=cv2.CV_8U)

    def _new_fish(self, random: np.random.Generator, number: int, count: int) -> _Fish:
        length = random.uniform(0.09, 0.17) * self.width
        speed = random.uniform(0.1, 0.2) * (-1) ** number
        sprite = _fish_sprite(length, _FISH_COLORS[number % len(_FISH_COLORS)], random.uniform(3, 7))
        depth = 0.12 + 0.76 * (number + 0.5) / count
        return _Fish(sprite if speed > 0 else sprite[:, ::-1].copy(), random.random(), depth, speed, random.random())

    def _draw_fish(self, fish: _Fish, time: float, image: Image, moving: Image) -> None:
        rows, columns = fish.sprite.shape[:2]
        x = (fish.start + fish.speed * time / 1.2) % 1 * (self.width + columns) - columns
        y = (fish.depth + 0.05 * math.sin(1.1 * time + 6.3 * fish.phase)) * self.height - rows / 2
        left, top = max(0, int(x)), max(0, int(y))
        box = np.s_[top : max(0, int(y) + rows), left : max(0, int(x) + columns)]
        if moving[box].size:
            shift = np.array([[1, 0, x - left], [0, 1, y - top]], np.float64)
            placed = cv2.warpAffine(fish.sprite, shift, moving[box].shape[::-1], borderMode=cv2.BORDER_REPLICATE)
            cover = placed[..., 3:] / np.float32(255)
            image[box] = placed[..., :3] * cover + image[box] * (1 - cover)
            moving[box][placed[..., 3] > 127] = 255

    def _draw_snow(self, time: float, image: Image) -> None:
        for x, y, size, pace in self._flakes:
            centre = (x + 0.03 * time) % 1 * self.width, (y + (0.1 + 0.3 * pace) * time) % 1 * self.height
            radius = (0.0008 + 0.002 * size**2) * self.width
            sixteenths = round(16 * centre[0]), round(16 * centre[1])
            cv2.circle(image, sixteenths, round(16 * radius), (215, 205, 165), -1, cv2.LINE_AA, 4)


def _clouds(random: np.random.Generator, size: tuple[int, int], cells_across: int) -> Field:
    """Smooth noise of about unit spread that wraps from right to left."""
    width, height = size
    cells = random.normal(size=(math.ceil(cells_across * height / width) + 1, cells_across)).astype(np.float32)
    cells[:, -1] = cells[:, 0]
    return cv2.resize(cells, size, interpolation=cv2.INTER_CUBIC)


def _ground(random: np.random.Generator, frame_width: int, height: int) -> Image:
    """Water above a rocky seabed, as BGR and the seabed's cover."""
    size = (_GROUND_WIDTHS * frame_width, height)
    down = np.linspace(0, 1, height, dtype=np.float32)[:, None]
    skyline = 0.55 + 0.05 * _clouds(random, size, 14)[0] + 0.012 * _clouds(random, size, 90)[0]
    cover = np.clip((down - skyline) * height + 0.5, 0, 1)
    relief = sum(weight * _clouds(random, size, cells) for cells, weight in ((30, 0.12), (130, 0.13), (420, 0.14)))
    rocks = np.clip(3 * _clouds(random, size, 60) - 1.5, 0, 1)[..., None]
    colour = (1 - rocks) * np.array([120, 175, 215], np.float32) + rocks * np.array([60, 85, 130], np.float32)
    water = (_WATER_TOP + (_WATER_DEEP - _WATER_TOP) * down[..., None]).astype(np.float32)
    clarity = (cover * (0.25 + 0.75 * down))[..., None] * _TRANSMISSION.astype(np.float32)
    picture = colour * (0.9 + np.asarray(relief))[..., None] * clarity + water * (1 - clarity)
    return np.dstack([picture, 255 * cover]).clip(0, 255).astype(np.uint8)


def _fish_sprite(length: float, color: tuple[int, int, int], stripes: float) -> Image:
    """A fish heading right, as BGR and cover, with a clear rim."""
    length = max(length, 4)
    rows, columns = np.mgrid[: round(0.45 * length) + 4, : round(length) + 4]
    x, y = (columns - 2) / length, (rows - rows.mean()) / length
    body = (1 - np.hypot((x - 0.6) / 0.39, y / 0.19)) * 0.19
    tail = np.minimum(0.6 * (0.32 - x) - np.abs(y), x - 0.01 - 0.3 * (0.18 - np.abs(y)))
    cover = np.clip(np.maximum(body, tail) * length + 0.5, 0, 1)
    shade = (0.85 + 0.15 * np.tanh(4 * np.sin(2 * np.pi * stripes * x + 6 * y)) + 0.5 * y) * (
        np.hypot(x - 0.87, y + 0.03) > 0.022
    )
    clarity = _TRANSMISSION + 0.1
    picture = shade[..., None] * np.array(color) * clarity + _WATER_DEEP * (1 - clarity)
    return np.dstack([picture, 255 * cover]).clip(0, 255).astype(np.uint8)
