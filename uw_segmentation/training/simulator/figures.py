"""Sprites that stand or move in the world: rocks, plants, animals and things at the lens, each with its truth."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from ...core.types import Image
from .camera_path import CameraPath
from .chance import Floats
from .raycasting import draw_sprite

_NEAREST_M = 0.15
# Until an animal has moved this far in view, it is part of the ground. Beyond the second distance it is foreground.
_UNMOVED_PX, _MOVED_PX = 0.2, 1.5
# An animal with less contrast than this share of the view's brightness cannot be seen, and is not scored.
_LEAST_CONTRAST = 0.02


class Sprite:
    """A BGRA picture at each size down to a few pixels, so that a distant one does not alias."""

    def __init__(self, picture: Image) -> None:
        self.aspect = picture.shape[0] / picture.shape[1]
        self._levels = [picture]
        while min(self._levels[-1].shape[:2]) > 4:
            self._levels.append(cv2.resize(self._levels[-1], None, fx=0.7, fy=0.7, interpolation=cv2.INTER_AREA))
        for number, level in enumerate(self._levels):
            self._levels[number] = level = cv2.copyMakeBorder(level, 1, 1, 1, 1, cv2.BORDER_REPLICATE)
            level[[0, -1], :, 3] = level[:, [0, -1], 3] = 0

    def at(self, width_px: float) -> tuple[Image, Floats]:
        """The picture for that width, and how far its clear border reaches beyond the square from −1 to 1."""
        level = next((level for level in self._levels if level.shape[1] - 2 <= 1.3 * width_px), self._levels[-1])
        sides = np.array(level.shape[1::-1], np.float32)
        return level, (sides - 1) / (sides - 2)


@dataclass
class Limb:
    sprite: Sprite
    joint: tuple[float, float]
    """In the body's square."""
    length: float
    angles: Floats


@dataclass
class Figure:
    """Each array has a row for each frame."""

    sprite: Sprite
    places: Floats
    width_m: float
    angles: Floats
    stretches: Floats
    """Of the width, as it turns. Negative is mirrored."""
    bends: Floats
    """As `draw_sprite` takes them."""
    gains: Floats
    alive: bool = False
    opacity: float = 1.0
    blur: float = 1.0
    caustic_share: float = 0.0
    limbs: list[Limb] = field(default_factory=list)
    present: Floats | None = None
    """For one that comes or goes between two frames, as in a time-lapse."""

    def film(self, path: CameraPath) -> None:
        """Work out where it is in each frame, and from when on it is foreground."""
        self.pixels, self.depths = path.project(self.places)
        self.radii_px = self.width_m / 2 * path.focals_px / np.maximum(self.depths, _NEAREST_M)
        reach = self.radii_px[:, None] * (1, self.sprite.aspect)
        self.in_view = (self.depths > _NEAREST_M) & (abs(self.pixels - path.centre) < path.centre + 1.5 * reach).all(1)
        if_unmoved, _ = path.project(np.concatenate([self.places[:1], self.places[:-1]]))
        beats = self.bends[:, 0] * abs(np.diff(self.bends[:, 3], prepend=self.bends[0, 3])) * reach[:, 1] / 2
        steps = np.linalg.norm(self.pixels - if_unmoved, axis=1) + beats
        if self.present is not None:
            self.in_view &= self.present
            steps[1:] += 2 * _MOVED_PX * (self.present[1:] > self.present[:-1])
        self._moved_px = np.cumsum(steps * self.in_view) * self.alive
        self._contrast = np.inf

    def draw(self, frame: int, level: float, water: Floats, canvas: Floats) -> None:
        """`level` is the view's mean brightness."""
        moved, invisible = self._moved_px[frame], self._contrast < _LEAST_CONTRAST * level
        truth = moved > _MOVED_PX, moved > _UNMOVED_PX and (moved <= _MOVED_PX or invisible)
        look = np.array([self.gains[frame], self.opacity, self.caustic_share, *truth], np.float32)
        self._contrast = self._draw_parts(frame, np.eye(2), self.pixels[frame], self.blur, look, water, canvas)

    def draw_shadow(self, frame: int, shadow: 'Shadow', water: Floats, canvas: Floats) -> None:
        feet = np.array([0, self.radii_px[frame] * self.sprite.aspect])
        centre = self.pixels[frame] + feet - shadow.slant @ feet + shadow.offset * self.radii_px[frame]
        look = np.array([self.gains[frame] * shadow.reflects, shadow.strength, 0, 0, 0], np.float32)
        self._draw_parts(frame, shadow.slant, centre, shadow.blur, look, water, canvas)

    def _draw_parts(
        self, frame: int, slant: Floats, centre: Floats, blur: float, look: Floats, water: Floats, canvas: Floats
    ) -> float:
        def draw(sprite: Sprite, axes: Floats, middle: Floats, bend: Floats) -> float:
            picture, margins = sprite.at(2 * np.hypot(*axes[:, 0]) / blur)
            (a, b), (c, d) = axes = axes * margins
            inverse = np.array([[d, -b], [-c, a]]) / (a * d - b * c)
            reach = abs(axes) @ (1 + 1.4 * abs(bend[1]), 1 + 1.2 * abs(bend[0])) + 1
            box = np.clip([middle - reach, middle + reach + 1], 0, canvas.shape[1::-1]).astype(np.int64).ravel()
            to_sprite = np.column_stack([inverse, -inverse @ middle]).astype(np.float32)
            return draw_sprite(picture, to_sprite, box, bend, float(self.depths[frame]), look, water, canvas)

        turned = slant @ _rotation(self.angles[frame]) * (self.radii_px[frame] * np.array([self.stretches[frame], 1]))
        body = turned * (1, self.sprite.aspect)
        for limb in self.limbs:
            axes = turned @ _rotation(limb.angles[frame]) * (limb.length, limb.length * limb.sprite.aspect)
            draw(limb.sprite, axes, centre + body @ limb.joint + 0.8 * axes[:, 0], np.zeros(4, np.float32))
        return draw(self.sprite, body, centre, self.bends[frame])


@dataclass(frozen=True)
class Shadow:
    slant: Floats
    """How a figure's shape is laid on the ground, about its feet."""
    offset: Floats
    strength: float
    blur: float
    reflects: bool = False
    """Whether it is a mirror image, as on a surface or a wet floor, and not a darkening."""


def _rotation(angle: float) -> Floats:
    cosine, sine = np.cos(angle), np.sin(angle)
    return np.array([[cosine, -sine], [sine, cosine]])
