"""Composes training scenes on the training device. Photographs go in; endless batches with exact labels come out."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ...core.types import Image
from ..simulator.chance import Chance
from .draws import Draws
from .layout import FEATURE_STRIDE
from .stock import BACKDROP_SIZE, animal_sprites, drawn_backdrop, lifeless_sprite

_DRAWN_PER_PHOTOGRAPH, _LIFELESS_PER_ANIMAL = 0.1, 0.5
_PASTED_SHARE, _SEAMED_SHARE = 0.35, 0.1
# For each layer of sprites: its probability, and the least and most pixels across, before the zoom.
_LAYERS = ((0.5, 12, 40), (0.5, 20, 60), (0.6, 40, 120), (0.6, 60, 200), (0.2, 150, 480))
# Sprites smaller than this are sampled from a shrunken copy, or they would alias.
_SMALL_PX, _SMALL_FACTOR = 60, 4
# A scene's last plane marks what is left of its own photograph. This pads other layers with a zero there.
_NOT_OWN = 0, 0, 0, 0, 0, 1


class Batch(NamedTuple):
    pictures: Tensor
    """BGR, from 0 to 1."""
    shares: Tensor
    """Of water, ground and animal in each pixel."""
    features: Tensor
    """The teacher's, for each square of `FEATURE_STRIDE` pixels."""
    described: Tensor
    """From 0 to 1, how far those features hold. The teacher never saw what was drawn or pasted."""


class Scenes:
    def __init__(self, photographs: Sequence[Image], features: Tensor, seed: int = 0) -> None:
        """`features` are the teacher's for each photograph. Scenes are made on their device."""
        chance, self._features, self._device = Chance(seed), features, features.device
        drawn = [drawn_backdrop(chance) for _ in range(round(_DRAWN_PER_PHOTOGRAPH * len(photographs)))]
        backdrops = [*photographs, *drawn]
        self._backdrops = self._stacked([cv2.resize(each, BACKDROP_SIZE) for each in backdrops])
        self._heights = self._column([[BACKDROP_SIZE[0] * each.shape[0] / each.shape[1]] for each in backdrops])
        sprites = [sprite for photograph in photographs for sprite in animal_sprites(photograph)]
        sprites += [lifeless_sprite(chance, photographs) for _ in range(round(_LIFELESS_PER_ANIMAL * len(sprites)))]
        self._sprites = self._stacked([sprite.planes for sprite in sprites])
        self._small_sprites = functional.avg_pool2d(self._sprites.float(), _SMALL_FACTOR)
        self._lights = self._column([sprite.light for sprite in sprites]) / 255
        self._labels = self._column([[not sprite.is_animal, sprite.is_animal] for sprite in sprites])

    def batch(self, count: int, size: tuple[int, int], zoom: float) -> Batch:
        """Scenes of that height and width. They show photographs at about `zoom` times their stored size."""
        draws = Draws(count, size, self._device)
        chosen = draws.index(len(self._backdrops))
        places = self._places(chosen, draws, zoom)
        is_photograph = (chosen < len(self._features)).view(-1, 1, 1, 1)
        planes = torch.cat([self._view(chosen, places), is_photograph.expand(-1, 1, *size)], 1)
        if some := draws.some(draws.happens(_SEAMED_SHARE)):
            planes[some.rows] = self._seamed(planes[some.rows], some, zoom)
        is_pasted = torch.maximum(draws.happens(_PASTED_SHARE), ~is_photograph)
        surroundings = functional.interpolate(functional.avg_pool2d(planes[:, :3], 32), size, mode='bilinear')
        for probability, least, most in _LAYERS:
            if some := draws.some(is_pasted * draws.happens(probability)):
                rows = some.rows
                planes[rows] = self._pasted(planes[rows], surroundings[rows], zoom * least, zoom * most, some)
        pictures, solids, own = planes.split([3, 2, 1], 1)
        coarse = functional.avg_pool2d(places, FEATURE_STRIDE)
        return Batch(
            pictures.clamp(0, 1),
            torch.cat([(1 - solids.sum(1, keepdim=True)).clamp(min=0), solids], 1),
            _sampled(self._features[chosen.clamp(max=len(self._features) - 1)], coarse, 'reflection'),
            functional.avg_pool2d(own, FEATURE_STRIDE)[:, 0].square(),
        )

    def _places(self, chosen: Tensor, draws: Draws, usual_zoom: float) -> Tensor:
        """Where in its backdrop each pixel of a random view lies."""
        zoom = usual_zoom * draws.scale(0.75, 1.35) * (1 + draws.happens(0.15) * draws.uniform(0, 1.5))
        angle = draws.normal(0.12) + draws.happens(0.08) * draws.uniform(-math.pi, math.pi)
        x, y = _turned(draws.x, draws.y, angle, draws)
        sides = []
        for along, length, seen in ((x, BACKDROP_SIZE[0], draws.size[1]), (y, self._heights[chosen], draws.size[0])):
            room = (1 - seen / (zoom * length)).abs() + 0.1
            sides.append(along * (2 / (zoom * length)) + room * draws.uniform(-1, 1))
        return torch.cat(sides, 1)

    def _view(self, chosen: Tensor, places: Tensor) -> Tensor:
        return _sampled(self._backdrops[chosen].float(), places, 'reflection') / 255

    def _seamed(self, planes: Tensor, draws: Draws, zoom: float) -> Tensor:
        """Part of each scene gives way to another."""
        chosen = draws.index(len(self._backdrops))
        other = functional.pad(self._view(chosen, self._places(chosen, draws, zoom)), _NOT_OWN)
        return torch.lerp(planes, other, (draws.field(2) * draws.scale(2, 30)).sigmoid())

    def _pasted(self, planes: Tensor, surroundings: Tensor, least: float, most: float, draws: Draws) -> Tensor:
        chosen, (height, width) = draws.index(len(self._sprites)), draws.size
        x, y = draws.x - draws.uniform(-0.5, 0.5) * width, draws.y - draws.uniform(-0.5, 0.5) * height
        radius = draws.scale(least, most) / 2
        x, y = _turned(x / radius, y / radius, draws.normal(0.3) + draws.happens(0.3) * draws.normal(2), draws)
        bent = torch.cat([x, y + draws.normal(0.12) * x.square()], 1)
        stock = self._small_sprites if most < _SMALL_PX else self._sprites
        sprite = _sampled(stock[chosen].float(), bent, 'border') / 255
        relighting = (surroundings.mean((2, 3), keepdim=True) + 0.08) / (self._lights[chosen] + 0.08)
        shade = draws.scale(0.7, 1.4) * (1 - draws.happens(0.2) * draws.uniform(0.3, 0.9))  # some are silhouettes
        colors = sprite[:, :3] * (relighting ** draws.uniform(0.4, 1) * shade)
        colors = torch.lerp(colors, surroundings, draws.happens(0.5) * draws.uniform(0, 0.7))
        layer = torch.cat([colors, self._labels[chosen].expand(-1, -1, height, width)], 1)
        return torch.lerp(planes, functional.pad(layer, _NOT_OWN), sprite[:, 3:])

    def _stacked(self, images: Sequence[Image]) -> Tensor:
        return torch.from_numpy(np.stack(images)).to(self._device).permute(0, 3, 1, 2).contiguous()

    def _column(self, rows: Sequence[Sequence[float]]) -> Tensor:
        return torch.from_numpy(np.array(rows, np.float32)).to(self._device)[..., None, None]


def _turned(x: Tensor, y: Tensor, angle: Tensor, draws: Draws) -> tuple[Tensor, Tensor]:
    """Also stretched a little, and mirrored half of the time."""
    stretch, mirror = draws.scale(0.87, 1.15), 1 - 2 * draws.happens(0.5)
    x, y = x * (stretch * mirror), y / stretch
    return x * angle.cos() - y * angle.sin(), x * angle.sin() + y * angle.cos()


def _sampled(planes: Tensor, places: Tensor, beyond: str) -> Tensor:
    """At places whose two planes are x and y, from -1 to 1."""
    return functional.grid_sample(planes, places.permute(0, 2, 3, 1), padding_mode=beyond, align_corners=False)
