"""Trains the judge's networks with PyTorch: labelled examples go in, and weights come out.

Both learn by cross-entropy. First the tile network learns each tile's share of foreground. Then the level network
learns to correct the pixels of the tiles of which the first is unsure.
"""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.data import DataLoader
from tqdm import tqdm

from ...core.kernels import core_count
from ...methods.kmeans.fitted_judge import SMOOTHING_SIDE, Judge
from ...methods.kmeans.network import Networks, Weights
from ..examples import Example
from ..settings import FitSettings
from .lessons import Lessons, LevelLessons, TileLessons
from .networks import LevelNetwork, TileNetwork


@dataclass(frozen=True)
class Recipe:
    """How one network is trained."""

    batch_size: int
    echoes: int
    """Steps for each new batch. Varying pictures costs more than learning from them, so batches are used again."""
    learning_rate: float
    decay: float
    """How strongly each step pulls the weights back: to the judge that fitting goes on from, or else to zero."""
    step_back: float = 0
    """The share of the way that is undone at the end. Such a mean of two judges holds better in unseen water."""


# Going on, the pull of the starting judge is shared among the pictures: the more there are, the further they may lead.
_TILE_PULL, _LEVEL_PULL = 150, 75
_FEWEST_TO_SHARE, _LEAST_FOR_LARGE_STEPS = 15, 200
# Where the user sets no epochs. Going on, a few pictures get more passes, so that there are enough steps.
_EPOCHS_FROM_RANDOM, _EPOCHS_GOING_ON, _LEAST_VARIATIONS = 200, 30, 1500
_WARM_UP_SHARE, _MOMENTUM = 0.02, 0.9
# Muon orthogonalises each update by Newton-Schulz iteration. With these coefficients that converges. PyTorch's own
# stop short of it, to save time on large matrices, and the judge then learns more slowly.
_NEWTON_SCHULZ_COEFFICIENTS, _NEWTON_SCHULZ_STEPS = (2.0, -1.5, 0.5), 10
_KEPT_BATCHES = 100
# The level network is small. It gets this share of the tile network's batches, up to a limit.
_LEVEL_SHARE, _MOST_LEVEL_BATCHES = 0.2, 600


def fit(examples: Sequence[Example], start: Weights | None, settings: FitSettings) -> Weights:
    """Go on from `start`, or from random weights. This sets PyTorch's seed and threads for the whole process."""
    torch.set_num_threads(1)
    torch.manual_seed(settings.seed)
    tile_recipe, level_recipe = _recipes(len(examples), going_on=bool(start))
    usual_epochs = max(_EPOCHS_GOING_ON, _LEAST_VARIATIONS / len(examples)) if start else _EPOCHS_FROM_RANDOM
    tiles, levels = TileNetwork(start).to(settings.device), LevelNetwork(start).to(settings.device)

    count = math.ceil((settings.epochs or usual_epochs) * len(examples) / tile_recipe.batch_size)
    lessons: Lessons = TileLessons(examples, count, tile_recipe.batch_size, settings.seed)
    _train(tiles, _tile_odds, lessons, tile_recipe, bool(start), settings)

    count = min(math.ceil(_LEVEL_SHARE * count), _MOST_LEVEL_BATCHES)
    judge = Judge(Networks(tiles.weights() | levels.weights()))
    lessons = LevelLessons(examples, count, level_recipe.batch_size, settings.seed, judge)
    _train(levels, _pixel_odds, lessons, level_recipe, bool(start), settings)
    return tiles.weights() | levels.weights()


def _recipes(pictures: int, going_on: bool) -> tuple[Recipe, Recipe]:
    """For the tile network and for the level network."""
    if not going_on:
        return Recipe(48, echoes=5, learning_rate=0.01, decay=0.06), Recipe(8, echoes=5, learning_rate=0.04, decay=0.01)
    tile_decay, level_decay = (pull / max(pictures, _FEWEST_TO_SHARE) for pull in (_TILE_PULL, _LEVEL_PULL))
    if pictures < _LEAST_FOR_LARGE_STEPS:
        return Recipe(16, 1, 0.002, tile_decay), Recipe(8, 1, 0.004, level_decay)
    return Recipe(32, 2, 0.003, tile_decay, step_back=0.45), Recipe(8, 3, 0.02, level_decay)


def _train(
    network: nn.Module,
    odds_of: Callable[..., Tensor],
    lessons: Lessons,
    recipe: Recipe,
    stay_near: bool,
    settings: FitSettings,
) -> None:
    matrices = list(network.parameters())
    anchors = [matrix.detach().clone() if stay_near else torch.zeros_like(matrix) for matrix in matrices]
    optimizer = torch.optim.Muon(
        matrices,
        momentum=_MOMENTUM,
        weight_decay=0,
        ns_coefficients=_NEWTON_SCHULZ_COEFFICIENTS,
        ns_steps=_NEWTON_SCHULZ_STEPS,
    )
    for progress, (*inputs, foreground, water) in _echoed(lessons, recipe.echoes, settings):
        # The rate rises in a straight line while warming up, then falls in one to zero.
        rate = optimizer.param_groups[0]['lr'] = recipe.learning_rate * min(progress / _WARM_UP_SHARE, 1 - progress)
        odds = odds_of(network, *inputs)
        optimizer.zero_grad()
        ((foreground + water) * functional.softplus(odds) - foreground * odds).sum().backward()
        optimizer.step()
        _pull(matrices, anchors, rate * recipe.decay)
    _pull(matrices, anchors, recipe.step_back)


def _pull(matrices: Sequence[Tensor], anchors: Sequence[Tensor], share: float) -> None:
    with torch.no_grad():
        for matrix, anchor in zip(matrices, anchors, strict=True):
            matrix.lerp_(anchor, share)


def _echoed(lessons: Lessons, echoes: int, settings: FitSettings) -> Iterator[tuple[float, list[Tensor]]]:
    """Each new batch, followed by some recent ones. With each comes the share of the work that is done."""
    workers = min(settings.threads or core_count(), core_count()) - 1
    kept: deque[list[Tensor]] = deque(maxlen=_KEPT_BATCHES)
    random = np.random.default_rng(settings.seed)
    # Forked workers share the pictures and the open networks, which cannot be pickled. Python 3.14 forks only if asked.
    start_method = 'fork' if workers else None
    # Batches stay arrays on their way here. Tensors would come through shared memory, of which Docker has little.
    loader = DataLoader(
        lessons, batch_size=None, num_workers=workers, collate_fn=tuple, multiprocessing_context=start_method
    )
    for number, batch in enumerate(tqdm(loader, desc='fitting', unit='batch', delay=1, leave=False, disable=None)):
        kept.append([torch.from_numpy(array).to(settings.device) for array in batch])
        for echo in range(echoes):
            progress = (number + (echo + 0.5) / echoes) / len(lessons)
            yield progress, kept[random.integers(len(kept)) if echo else -1]


def _tile_odds(network: TileNetwork, cues: Tensor) -> Tensor:
    odds: Tensor = network(cues.to(torch.float32, memory_format=torch.channels_last))  # faster on a CPU
    return odds


def _pixel_odds(network: LevelNetwork, cues: Tensor, group_numbers: Tensor, tile_odds: Tensor) -> Tensor:
    """As the judge gives them, smoothing included: that would wipe out a rope unless the network allowed for it."""
    corrections = functional.pad(network(cues), (1, 0))
    odds = tile_odds + corrections.index_select(0, group_numbers.ravel()).view_as(tile_odds)
    pictures = len(odds)
    taps = torch.from_numpy(cv2.getGaussianKernel(SMOOTHING_SIDE, 0)).to(odds)
    padded = functional.pad(odds, (SMOOTHING_SIDE // 2,) * 4, 'reflect')
    return functional.conv2d(padded, (taps @ taps.T).expand(pictures, 1, -1, -1), groups=pictures)
