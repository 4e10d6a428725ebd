"""A procedural underwater scene with exact truth: seabed, fish, colour cast, noise and optional nuisances.

A size, a seed and the nuisances go in. Out comes, for any frame index, a BGR picture and two truth masks.
Lengths are in frame widths and times in seconds, so it is one scene at every size and frame rate. Colours are BGR.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from ..core.parameters import check_names
from ..core.types import Image

NUISANCES = ('hover', 'cruise', 'travel', 'lights', 'caustics', 'sway', 'snow', 'turbid', 'mono')

Field = NDArray[np.float32]


class _Sine(NamedTuple):
    amplitude: float
    radians_per_s: float

    def at(self, time: float, phase: float = 0.0) -> float:
        return self.amplitude * math.sin(self.radians_per_s * time + phase)


_HALF_OPAQUE = 127  # a pixel belongs to the truth if an object covers more than half of it

# The water.
_WATER_AT_TOP, _WATER_AT_BOTTOM = np.array([196, 150, 38]), np.array([140, 104, 22])
_SEABED_TRANSMISSION = np.array([0.85, 0.82, 0.5])  # water absorbs red first
_FISH_TRANSMISSION = _SEABED_TRANSMISSION + 0.1  # the fish are nearer

# The seabed. Each pair describes smooth noise: its cells across the whole ground, and its weight.
_GROUND_WIDTHS = 3  # the ground repeats after this many frame widths
_GROUND_MARGIN = 0.05  # room above and below the view for a hovering camera
_HORIZON_DEPTH, _HORIZON_NOISE = 0.55, ((14, 0.05), (90, 0.012))  # in shares of the ground's height
_SEABED_BRIGHTNESS, _SHADING_NOISE = 0.9, ((30, 0.12), (130, 0.13), (420, 0.14))
_ROCK_CELLS, _ROCK_SHARPNESS, _ROCK_RARITY = 60, 3, 1.5
_SAND_COLOR, _ROCK_COLOR = np.array([120, 175, 215], np.float32), np.array([60, 85, 130], np.float32)
_VISIBILITY_AT_TOP = 0.25  # it rises to 1 at the bottom, where the seabed is nearest

# The camera.
_HOVER_X, _HOVER_Y, _HOVER_ROLL_DEGREES = _Sine(0.015, 1.3), _Sine(0.01, 1.9), _Sine(1.2, 0.9)
_CRUISE_SPEED = 0.09
_SENSOR_NOISE = 2  # its standard deviation, in grey levels
_NOISE_SHIFTS = 64  # each frame takes a random window of one field of noise that is this many pixels larger

# The travelling camera. A thing's nearness scales both its size and its speed across the picture.
_TRAVEL_SPEED = 0.08  # at a nearness of 1
_NEARNESS_BY_DEPTH = (0.62, 1.0), (0.6, 1.5)  # the seabed is a far ridge down to the first depth, and a plain below it
_FISH_NEARNESS = 0.6
_BOULDERS, _BOULDER_DEPTHS, _BOULDER_WIDTHS = 11, (0.7, 0.97), (0.09, 0.17)
_BOULDER_HEIGHT, _BOULDER_RAGGEDNESS, _BOULDER_BRIGHTNESS, _BOULDER_SHADOW = 0.65, 0.06, 1.5, 0.8
_BOULDER_RADIUS, _BOULDER_SQUATNESS = 0.8, 1.8
_BOULDER_OUTLINE_CELLS, _BOULDER_NOISE = 6, ((5, 0.14), (14, 0.12), (36, 0.1))

# The other nuisances.
_SWAY_CENTER, _SWAY_RADIUS, _SWAY_AMPLITUDE = 0.3, 0.15, 0.008
_SWAY_RADIANS_PER_S, _SWAY_RADIANS_PER_WIDTH = 5, 25
_CAUSTIC_WAVES = ((41, 23, 4), (-29, 67, 5), (53, 0, -3))  # radians for each width across and down, and each second
_CAUSTIC_COLUMNS, _CAUSTIC_LINE_WIDTH, _GAIN_BETWEEN_CAUSTICS, _CAUSTIC_GAIN = 240, 0.3, 0.95, 0.35
_LAMP_COLUMNS, _LAMP_CENTER, _LAMP_SQUARED_RADIUS, _LAMP_GAIN, _LAMP_PERIOD_S = 32, (0.65, 0.3), 0.12, 0.6, 3
_MEAN_EXPOSURE, _EXPOSURE_DRIFT = 0.7, _Sine(0.1, 1.7)
_TURBID_BLUR, _TURBID_TRANSMISSION, _TURBID_COLOR = 0.002, 0.25, (85, 115, 60)
_SNOW_FLAKES, _SNOW_COLOR, _SNOW_DRIFT = 90, (215, 205, 165), 0.03
_SLOWEST_SINKING, _SINKING_RANGE = 0.1, 0.3  # in frame heights a second
_SMALLEST_FLAKE_RADIUS, _FLAKE_RADIUS_RANGE = 0.0008, 0.002
_SUBPIXEL_BITS = 4

# The fish: the ranges from which each is drawn, and their paths in shares of the frame's height.
_FISH_COLORS = ((40, 150, 255), (60, 235, 245), (70, 60, 60), (215, 215, 225), (150, 60, 190))
_FISH_LENGTHS, _FISH_SPEEDS, _FISH_STRIPES = (0.09, 0.17), (0.1, 0.2), (3, 7)
_FISH_PATH_WIDTHS = 1.2  # from out of view on one side to out of view on the other
_HIGHEST_PATH, _PATHS_RANGE, _FISH_BOBBING, _BOBBING_PHASES = 0.12, 0.76, _Sine(0.05, 1.1), 6.3
# A fish's shape, in its own lengths from the tip of its tail.
_SHORTEST_FISH_PIXELS, _SPRITE_BORDER_PIXELS, _SPRITE_HEIGHT = 4, 2, 0.45
_BODY_CENTER, _BODY_HALF_LENGTH, _BODY_HALF_HEIGHT = 0.6, 0.39, 0.19
_TAIL_TIP, _TAIL_ROOT, _TAIL_FLARE, _TAIL_HALF_HEIGHT, _TAIL_FORK = 0.01, 0.32, 0.6, 0.18, 0.3
_EYE_CENTER, _EYE_RADIUS = (0.87, -0.03), 0.022
_SKIN_BRIGHTNESS, _BELLY_BRIGHTENING, _STRIPE_CONTRAST, _STRIPE_SHARPNESS, _STRIPE_SLANT = 0.85, 0.5, 0.15, 4, 6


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
    """The share of its path that lies behind it at time 0."""
    depth: float
    speed: float
    """Negative for one that swims to the left."""
    bobbing_phase: float


@dataclass(frozen=True)
class _Boulder:
    sprite: Image
    place: float
    """How far along the ground it stands."""
    depth: float
    """That of its foot, in shares of the ground's height."""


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
        self._ground = _ground(random, width, height + 2 * math.ceil(_GROUND_MARGIN * width))
        self._flakes = random.random((_SNOW_FLAKES, 4))
        """For each: x, y, size and sinking speed, all from 0 to 1."""
        noise = random.normal(0, _SENSOR_NOISE, (height + _NOISE_SHIFTS, width + _NOISE_SHIFTS, 3)).round()
        self._noise = noise.astype(np.int8)
        self._fish = [self._new_fish(random, number, fish) for number in range(fish)]
        self._boulders = _boulders(random, width) if 'travel' in self.nuisances else []

    def frame(self, index: int) -> DemoFrame:
        """The same picture and truth for the same index, in any order."""
        time = index / self.frame_rate
        view = self._view(time)
        image, seabed = cv2.cvtColor(view, cv2.COLOR_BGRA2BGR), cv2.extractChannel(view, 3)
        if 'caustics' in self.nuisances:
            image = self._with_gain(image, self._caustic_gain(time))
        moving = np.zeros_like(seabed)
        for fish in self._fish:
            self._draw_fish(fish, time, image, moving)
        if 'snow' in self.nuisances:
            self._draw_snow(time, image)
        if 'turbid' in self.nuisances:
            blurred, haze = (
                cv2.GaussianBlur(image, (0, 0), _TURBID_BLUR * self.width),
                np.full_like(image, _TURBID_COLOR),
            )
            image = cv2.addWeighted(blurred, _TURBID_TRANSMISSION, haze, 1 - _TURBID_TRANSMISSION, 0)
        if 'lights' in self.nuisances:
            image = self._with_gain(image, self._lamp_gain(time))
        top, left = np.random.default_rng([self.seed, index]).integers(_NOISE_SHIFTS, size=2)
        image = cv2.add(image, self._noise[top : top + self.height, left : left + self.width], dtype=cv2.CV_8U)
        if 'mono' in self.nuisances:
            image = cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
        return DemoFrame(image, moving, moving | cv2.threshold(seabed, _HALF_OPAQUE, 255, cv2.THRESH_BINARY)[1])

    def _view(self, time: float) -> Image:
        """The ground as the camera sees it, with the seabed's opacity as a fourth channel."""
        x, y, roll = 0.0, _GROUND_MARGIN, 0.0
        if 'hover' in self.nuisances:
            x, y, roll = _HOVER_X.at(time), y + _HOVER_Y.at(time), _HOVER_ROLL_DEGREES.at(time)
        ground = self._ground
        if 'travel' in self.nuisances:
            ground, x = self._passing_ground(time), x + _GROUND_MARGIN
        elif 'cruise' in self.nuisances:
            x += _CRUISE_SPEED * time % _GROUND_WIDTHS
        to_ground = cv2.getRotationMatrix2D((self.width / 2, self.height / 2), roll, 1)
        to_ground[:, 2] += x * self.width, y * self.width
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        view = cv2.warpAffine(ground, to_ground, (self.width, self.height), None, flags, cv2.BORDER_WRAP)
        return self._swayed(view, time) if 'sway' in self.nuisances else view

    def _passing_ground(self, time: float) -> Image:
        """The ground in perspective, from a camera that travels to the right, with a margin all round."""
        rows, columns = len(self._ground), self.width + 2 * math.ceil(_GROUND_MARGIN * self.width)
        travelled = _TRAVEL_SPEED * time % _GROUND_WIDTHS
        across, down = np.meshgrid(np.arange(columns, dtype=np.float32), np.arange(rows, dtype=np.float32))
        nearness = np.interp(down[:, :1] / rows, *_NEARNESS_BY_DEPTH).astype(np.float32)
        along = (across - columns / 2) / nearness + travelled * self.width
        view = cv2.remap(self._ground, along, down, cv2.INTER_LINEAR, None, cv2.BORDER_WRAP)
        for boulder in self._boulders:
            height, width = boulder.sprite.shape[:2]
            ahead = (boulder.place - travelled) % _GROUND_WIDTHS - _GROUND_WIDTHS / 2
            x = (columns - width) / 2 + ahead * self.width * float(np.interp(boulder.depth, *_NEARNESS_BY_DEPTH))
            _draw_sprite(boulder.sprite, x, boulder.depth * rows - height, view[..., :3], view[..., 3])
        return view

    def _swayed(self, view: Image, time: float) -> Image:
        """One upright strip of the view waves from side to side, as weed does."""
        columns, rows = np.meshgrid(*(np.arange(n, dtype=np.float32) for n in (self.width, self.height)))
        strip = np.exp(-(((columns / self.width - _SWAY_CENTER) / _SWAY_RADIUS) ** 2))
        wave = np.sin(_SWAY_RADIANS_PER_S * time + _SWAY_RADIANS_PER_WIDTH * rows / self.width)
        shifted = (columns + _SWAY_AMPLITUDE * self.width * strip * wave).astype(np.float32)
        return cv2.remap(view, shifted, rows, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)

    def _grid(self, columns: int) -> list[NDArray[np.float64]]:
        """The x and y of a coarse grid over the view."""
        aspect = self.height / self.width
        return list(np.meshgrid(np.linspace(0, 1, columns), np.linspace(0, aspect, math.ceil(columns * aspect))))

    def _caustic_gain(self, time: float) -> NDArray[np.float64]:
        """Bright lines where three travelling waves cancel."""
        x, y = self._grid(_CAUSTIC_COLUMNS)
        waves = np.sum([np.sin(across * x + down * y + speed * time) for across, down, speed in _CAUSTIC_WAVES], axis=0)
        return _GAIN_BETWEEN_CAUSTICS + _CAUSTIC_GAIN * np.exp(-((waves / _CAUSTIC_LINE_WIDTH) ** 2))

    def _lamp_gain(self, time: float) -> NDArray[np.float64]:
        """A lamp that is on for the second half of each period, under a drifting exposure."""
        x, y = self._grid(_LAMP_COLUMNS)
        is_on = time % _LAMP_PERIOD_S >= _LAMP_PERIOD_S / 2
        beam = np.exp(-((x - _LAMP_CENTER[0]) ** 2 + (y - _LAMP_CENTER[1]) ** 2) / _LAMP_SQUARED_RADIUS) * is_on
        return (_MEAN_EXPOSURE + _EXPOSURE_DRIFT.at(time)) * (1 + _LAMP_GAIN * beam)

    def _with_gain(self, image: Image, gain: NDArray[np.float64]) -> Image:
        field = cv2.resize(gain.astype(np.float32), (self.width, self.height))
        return cv2.multiply(image, cv2.merge([field] * 3), dtype=cv2.CV_8U)

    def _new_fish(self, random: np.random.Generator, number: int, count: int) -> _Fish:
        """The fish swim on evenly spaced paths, to the right and to the left in turn."""
        length = random.uniform(*_FISH_LENGTHS) * self.width
        speed = random.uniform(*_FISH_SPEEDS) * (-1) ** number
        sprite = _fish_sprite(length, _FISH_COLORS[number % len(_FISH_COLORS)], random.uniform(*_FISH_STRIPES))
        depth = _HIGHEST_PATH + _PATHS_RANGE * (number + 0.5) / count
        sprite = sprite if speed > 0 else sprite[:, ::-1].copy()
        return _Fish(sprite, random.random(), depth, speed, _BOBBING_PHASES * random.random())

    def _draw_fish(self, fish: _Fish, time: float, image: Image, moving: Image) -> None:
        rows, columns = fish.sprite.shape[:2]
        speed = fish.speed - (_FISH_NEARNESS * _TRAVEL_SPEED if 'travel' in self.nuisances else 0)
        x = (fish.start + speed * time / _FISH_PATH_WIDTHS) % 1 * (self.width + columns) - columns
        y = (fish.depth + _FISH_BOBBING.at(time, fish.bobbing_phase)) * self.height - rows / 2
        _draw_sprite(fish.sprite, x, y, image, moving)

    def _draw_snow(self, time: float, image: Image) -> None:
        subpixels = 2**_SUBPIXEL_BITS
        for start_x, start_y, size, sinking in self._flakes:
            x = (start_x + _SNOW_DRIFT * time) % 1 * self.width
            y = (start_y + (_SLOWEST_SINKING + _SINKING_RANGE * sinking) * time) % 1 * self.height
            radius = (_SMALLEST_FLAKE_RADIUS + _FLAKE_RADIUS_RANGE * size**2) * self.width
            center = round(subpixels * x), round(subpixels * y)
            cv2.circle(image, center, round(subpixels * radius), _SNOW_COLOR, cv2.FILLED, cv2.LINE_AA, _SUBPIXEL_BITS)


def _draw_sprite(sprite: Image, x: float, y: float, image: Image, covered: Image) -> None:
    """Blend it into `image` with its corner at x and y, and mark its pixels in `covered`."""
    rows, columns = sprite.shape[:2]
    left, top = max(0, int(x)), max(0, int(y))
    box = np.s_[top : max(0, int(y) + rows), left : max(0, int(x) + columns)]
    if covered[box].size:
        shift = np.array([[1, 0, x - left], [0, 1, y - top]], np.float64)
        placed = cv2.warpAffine(sprite, shift, covered[box].shape[::-1], borderMode=cv2.BORDER_REPLICATE)
        opacity = placed[..., 3:] / np.float32(255)
        image[box] = placed[..., :3] * opacity + image[box] * (1 - opacity)
        covered[box][placed[..., 3] > _HALF_OPAQUE] = 255


def _smooth_noise(random: np.random.Generator, size: tuple[int, int], cells_across: int) -> Field:
    """It has about unit spread, and wraps from right to left."""
    width, height = size
    cells = random.normal(size=(math.ceil(cells_across * height / width) + 1, cells_across)).astype(np.float32)
    cells[:, -1] = cells[:, 0]
    return cv2.resize(cells, size, interpolation=cv2.INTER_CUBIC)


def _ground(random: np.random.Generator, frame_width: int, height: int) -> Image:
    """Water above a rocky seabed, as BGR and the seabed's opacity."""
    size = (_GROUND_WIDTHS * frame_width, height)
    depth = np.linspace(0, 1, height, dtype=np.float32)[:, None]
    horizon = sum((weight * _smooth_noise(random, size, cells)[0] for cells, weight in _HORIZON_NOISE), _HORIZON_DEPTH)
    opacity = np.clip((depth - horizon) * height + 0.5, 0, 1)
    shading = np.asarray(sum(weight * _smooth_noise(random, size, cells) for cells, weight in _SHADING_NOISE))
    rocks = np.clip(_ROCK_SHARPNESS * _smooth_noise(random, size, _ROCK_CELLS) - _ROCK_RARITY, 0, 1)[..., None]
    seabed = ((1 - rocks) * _SAND_COLOR + rocks * _ROCK_COLOR) * (_SEABED_BRIGHTNESS + shading)[..., None]
    return _with_opacity(_through_water(seabed, opacity, depth), opacity)


def _through_water(colors: NDArray[np.floating], opacity: NDArray[np.floating], depth: Field) -> NDArray[np.floating]:
    water = (_WATER_AT_TOP + (_WATER_AT_BOTTOM - _WATER_AT_TOP) * depth[..., None]).astype(np.float32)
    visibility = opacity * (_VISIBILITY_AT_TOP + (1 - _VISIBILITY_AT_TOP) * depth)
    transmission = visibility[..., None] * _SEABED_TRANSMISSION.astype(np.float32)
    return colors * transmission + water * (1 - transmission)


def _boulders(random: np.random.Generator, frame_width: int) -> list[_Boulder]:
    """Evenly spaced along the ground, and the farthest first."""
    boulders = []
    for place, depth in zip(random.permutation(_BOULDERS), np.linspace(*_BOULDER_DEPTHS, _BOULDERS), strict=True):
        width = random.uniform(*_BOULDER_WIDTHS) * float(np.interp(depth, *_NEARNESS_BY_DEPTH)) * frame_width
        boulders.append(_Boulder(_boulder_sprite(random, width, depth), place / _BOULDERS * _GROUND_WIDTHS, depth))
    return boulders


def _boulder_sprite(random: np.random.Generator, width: float, depth: float) -> Image:
    """A ragged dome that darkens towards its foot, as BGR and opacity, within a transparent border."""
    size = math.ceil(width), math.ceil(_BOULDER_HEIGHT * width)
    x, y = np.meshgrid(np.linspace(-1, 1, size[0]), np.linspace(0, 1, size[1]))
    radius = np.hypot(x, 2 * y**_BOULDER_SQUATNESS - 1)
    inside = _BOULDER_RADIUS + _BOULDER_RAGGEDNESS * _smooth_noise(random, size, _BOULDER_OUTLINE_CELLS) - radius
    opacity = np.clip(inside * width / 2 + 0.5, 0, 1)
    shading = sum(weight * _smooth_noise(random, size, cells) for cells, weight in _BOULDER_NOISE)
    rock = _ROCK_COLOR * (_BOULDER_BRIGHTNESS - _BOULDER_SHADOW * y + shading)[..., None]
    sprite = _with_opacity(_through_water(rock, np.ones_like(y), np.full((1, 1), depth, np.float32)), opacity)
    return np.pad(sprite, [(_SPRITE_BORDER_PIXELS,) * 2] * 2 + [(0, 0)])


def _fish_sprite(length: float, color: tuple[int, int, int], stripes: float) -> Image:
    """A fish heading right, `length` pixels long, as BGR and opacity, within a transparent border."""
    length, borders = max(length, _SHORTEST_FISH_PIXELS), 2 * _SPRITE_BORDER_PIXELS
    rows, columns = np.mgrid[: round(_SPRITE_HEIGHT * length) + borders, : round(length) + borders]
    x, y = (columns - _SPRITE_BORDER_PIXELS) / length, (rows - rows.mean()) / length
    # Each is roughly the distance from the outline of its part, positive inside.
    body = (1 - np.hypot((x - _BODY_CENTER) / _BODY_HALF_LENGTH, y / _BODY_HALF_HEIGHT)) * _BODY_HALF_HEIGHT
    tail = np.minimum(
        _TAIL_FLARE * (_TAIL_ROOT - x) - np.abs(y), x - _TAIL_TIP - _TAIL_FORK * (_TAIL_HALF_HEIGHT - np.abs(y))
    )
    opacity = np.clip(np.maximum(body, tail) * length + 0.5, 0, 1)
    pattern = np.tanh(_STRIPE_SHARPNESS * np.sin(2 * np.pi * stripes * x + _STRIPE_SLANT * y))
    is_skin = np.hypot(x - _EYE_CENTER[0], y - _EYE_CENTER[1]) > _EYE_RADIUS
    brightness = (_SKIN_BRIGHTNESS + _STRIPE_CONTRAST * pattern + _BELLY_BRIGHTENING * y) * is_skin
    skin = brightness[..., None] * np.array(color)
    return _with_opacity(skin * _FISH_TRANSMISSION + _WATER_AT_BOTTOM * (1 - _FISH_TRANSMISSION), opacity)


def _with_opacity(picture: NDArray[np.floating], opacity: NDArray[np.floating]) -> Image:
    return np.dstack([picture, 255 * opacity]).clip(0, 255).astype(np.uint8)
