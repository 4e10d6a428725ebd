"""Trains the judge's networks with PyTorch: labelled examples go in, and weights come out.

Both networks learn by cross-entropy: the tile network on each tile's share of foreground, and the level network on
the pixels of the tiles of which the tile network is unsure. No gradient passes from the second to the first.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from tqdm import trange

from ...core.kernels import core_count
from ...core.types import Image
from ...methods.kmeans.level_cues import NO_GROUP, SURE_ODDS, LevelGroups, level_groups
from ...methods.kmeans.network import Weights
from ...methods.kmeans.quantizer import histogram, quantize
from ...methods.kmeans.tile_cues import Floats, tile_cues
from ...methods.kmeans.view import View
from .examples import Example
from .networks import LevelNetwork, TileNetwork
from .settings import FitSettings
from .variations import Variations

_BATCH_SIZE, _WARM_UP_STEPS = 16, 25
_LEARNING_RATE, _FINE_TUNING_RATE = 0.01, 0.004
_MOMENTUM, _WEIGHT_DECAY = 0.9, 0.1
# Muon orthogonalises each update by Newton-Schulz iteration. With these coefficients that converges. PyTorch's own
# stop short of it, to save time on large matrices, and the judge then learns more slowly.
_NEWTON_SCHULZ_COEFFICIENTS, _NEWTON_SCHULZ_STEPS = (2.0, -1.5, 0.5), 10
# The judge is to suit every likely `histogram_radius`.
_HISTOGRAM_RADII = range(3, 11)
_WHITE = 255


def fit(examples: Sequence[Example], start: Weights | None, settings: FitSettings) -> Weights:
    """Go on from `start`, or from random weights. This sets PyTorch's seed and threads for the whole process."""
    torch.set_num_threads(min(settings.threads or core_count(), core_count()))
    torch.manual_seed(settings.seed)
    random = np.random.default_rng(settings.seed)
    tile_network, level_network = TileNetwork(start), LevelNetwork(start)

    order = np.concatenate([random.permutation(len(examples)) for _ in range(settings.epochs)])
    steps = math.ceil(len(order) / _BATCH_SIZE)
    optimizer = torch.optim.Muon(
        [*tile_network.parameters(), *level_network.parameters()],
        lr=_FINE_TUNING_RATE if start else _LEARNING_RATE,
        momentum=_MOMENTUM,
        weight_decay=_WEIGHT_DECAY,
        ns_coefficients=_NEWTON_SCHULZ_COEFFICIENTS,
        ns_steps=_NEWTON_SCHULZ_STEPS,
    )
    # The rate rises in a straight line while warming up, then falls in one to zero.
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / _WARM_UP_STEPS, 1 - step / steps)
    )
    variations = Variations(examples, random)
    for step in trange(steps, desc='fitting', unit='step', delay=1, leave=False, disable=None):
        batch = [variations.of(examples[index]) for index in order[step * _BATCH_SIZE : (step + 1) * _BATCH_SIZE]]
        optimizer.zero_grad()
        for alike in _by_shape(batch):
            _loss(tile_network, level_network, alike, random).backward()
        optimizer.step()
        schedule.step()
    return tile_network.weights() | level_network.weights()


def _by_shape(examples: Sequence[Example]) -> Iterable[list[Example]]:
    """Only pictures of one shape fit in a tensor. Padding the others would change what the network sees of borders."""
    of_shape = defaultdict(list)
    for example in examples:
        of_shape[example.truth.shape].append(example)
    return of_shape.values()


def _loss(
    tile_network: TileNetwork, level_network: LevelNetwork, examples: Sequence[Example], random: np.random.Generator
) -> Tensor:
    """The sum of both networks' losses over examples of one shape."""
    views = [View.of(example.image) for example in examples]
    cues, tile_colors = zip(*map(tile_cues, views), strict=True)
    batch = torch.from_numpy(np.stack(cues)).contiguous(memory_format=torch.channels_last)  # faster on a CPU
    losses = []
    for example, view, colors, tile_odds in zip(examples, views, tile_colors, tile_network(batch), strict=True):
        levels = quantize(histogram(view.grey), random.choice(_HISTOGRAM_RADII))
        groups = level_groups(view, levels, colors, tile_odds.detach().numpy(), SURE_ODDS)
        losses += [_tile_loss(tile_odds, example), _level_loss(level_network, groups, example)]
    return torch.stack(losses).sum()


def _tile_loss(odds: Tensor, example: Example) -> Tensor:
    truth, scored = (
        cv2.resize(_shares(mask), odds.shape[::-1], interpolation=cv2.INTER_AREA)
        for mask in (example.truth, example.scored)
    )
    return _cross_entropy(odds, truth, scored)


def _level_loss(network: LevelNetwork, groups: LevelGroups, example: Example) -> Tensor:
    judged = groups.group_of_pixel != NO_GROUP
    corrections = network(torch.from_numpy(groups.cues))
    of_pixels = corrections.index_select(0, torch.from_numpy(groups.group_of_pixel[judged]))
    odds = torch.from_numpy(groups.pixel_odds[judged]) + of_pixels
    return _cross_entropy(odds, _shares(example.truth[judged]), _shares(example.scored[judged]))


def _shares(mask: Image) -> Floats:
    return np.divide(mask, _WHITE, dtype=np.float32)


def _cross_entropy(odds: Tensor, truth: Floats, scored: Floats) -> Tensor:
    """Summed over tiles or pixels, given the share of each that is foreground, and the share that is scored at all."""
    return (torch.from_numpy(scored) * functional.softplus(odds) - torch.from_numpy(truth) * odds).sum()
