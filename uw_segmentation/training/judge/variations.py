"""Data augmentation: a labelled picture goes in, and a random variation of it comes out, with its labels to match.

The variations stand in for the waters, lamps and cameras that a collection lacks. In the tables below, a pair is a
range that is drawn from evenly, a spread is a standard deviation, and lengths are in pixels of the view.
"""

import functools
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ...core.types import Image
from ...methods.kmeans.view import TILE, VIEW_SIZE
from ..examples import Example
from .hazards import with_hazards
from .murk import in_murk

_WHITE = 255
# The weights of blue, green and red in grey.
_LUMA = np.array([0.114, 0.587, 0.299])
_NARROW_BLUR, _WIDE_BLUR = (3, 3), (5, 5)


class _Framing:
    # The crop's width, as a share of the picture's. Close-ups are often all water, or have none.
    CROP = (0.7, 1.15)
    CLOSE_UP_CHANCE, CLOSE_UP_CROP = 0.12, (0.3, 0.7)
    TILT_SPREAD_RADIANS = 0.08
    UPSIDE_DOWN_CHANCE, SIDEWAYS_CHANCE = 0.08, 0.02
    STRETCH = (0.88, 1.12)


class _EmptyWater:
    CHANCE = 0.07
    MIN_WATER_SHARE = 0.1
    BLUR_SIGMA_TILES = (3, 12)
    # The weight of the water's mean colour. A little fills the places far from any water, and much makes all alike.
    MEAN_WEIGHT = 0.02
    UNIFORM_CHANCE, UNIFORM_MEAN_WEIGHT = 0.2, 100


class _Ovals:
    CHANCE = 0.1
    MAX_COUNT = 4
    # Natural logarithms of the side of the patch that is magnified to fill an oval, and of the oval's length.
    LOG_PATCH_SIDE, LOG_LENGTH = (1, 5), (2.5, 5)
    WIDTH_TO_LENGTH = (0.3, 1)
    TILT_SPREAD_DEGREES = 30
    # In grey values: how far an oval must differ from what it covers, and the mean of its patch's mask.
    MIN_CONTRAST, MIN_PATCH_TRUTH = 25, 230


class _Additions:
    HAZARD_CHANCE, HAZARD_CHANCE_IN_EMPTY_WATER = 0.18, 0.45
    MURK_CHANCE = 0.16


class _Lamp:
    CHANCE, CHANCE_IN_EMPTY_WATER = 0.08, 0.5
    # The beam is exp(-falloff × r²) around its centre, where the frame's edges are at ±1.
    CENTRE, FALLOFF = (-0.7, 0.7), (0.1, 2.2)
    AMBIENT_LIGHT = (0, 0.3)
    BACKSCATTER_CHANCE, BACKSCATTER_CONTRAST, BACKSCATTER_GREY = 0.5, (0.3, 1), (0, 110)
    DARK_WATER_BRIGHTNESS = (0.02, 0.5)


class _Color:
    # These orders of the channels turn blue water green or brown.
    SWAP_CHANCE, SWAPS, SWAP_DESATURATION = 0.35, ([1, 0, 2], [2, 0, 1], [2, 1, 0], [1, 2, 0]), (0, 0.5)
    DESATURATION = (-0.15, 0.25)
    LOG_GAIN_SPREAD = 0.08
    # A mono camera, or with a tint, water so murky that it colours everything alike.
    MONO_CHANCE = 0.16
    TINT_CHANCE, LOG_TINT_SPREAD = 0.35, 0.35
    LOG_EXPOSURE_MEAN, LOG_EXPOSURE_SPREAD = -0.05, 0.15
    DIM_CHANCE, DIM_EXPOSURE = 0.08, (0.3, 0.8)
    HAZE_CHANCE, HAZE = 0.15, (0, 0.6)


class _Camera:
    BLUR_CHANCE, BLUR_SIGMA = 0.1, (0.5, 1.3)
    # Sharpening is common, since the resampling of the crop has softened every picture.
    SHARPEN_CHANCE, SHARPEN_AMOUNT = 0.5, (0.2, 1)
    SNOW_CHANCE, FLAKE_COUNT, FLAKE_GREY, FLAKE_SIGMA = 0.06, (10, 300), (30, 255), (0.4, 1)
    NOISE_CHANCE, GREY_NOISE_CHANCE, LOG_NOISE_SPREAD = 0.25, 0.5, (-0.7, 2)


class _Bars:
    CHANCE, AT_THE_SIDES_CHANCE = 0.04, 0.3
    THICKNESS = (2, 40)
    # A third of them have the black of limited-range video.
    BLACKS = (0, 0, 16)


class Variations:
    """Varies pictures. `examples` are those from which pasted objects are cut."""

    def __init__(self, examples: Sequence[Example], random: np.random.Generator) -> None:
        self._examples = examples
        self._random = random

    def of(self, example: Example, size: tuple[int, int]) -> tuple[Example, Image]:
        """A variation of that width and height, and a mask of the thin hazards that were drawn in it."""
        example = self._reframed(example, *size)
        if empty := self._chance(_EmptyWater.CHANCE):
            example = self._emptied(example)
        if self._chance(_Ovals.CHANCE):
            example = self._with_ovals(example)
        if self._chance(_Additions.MURK_CHANCE):
            example = in_murk(example, self._random)
            image = example.image
        elif self._chance(_Lamp.CHANCE_IN_EMPTY_WATER if empty else _Lamp.CHANCE):
            image = self._recolored(self._lamp_lit(example))
        else:
            image = self._recolored(example.image)
        truth, scored, seen = example.truth, example.scored, np.zeros_like(example.truth)
        if self._chance(_Additions.HAZARD_CHANCE_IN_EMPTY_WATER if empty else _Additions.HAZARD_CHANCE):
            image, hazards, seen = with_hazards(image, self._random)
            truth = cv2.max(truth, seen)
            scored = cv2.max(cv2.subtract(scored, hazards - seen), truth)
        example = Example(self._through_camera(image), truth, scored)
        if self._chance(_Bars.CHANCE):
            example = self._letterboxed(example)
        return example, cv2.min(seen, example.truth)

    def _chance(self, probability: float) -> bool:
        return self._random.random() < probability

    def _reframed(self, example: Example, width: int, height: int) -> Example:
        """Cropped, tilted, stretched and mirrored."""
        random = self._random
        old_size, size = np.array(example.truth.shape[::-1]), np.array([width, height])
        crop = random.uniform(*(_Framing.CLOSE_UP_CROP if self._chance(_Framing.CLOSE_UP_CHANCE) else _Framing.CROP))
        crop *= (old_size / size).min()
        tilt = random.normal(0, _Framing.TILT_SPREAD_RADIANS)
        tilt += np.pi * self._chance(_Framing.UPSIDE_DOWN_CHANCE)
        tilt += np.pi / 2 * self._chance(_Framing.SIDEWAYS_CHANCE)
        axes = crop * np.array([[np.cos(tilt), -np.sin(tilt)], [np.sin(tilt), np.cos(tilt)]])
        axes[:, 0] *= random.choice((-1, 1)) * random.uniform(*_Framing.STRETCH)
        centre = (old_size + random.uniform(-1, 1, 2) * np.abs(old_size - crop * size)) / 2
        matrix = np.column_stack([axes, centre - axes @ size / 2])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP

        def warped(plane: Image) -> Image:
            return cv2.warpAffine(plane, matrix, (width, height), flags=flags, borderMode=cv2.BORDER_REFLECT)

        truth = warped(example.truth)
        # Warping is the dearest step, and most pictures are scored everywhere.
        scored = np.full_like(truth, _WHITE) if example.scored.min() == _WHITE else warped(example.scored)
        return Example(warped(example.image), truth, scored)

    def _emptied(self, example: Example) -> Example:
        """The picture's water, spread over the whole frame."""
        is_water = (example.scored > example.truth)[::TILE, ::TILE, None].astype(np.float32)
        if is_water.mean() < _EmptyWater.MIN_WATER_SHARE:
            return example
        # Blurring colours and weights alike, then dividing, averages over the water alone.
        planes = np.dstack([example.image[::TILE, ::TILE] * is_water, is_water])
        blurred = cv2.GaussianBlur(planes, (0, 0), self._random.uniform(*_EmptyWater.BLUR_SIGMA_TILES))
        uniform = self._chance(_EmptyWater.UNIFORM_CHANCE)
        blurred += planes.mean(axis=(0, 1)) * (_EmptyWater.UNIFORM_MEAN_WEIGHT if uniform else _EmptyWater.MEAN_WEIGHT)
        image = cv2.convertScaleAbs(cv2.resize(blurred[..., :-1] / blurred[..., -1:], example.truth.shape[::-1]))
        return Example(image, np.zeros_like(example.truth), np.full_like(example.truth, _WHITE))

    def _with_ovals(self, example: Example) -> Example:
        """With ovals cut from another picture's foreground, some so magnified that they are plain."""
        random = self._random
        donor = self._examples[int(random.integers(len(self._examples)))]
        size = example.truth.shape[::-1]
        image, truth = example.image.copy(), example.truth.copy()
        for _ in range(random.integers(1, _Ovals.MAX_COUNT + 1)):
            y, x = random.integers(donor.truth.shape)
            side = int(np.exp(random.uniform(*_Ovals.LOG_PATCH_SIDE)))
            patch = np.s_[y : y + side, x : x + side]
            length = np.exp(random.uniform(*_Ovals.LOG_LENGTH))
            centre = random.uniform(0, size).tolist()
            axes = length, length * random.uniform(*_Ovals.WIDTH_TO_LENGTH)
            oval = np.zeros_like(truth)
            cv2.ellipse(oval, (centre, axes, random.normal(0, _Ovals.TILT_SPREAD_DEGREES)), _WHITE, cv2.FILLED)
            fill = cv2.resize(donor.image[patch], size)
            contrast = np.abs(np.subtract(cv2.mean(fill, oval), cv2.mean(image, oval))).max()
            if contrast > _Ovals.MIN_CONTRAST and donor.truth[patch].mean() > _Ovals.MIN_PATCH_TRUTH:
                cv2.copyTo(fill, oval, image)
                truth |= oval
        return Example(image, truth, example.scored)

    def _lamp_lit(self, example: Example) -> Image:
        """The light falls off around a spot, in water that is either black or aglow with backscatter."""
        random = self._random
        y, x = (np.linspace(-1, 1, length) + random.uniform(*_Lamp.CENTRE) for length in example.truth.shape)
        falloff = random.uniform(*_Lamp.FALLOFF)
        beam = np.outer(np.exp(-falloff * y * y), np.exp(-falloff * x * x)).astype(np.float32)
        beam += np.float32(random.uniform(*_Lamp.AMBIENT_LIGHT)) * (1 - beam)
        if self._chance(_Lamp.BACKSCATTER_CHANCE):
            contrast, glow = random.uniform(*_Lamp.BACKSCATTER_CONTRAST), random.uniform(*_Lamp.BACKSCATTER_GREY)
            image = cv2.convertScaleAbs(example.image, alpha=contrast, beta=glow)
        else:
            image, water = example.image, np.float32(random.uniform(*_Lamp.DARK_WATER_BRIGHTNESS))
            beam *= water + (1 - water) / _WHITE * cv2.blur(example.truth, _NARROW_BLUR).astype(np.float32)
        return cv2.multiply(image, _as_three_channels(beam), dtype=cv2.CV_8U)

    def _recolored(self, image: Image) -> Image:
        """In other water and at another exposure, all by one colour matrix and one offset."""
        random = self._random
        mix = np.eye(3)
        if self._chance(_Color.SWAP_CHANCE):
            swapped = mix[_Color.SWAPS[random.integers(len(_Color.SWAPS))]]
            mix = swapped + random.uniform(*_Color.SWAP_DESATURATION) * (_LUMA - swapped)
        mix = mix + random.uniform(*_Color.DESATURATION) * (_LUMA - mix)
        mix *= self._channel_gains(_Color.LOG_GAIN_SPREAD)
        if self._chance(_Color.MONO_CHANCE):
            tint = self._channel_gains(_Color.LOG_TINT_SPREAD) if self._chance(_Color.TINT_CHANCE) else np.ones((3, 1))
            mix = tint / tint.max() * _LUMA
        exposure = np.exp(random.normal(_Color.LOG_EXPOSURE_MEAN, _Color.LOG_EXPOSURE_SPREAD))
        if self._chance(_Color.DIM_CHANCE):
            exposure *= random.uniform(*_Color.DIM_EXPOSURE)
        haze = random.uniform(*_Color.HAZE) if self._chance(_Color.HAZE_CHANCE) else 0
        veil = haze * mix @ cv2.mean(image)[:3]
        return cv2.transform(image, exposure * np.column_stack([(1 - haze) * mix, veil]))

    def _channel_gains(self, log_spread: float) -> NDArray[np.float64]:
        return np.exp(self._random.normal(0, log_spread, (3, 1)))

    def _through_camera(self, image: Image) -> Image:
        """With a lens's blur or a camera's sharpening, marine snow, and a sensor's noise."""
        random = self._random
        height, width, _ = image.shape
        if self._chance(_Camera.BLUR_CHANCE):
            image = cv2.GaussianBlur(image, _WIDE_BLUR, random.uniform(*_Camera.BLUR_SIGMA))
        elif self._chance(_Camera.SHARPEN_CHANCE):
            amount = random.uniform(*_Camera.SHARPEN_AMOUNT)
            image = cv2.addWeighted(image, 1 + amount, cv2.GaussianBlur(image, _NARROW_BLUR, 0), -amount, 0)
        if self._chance(_Camera.SNOW_CHANCE):
            flakes = np.zeros((height, width), np.uint8)
            count = random.integers(*_Camera.FLAKE_COUNT)
            flakes.flat[random.integers(flakes.size, size=count)] = random.integers(*_Camera.FLAKE_GREY, count)
            flakes = cv2.GaussianBlur(flakes, _WIDE_BLUR, random.uniform(*_Camera.FLAKE_SIGMA))
            image = cv2.add(image, _as_three_channels(flakes))
        if self._chance(_Camera.NOISE_CHANCE):
            y, x = random.integers(VIEW_SIZE, size=2)
            noise = _noise()[y : y + height, x : x + width]
            if self._chance(_Camera.GREY_NOISE_CHANCE):
                noise = _as_three_channels(cv2.extractChannel(noise, 0))
            spread = np.exp(random.uniform(*_Camera.LOG_NOISE_SPREAD))
            image = cv2.addWeighted(image, 1, noise, spread, 0, dtype=cv2.CV_8U)
        return image

    def _letterboxed(self, example: Example) -> Example:
        """With black bars, which are background."""
        image, truth = example.image.copy(), example.truth.copy()
        axis = int(self._chance(_Bars.AT_THE_SIDES_CHANCE))
        thickness, black = self._random.integers(*_Bars.THICKNESS), self._random.choice(_Bars.BLACKS)
        for plane, value in ((image.swapaxes(0, axis), black), (truth.swapaxes(0, axis), 0)):
            plane[:thickness] = plane[-thickness:] = value
        return Example(image, truth, example.scored)


@functools.cache
def _noise() -> NDArray[np.float32]:
    """Drawing noise is slow, so each picture takes a random window of this."""
    return np.random.default_rng(0).standard_normal((2 * VIEW_SIZE, 2 * VIEW_SIZE, 3), np.float32)


def _as_three_channels(plane: NDArray[Any]) -> NDArray[Any]:
    return cv2.merge([plane] * 3)
