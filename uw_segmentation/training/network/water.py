"""Puts pictures in other water, under other lamps and behind other cameras. What they show stays where it is.

Pictures are N×3×H×W BGR, from 0 to 1.
"""

import torch
from torch import Tensor
from torch.nn import functional

from .draws import Draws

# The share of pictures that stay as they were photographed.
_UNCHANGED = 0.35


def varied(pictures: Tensor) -> Tensor:
    pictures, is_changed = pictures.clone(), torch.rand(len(pictures)) > _UNCHANGED
    for change, probability in (
        *((_recoloured, 1), (_rippled, 0.1), (_murky, 0.5), (_lamplit, 0.3), (_housed, 0.1)),
        *((_snowy, 0.15), (_blurred, 0.45), (_grainy, 0.4), (_exposed, 1)),
    ):
        if count := int((chosen := is_changed & (torch.rand(len(pictures)) < probability)).sum()):
            draws = Draws(count, (pictures.shape[2], pictures.shape[3]), pictures.device)
            pictures[chosen] = change(pictures[chosen], draws)
    return (pictures * 255).round() / 255


def _recoloured(pictures: Tensor, draws: Draws) -> Tensor:
    """The old cast fades, and a new one comes."""
    means = pictures.mean((2, 3), keepdim=True) + 0.05
    balance = (means.mean(1, keepdim=True) / means) ** (draws.uniform(0, 1) * draws.happens(0.6))
    pictures = pictures * balance
    pictures = torch.lerp(pictures.mean(1, keepdim=True), pictures, draws.uniform(0.2, 1.3))
    pictures = torch.lerp(pictures, pictures.roll(1, 1), draws.happens(0.15) * draws.uniform(0, 1))
    return (pictures * (draws.normal(0.3, 3) * draws.happens(0.7)).exp()).clamp(min=0)


def _rippled(pictures: Tensor, draws: Draws) -> Tensor:
    """The net of light that waves throw."""
    ridges = (1 - 2.5 * (draws.field(14) + 0.5 * draws.field(31)).abs()).clamp(min=0)
    return pictures * (1 + draws.uniform(0.1, 0.9) * ridges)


def _murky(pictures: Tensor, draws: Draws) -> Tensor:
    veil = torch.lerp(pictures.mean((2, 3), keepdim=True), draws.uniform(0.1, 0.9, 3), draws.uniform(0, 0.8))
    shading = 1 + draws.uniform(0, 0.2) * draws.field(1) + draws.uniform(0, 0.06) * draws.field(2, 3)
    thickness = draws.scale(0.2, 2) * (1 + 0.25 * draws.field(2)).clamp(min=0)
    return torch.lerp(veil * shading, pictures, (-thickness).exp())


def _lamplit(pictures: Tensor, draws: Draws) -> Tensor:
    """A beam with its glow in the water."""
    beam = (-(draws.distance(0.3) / draws.uniform(0.2, 0.6)).square()).exp()
    light = 1 + draws.uniform(0.8, 1.8) * beam - draws.uniform(0.4, 0.92)
    return pictures * light + draws.uniform(0, 0.25) * draws.uniform(0.6, 1, 3) * beam


def _housed(pictures: Tensor, draws: Draws) -> Tensor:
    """The dark corners of a housing."""
    corners = ((draws.distance(0.05) - draws.uniform(0.42, 0.6)) / draws.scale(0.01, 0.2)).clamp(0, 1)
    return pictures * (1 - draws.uniform(0.7, 1) * corners)


def _snowy(pictures: Tensor, draws: Draws) -> Tensor:
    height, width = draws.size
    chances = torch.rand(draws.count, 1, height // 2, width // 2, device=draws.device)
    flakes = (1 - chances / draws.scale(3e-4, 1e-2)).clamp(min=0) * draws.uniform(0.2, 1)
    return pictures + functional.interpolate(flakes, draws.size, mode='bilinear')


def _blurred(pictures: Tensor, draws: Draws) -> Tensor:
    blurred = functional.interpolate(functional.avg_pool2d(pictures, 2), draws.size, mode='bilinear')
    return torch.lerp(pictures, blurred, draws.uniform(-0.5, 1.5).clamp(max=1))


def _grainy(pictures: Tensor, draws: Draws) -> Tensor:
    return pictures + draws.scale(0.002, 0.025) * torch.randn_like(pictures[:, :1])


def _exposed(pictures: Tensor, draws: Draws) -> Tensor:
    grey = 0.114 * pictures[:, :1] + 0.587 * pictures[:, 1:2] + 0.299 * pictures[:, 2:]
    pictures = torch.lerp(pictures, grey, draws.happens(0.15)) * draws.scale(0.55, 1.4)
    return (pictures.clamp(1e-4, 1).log() * draws.scale(0.7, 1.4)).exp()
