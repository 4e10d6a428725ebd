"""What scenes are made of. A folder of labelled photographs goes in; random textures and sprites come out.

The folder has `images` and `classes`, with SUIM's class numbers.
"""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from ...core.types import Image
from .chance import Chance, Floats

TEXTURE_SIZE = 320, 240
_WATER, _ANIMAL_CLASSES = 0, (1, 4, 6)
_LEAST_CUT_OUT_PX = 400
# A photograph with a smaller share of animals counts as empty ground.
_FEW_ANIMALS = 0.01


def labelled_photographs(folder: Path) -> Iterator[tuple[Image, Image, Image]]:
    """Each picture that has classes, with the 0/255 masks of all that is not water and of its animals."""
    for path in sorted((folder / 'images').glob('*')):
        if (labels := folder / 'classes' / f'{path.stem}.png').is_file():
            classes, white = cv2.imread(str(labels), cv2.IMREAD_GRAYSCALE), np.uint8(255)
            yield cv2.imread(str(path)), (classes != _WATER) * white, np.isin(classes, _ANIMAL_CLASSES) * white


class Materials:
    def __init__(self, folder: Path) -> None:
        self._photographs: list[tuple[Image, Image]] = []
        self._empty: list[tuple[Image, Image]] = []
        self._cut_outs: list[Image] = []
        for image, solid, animals in labelled_photographs(folder):
            self._add(image, solid, animals)
        if not self._cut_outs or not self._empty:
            raise ValueError(f'{folder} needs images/ and classes/, with some whole animals and some empty ground.')

    def _add(self, image: Image, solid: Image, animals: Image) -> None:
        photograph = cv2.resize(image, TEXTURE_SIZE, interpolation=cv2.INTER_AREA), cv2.resize(solid, TEXTURE_SIZE)
        self._photographs.append(photograph)
        if np.count_nonzero(animals) / animals.size < _FEW_ANIMALS:
            self._empty.append(photograph)
        _, labels, stats, _ = cv2.connectedComponentsWithStats(animals)
        for label, (left, top, width, height, area) in enumerate(stats[1:], 1):
            whole = left > 0 and top > 0 and left + width < image.shape[1] and top + height < image.shape[0]
            if whole and area >= _LEAST_CUT_OUT_PX:
                box = np.s_[top : top + height, left : left + width]
                self._cut_outs.append(np.dstack([image[box], (labels[box] == label).astype(np.uint8) * 255]))

    def _photograph(self, chance: Chance) -> tuple[Image, Image]:
        # A still animal in the picture teaches that looks alone do not make foreground.
        pool = self._empty if chance.happens(0.8) else self._photographs
        return pool[chance.integers(len(pool))]

    def backdrop(self, chance: Chance, underwater: bool) -> Image:
        """A whole view."""
        if underwater and chance.happens(0.1):  # open water, where a channel may be black or clipped
            color = chance.uniform((60, 70, -40), (290, 200, 90)) * chance.scale(0.4, 1.1)
            shading = 1 + chance.sometimes(0.8, 0.01, 0.15) * smooth_noise(chance, TEXTURE_SIZE, 1)
            return to_bytes(shading[..., None] * color)
        if chance.happens(0.9 if underwater else 0.3):
            return _recoloured(self._photograph(chance)[0], chance, 0.25 if underwater else 0.9)
        return self.texture(chance, underwater)

    def texture(self, chance: Chance, underwater: bool) -> Image:
        """A surface."""
        kind = chance.choice(3, p=(0.7, 0.1, 0.2) if underwater else (0.25, 0.5, 0.25))
        if kind == 0:
            image = self._photograph(chance)[0]
            lower_part = cv2.resize(image[chance.integers(len(image) // 2) :], TEXTURE_SIZE)
            return _recoloured(lower_part, chance, 0.4 if underwater else 0.9)
        picture = clutter(chance) if kind == 1 else mottled(chance)
        grain = cv2.cvtColor(self._photograph(chance)[0], cv2.COLOR_BGR2GRAY).astype(np.float32)
        grain -= cv2.blur(grain, (15, 15))
        return to_bytes(picture * (1 + chance.scale(0.0005, 0.015) * grain[..., None]))

    def animal(self, chance: Chance, underwater: bool) -> Image:
        """A BGRA sprite."""
        cut_out = self._cut_outs[chance.integers(len(self._cut_outs))]
        if chance.happens(0.7 if underwater else 0.2):
            return np.dstack([_recoloured(cut_out[..., :3].copy(), chance, 0.6), cut_out[..., 3]])
        outline = cut_out[..., 3] if chance.happens(0.35) else blob(chance)
        return self.skinned(outline, chance, underwater)

    def speck(self, chance: Chance) -> Image:
        """A BGRA sprite of an animal that is too far away to have a shape or a pattern."""
        height = int(chance.integers(16, 41))
        outline = cv2.ellipse(np.zeros((height, 40), np.uint8), ((20, height / 2), (40, height), 0), 255, cv2.FILLED)
        return np.dstack([np.full((height, 40, 3), chance.color(), np.uint8), outline])

    def skinned(self, outline: Image, chance: Chance, underwater: bool) -> Image:
        """A BGRA sprite of that shape: plain, patched like clothes, or textured."""
        height, width = outline.shape
        if chance.happens(0.45):
            texture, zoom = self.texture(chance, underwater), chance.uniform(0.15, 1)
            skin = cv2.resize(texture[: int(len(texture) * zoom), : int(len(texture) * zoom)], (width, height))
        else:
            skin = np.full((height, width, 3), chance.color(), np.float32)
            for _ in range(chance.choice([0, 0, 1, 2, 4, 9])):
                corners = (chance.uniform(-0.3, 1.3, (4, 2)) * (width, height)).astype(np.int32)
                cv2.fillConvexPoly(skin, cv2.convexHull(corners), chance.color().tolist())
            skin *= 1 + chance.sometimes(0.8, 0.02, 0.3) * smooth_noise(chance, (width, height), 4)[..., None]
        return np.dstack([to_bytes(skin), outline])

    def rock(self, chance: Chance, underwater: bool) -> Image:
        """A BGRA sprite of something that belongs to the ground."""
        if chance.happens(0.08):
            return self.animal(chance, underwater)
        outline = blob(chance) if chance.happens(0.8) else branches(chance)
        if not underwater:
            return self.skinned(outline, chance, underwater)
        image, solid = self._photograph(chance)
        height, width = outline.shape
        top, left = (chance.integers(room + 1) for room in np.subtract(solid.shape, outline.shape))
        box = np.s_[max(top, (len(solid) - height) // 2) :, left:]
        shape = np.minimum(outline, solid[box][:height, :width])
        shape = shape if shape.sum() > outline.sum() / 3 else outline
        return np.dstack([_recoloured(image[box][:height, :width].copy(), chance, 0.4), shape])

    def plant(self, chance: Chance, underwater: bool) -> Image:
        return self.skinned(branches(chance), chance, underwater)


def smooth_noise(chance: Chance, size: tuple[int, int], cells: int) -> Floats:
    """Of about unit deviation."""
    coarse = chance.standard_normal((cells + 1, cells + 1), np.float32)
    return cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)


def to_bytes(picture: Floats | Image) -> Image:
    return np.clip(picture, 0, 255).astype(np.uint8)


def _recoloured(image: Image, chance: Chance, probability: float) -> Image:
    """Another water's colours, or none at all, as in air."""
    if not chance.happens(probability):
        return image
    means = np.array(cv2.mean(image)[:3]) + 20
    balance = np.diag((means.mean() / means) ** chance.random() * np.exp(chance.normal(0, 0.2, 3)))
    saturation = chance.uniform(0.2, 1.4)
    mixing = saturation * np.eye(3) + (1 - saturation) / 3
    order = chance.permutation(3) if chance.happens(0.7) else np.arange(3)
    return cv2.transform(image, chance.scale(0.5, 1.5) * (mixing @ balance)[order])


def mottled(chance: Chance) -> Floats:
    """Sand, mud, grass or a bare wall."""
    roughness = chance.uniform(-0.6, 0.2)
    noise = np.sum([smooth_noise(chance, TEXTURE_SIZE, n) * (n / 3) ** roughness for n in (3, 9, 27, 80)], axis=0)
    base = chance.color() * 0.8 + 30
    return base + (noise * chance.scale(0.01, 0.2))[..., None] * (base + chance.normal(0, 15, 3)).astype(np.float32)


def clutter(chance: Chance) -> Floats:
    """Overlapping boxes, discs and lines of all sizes, as in pools, harbours and rooms."""
    picture = np.full((*TEXTURE_SIZE[::-1], 3), chance.color(), np.uint8)
    palette, tilt = [chance.color() for _ in range(chance.integers(2, 12))], chance.choice([0, 3, 60])
    for side in sorted((chance.scale(3, 220) for _ in range(int(chance.scale(8, 250)))), reverse=True):
        color = (palette[chance.integers(len(palette))] * chance.uniform(0.7, 1.3)).tolist()
        sides = (side, side * chance.scale(0.03, 1) + 1)[:: chance.sign()]
        box = tuple(chance.random(2) * TEXTURE_SIZE), sides, chance.normal(0, tilt)
        if chance.happens(0.25):
            cv2.ellipse(picture, box, color, cv2.FILLED, cv2.LINE_AA)
        else:
            cv2.fillConvexPoly(picture, cv2.boxPoints(box).astype(np.int32), color, cv2.LINE_AA)
    return picture * (1 + chance.uniform(0, 0.15) * smooth_noise(chance, TEXTURE_SIZE, 3)[..., None])


def blob(chance: Chance) -> Image:
    """From an ellipse to a box, more or less ragged."""
    width, height = (120, int(chance.uniform(35, 120)))[:: 1 if chance.happens(0.7) else -1]
    angles, squareness = np.linspace(0, 2 * np.pi, 80, endpoint=False), chance.choice([2, 2, 3, 8])
    radii = (abs(np.cos(angles)) ** squareness + abs(np.sin(angles)) ** squareness) ** (-1 / squareness)
    raggedness = chance.uniform(0, 0.35)
    for waves in range(2, 12):
        radii *= 1 + raggedness / waves * chance.normal() * np.sin(waves * angles + chance.uniform(0, 2 * np.pi))
    points = np.column_stack([np.cos(angles), np.sin(angles)]) * radii[:, None]
    points = (points - points.min(axis=0)) / np.ptp(points, axis=0) * (width - 1, height - 1)
    return cv2.fillPoly(np.zeros((height, width), np.uint8), [points.astype(np.int32)], 255, cv2.LINE_AA)


def branches(chance: Chance) -> Image:
    """Weed, a bush or a pole, rooted at the bottom."""
    side, thickness, spread = 120, int(chance.scale(1.5, 9)), chance.uniform(0.05, 0.5)
    shape = np.zeros((side, side), np.uint8)
    for _ in range(int(chance.scale(1, 25))):
        headings = chance.normal(0, spread) + np.cumsum(chance.normal(0, spread / 2, 8))
        steps = np.column_stack([np.sin(headings), -np.cos(headings)]) * chance.uniform(7, 15)
        points = (np.cumsum(steps, axis=0) - steps[0] + (side / 2 + chance.normal(0, 8), side)).astype(np.int32)
        cv2.polylines(shape, [points], False, 255, thickness, cv2.LINE_AA)
        for point in points[3:] if spread > 0.3 else ():
            cv2.circle(shape, (point + chance.integers(-8, 9, 2)).tolist(), int(chance.integers(1, 6)), 255, cv2.FILLED)
    return shape
