"""What the judge's networks learn from: labelled examples go in, and batches of varied pictures come out, as cues.

Each batch depends on its number and the seed alone, so any number of processes makes the same ones.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from torch.utils.data import Dataset

from ...core.types import Image
from ...methods.kmeans.fitted_judge import Judge
from ...methods.kmeans.quantizer import histogram, quantize
from ...methods.kmeans.tile_cues import Floats, describe_tiles
from ...methods.kmeans.view import TILE, View
from ..examples import Example
from .variations import Variations

Batch = tuple[NDArray[Any], ...]
"""A network's inputs, and then the weights of foreground and of water in each place that it labels."""

_WHITE = 255
_WIDESCREEN_CHANCE, _WIDESCREEN_HEIGHT = 0.15, 184
# A pixel of a thin hazard counts as this many others. Unweighted, overlooking a rope would cost next to nothing.
# The level network must be sure of a rope, or the rope breaks into specks, which are removed.
_TILE_HAZARD_WEIGHT, _LEVEL_HAZARD_WEIGHT = 5, 16
# The judge is to suit every likely `histogram_radius`.
_HISTOGRAM_RADII = range(3, 11)


class Lessons(Dataset[Batch], ABC):
    def __init__(self, examples: Sequence[Example], batch_count: int, batch_size: int, seed: int) -> None:
        self._examples, self._batch_count, self._batch_size, self._seed = examples, batch_count, batch_size, seed

    def __len__(self) -> int:
        return self._batch_count

    def __getitem__(self, number: int) -> Batch:
        random = np.random.default_rng([self._seed, number])
        chosen = np.resize(random.permutation(len(self._examples)), self._batch_size).tolist()
        # Only pictures of one shape fit in a tensor. Padding would change what the network sees of borders.
        height, width = self._examples[chosen[0]].truth.shape
        if random.random() < _WIDESCREEN_CHANCE:
            height = min(height, _WIDESCREEN_HEIGHT)
        variations = Variations(self._examples, random)
        return self._batch([variations.of(self._examples[index], (width, height)) for index in chosen], random)

    @abstractmethod
    def _batch(self, varied: Sequence[tuple[Example, Image]], random: np.random.Generator) -> Batch:
        """`varied` holds pictures of one shape, each with the mask of its hazards."""


class TileLessons(Lessons):
    def _batch(self, varied: Sequence[tuple[Example, Image]], random: np.random.Generator) -> Batch:
        cues = np.stack([describe_tiles(View.of(example.image)).cues for example, _ in varied])
        return cues.astype(np.float16), *_class_weights(varied, TILE, _TILE_HAZARD_WEIGHT)


class LevelLessons(Lessons):
    """The groups that the tile network of `judge` leaves to the level network."""

    def __init__(self, examples: Sequence[Example], batch_count: int, batch_size: int, seed: int, judge: Judge) -> None:
        super().__init__(examples, batch_count, batch_size, seed)
        self._judge = judge

    def _batch(self, varied: Sequence[tuple[Example, Image]], random: np.random.Generator) -> Batch:
        """The groups' cues, each pixel's group counted from one or else zero, and the tiles' log-odds at each pixel."""
        tables, group_numbers, pixel_odds, group_count = [], [], [], 0
        for example, _ in varied:
            view = View.of(example.image)
            levels = quantize(histogram(view.grey), int(random.choice(_HISTOGRAM_RADII)))
            *_, groups = self._judge.groups(view, levels)
            tables.append(groups.cues)
            group_numbers.append(np.zeros_like(groups.pixel_odds))
            groups.add(group_count + 1 + np.arange(len(groups.cues), dtype=np.float32), group_numbers[-1])
            pixel_odds.append(groups.pixel_odds)
            group_count += len(groups.cues)
        inputs = np.concatenate(tables), np.stack(group_numbers).astype(np.int32), np.stack(pixel_odds)
        return *inputs, *_class_weights(varied, 1, _LEVEL_HAZARD_WEIGHT)


def _class_weights(varied: Sequence[tuple[Example, Image]], side: int, hazard_weight: int) -> tuple[Floats, Floats]:
    """Of foreground and of water, in squares of that side. They sum to one where a square is plainly labelled."""

    def shares(masks: Sequence[Image]) -> Floats:
        return np.stack([_block_means(mask, side) for mask in masks]) * np.float32(1 / _WHITE)

    truth = shares([example.truth for example, _ in varied])
    water = shares([cv2.subtract(example.scored, example.truth) for example, _ in varied])
    hazards = shares([hazards for _, hazards in varied])
    return truth + (hazard_weight - 1) * hazards, water


def _block_means(mask: Image, side: int) -> Image:
    while side > 1:  # OpenCV halves many times as fast as it shrinks by any other factor
        mask, side = cv2.resize(mask, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), side // 2
    return mask
