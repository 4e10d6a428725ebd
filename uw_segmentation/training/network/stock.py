"""What training scenes are made of. Labelled photographs go in; backdrops and sprites come out.

A backdrop's planes are blue, green, red, ground and animal. A sprite's are blue, green, red and opacity.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from ...core.types import Image
from ..simulator import materials
from ..simulator.chance import Chance

BACKDROP_SIZE = materials.TEXTURE_SIZE
SPRITE_SIZE = 160
_LEAST_SPRITE_PX = 250
# An animal with more of its outline on the picture's edge would be pasted with a straight cut.
_MOST_EDGE_SHARE = 0.12


class Sprite(NamedTuple):
    planes: Image
    light: Sequence[float]
    """The mean colour of the picture that it came from."""
    is_animal: bool


def read_photographs(folder: Path) -> list[Image]:
    """The five planes of each picture in `images` that has a file in `classes`, with SUIM's class numbers."""
    labelled = materials.labelled_photographs(folder)
    photographs = [np.dstack([image, solid & ~animals, animals]) for image, solid, animals in labelled]
    if not any(any(animal_sprites(photograph)) for photograph in photographs):
        raise ValueError(f"{folder} needs images/ and classes/, with some whole animals in SUIM's class numbers.")
    return photographs


def animal_sprites(photograph: Image) -> Iterator[Sprite]:
    _, labels, stats, _ = cv2.connectedComponentsWithStats(np.ascontiguousarray(photograph[..., 4]))
    on_edge = np.bincount(np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]]), minlength=len(stats))
    light = photograph[::8, ::8, :3].mean((0, 1)).tolist()
    for label, (left, top, width, height, area) in enumerate(stats[1:], 1):
        if area >= _LEAST_SPRITE_PX and on_edge[label] <= _MOST_EDGE_SHARE * 2 * (width + height):
            box = np.s_[top : top + height, left : left + width]
            sprite = _sprite(photograph[box][..., :3], (labels[box] == label) * np.uint8(255))
            # Large animals are sharper and more varied, so they are pasted more often.
            yield from [Sprite(sprite, light, True)] * (1 + (area > 6 * _LEAST_SPRITE_PX))


def lifeless_sprite(chance: Chance, photographs: Sequence[Image]) -> Sprite:
    """A rock, a weed or a piece of gear. Without these, whatever was pasted would be an animal."""
    photograph = photographs[int(chance.integers(len(photographs)))]
    kind = chance.choice(3, p=(0.5, 0.2, 0.3))
    outline = (materials.blob, materials.branches, _gear)[kind](chance)
    height, width = outline.shape
    patch = cv2.resize(photograph, BACKDROP_SIZE)[-height:, chance.integers(BACKDROP_SIZE[0] - width) :][:, :width]
    if kind < 2 and not patch[..., 4].any() and patch[..., 3].mean() > 128:
        return Sprite(_sprite(patch[..., :3], outline), photograph[::8, ::8, :3].mean((0, 1)).tolist(), False)
    if kind == 0:  # a plain blob could be a distant fish
        outline = _gear(chance)
    paint = materials.clutter(chance) if chance.happens(0.3) else materials.mottled(chance) * chance.uniform(0.6, 2)
    return Sprite(_sprite(cv2.resize(materials.to_bytes(paint), outline.shape[::-1]), outline), (110, 110, 110), False)


def drawn_backdrop(chance: Chance) -> Image:
    """Mud, clutter or tiled walls, which photographs of reefs lack."""
    if chance.happens(0.4):
        picture = materials.mottled(chance)
    else:
        picture = materials.clutter(chance) if chance.happens(0.35) else _basin(chance)
    solid = np.full(picture.shape[:2], 255, np.uint8)
    return np.dstack([materials.to_bytes(picture), solid, ~solid])


def _basin(chance: Chance) -> Image:
    """The view along a tank or a pool: a floor and two walls with lines on them, under a rippled surface."""
    width, height = BACKDROP_SIZE
    y, x = np.mgrid[: 2 * height, : 2 * width].astype(np.float32) / (2 * width)
    x, y = x - chance.uniform(0.1, 0.9), y - chance.uniform(0.05, 0.45)
    to_wall = chance.scale(1, 6) / (abs(x) + 1e-3)
    to_level = np.where(y > 0, 1, chance.scale(0.2, 1.5)) / (abs(y) + 1e-3)
    depth = np.minimum(np.minimum(to_wall, to_level), chance.scale(8, 40))
    across = np.where(to_wall < to_level, y, x) * depth + chance.random()
    lanes = across * chance.uniform(0.3, 1.2) % 1 < chance.uniform(0, 0.25)
    tiles = chance.scale(2, 10)
    joints = (across * tiles % 1 < 0.12) | (depth * tiles % 1 < 0.12)
    shade = (1 - chance.uniform(0.4, 0.95) * lanes) * (1 - chance.uniform(0, 0.3) * joints)
    shade = shade * np.where(to_wall < to_level, chance.uniform(0.6, 1.2), 1)
    waves = materials.smooth_noise(chance, (256, 256), int(chance.scale(15, 70)))
    waves = waves[(depth * 40).astype(int) % 256, (across * 30).astype(int) % 256]
    shade = np.where((y < 0) & (to_level <= depth), np.exp(chance.uniform(0.2, 0.9) * waves), shade)
    clarity = np.exp(-depth / chance.scale(6, 40))[..., None]
    water = chance.uniform((90, 90, 10), (230, 200, 130))
    picture = water * (shade[..., None] * clarity + chance.uniform(0.4, 1) * (1 - clarity))
    return cv2.resize(materials.to_bytes(picture), BACKDROP_SIZE, interpolation=cv2.INTER_AREA)


def _gear(chance: Chance) -> Image:
    """A ball, a board or a ring, perhaps on a line."""
    shape, radius = np.zeros((120, 120), np.uint8), int(chance.uniform(10, 40))
    kind = chance.choice(4)
    if kind == 0:
        cv2.rectangle(shape, (60 - radius, 0), (60 + radius, int(chance.uniform(8, 80))), 255, cv2.FILLED)
    elif kind < 3:
        cv2.circle(shape, (60, radius + 2), radius, 255, cv2.FILLED if chance.happens(0.8) else 4, cv2.LINE_AA)
    if kind == 3 or chance.happens(0.6):
        cv2.line(shape, (60, 5), (int(chance.normal(60, 8)), 120), 255, int(chance.scale(1, 9)), cv2.LINE_AA)
    return shape


def _sprite(picture: Image, opacity: Image) -> Image:
    """Centred in a square, with a clear margin."""
    height, width = opacity.shape
    zoom = (SPRITE_SIZE - 8) / max(height, width)
    shift = [[zoom, 0, (SPRITE_SIZE - zoom * width) / 2], [0, zoom, (SPRITE_SIZE - zoom * height) / 2]]
    placing = np.array(shift), (SPRITE_SIZE, SPRITE_SIZE)
    colors = cv2.warpAffine(np.ascontiguousarray(picture), *placing, borderMode=cv2.BORDER_REPLICATE)
    # Labels are drawn loosely, and a rim of the old water would give the pasting away.
    tight = cv2.erode(cv2.warpAffine(opacity, *placing), np.ones((3, 3), np.uint8))
    return np.dstack([colors, cv2.blur(tight, (3, 3))])
