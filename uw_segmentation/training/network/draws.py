"""Random tensors with one value, or one field, for each picture of a batch. They are made on the batch's device."""

import math

import torch
from torch import Tensor
from torch.nn import functional


class Draws:
    """Every result is count × channels × height × width, with sides of 1 unless it is a field."""

    def __init__(self, count: int, size: tuple[int, int], device: torch.device) -> None:
        self.count, self.size, self.device = count, size, device
        height, width = size
        self.x = (torch.arange(width, device=device).view(1, 1, 1, -1) + 0.5) - width / 2
        self.y = (torch.arange(height, device=device).view(1, 1, -1, 1) + 0.5) - height / 2
        """`x` and `y` are pixels from the centre."""
        self.rows = torch.arange(count, device=device)
        """The pictures' places in their batch."""

    def some(self, chosen: Tensor) -> 'Draws | None':
        """Draws for the pictures whose value is not 0, if there are any."""
        rows = chosen.flatten().nonzero()[:, 0]
        some = Draws(len(rows), self.size, self.device)
        some.rows = rows
        return some if len(rows) else None

    def uniform(self, low: float, high: float, channels: int = 1) -> Tensor:
        return torch.empty(self.count, channels, 1, 1, device=self.device).uniform_(low, high)

    def normal(self, deviation: float, channels: int = 1) -> Tensor:
        return torch.empty(self.count, channels, 1, 1, device=self.device).normal_(0, deviation)

    def scale(self, low: float, high: float) -> Tensor:
        """A value whose logarithm is uniform."""
        return self.uniform(math.log(low), math.log(high)).exp()

    def happens(self, probability: float) -> Tensor:
        """1 or 0."""
        return torch.empty(self.count, 1, 1, 1, device=self.device).bernoulli_(probability)

    def index(self, length: int) -> Tensor:
        """One flat row of indices."""
        return torch.randint(length, (self.count,), device=self.device)

    def field(self, cells: int, channels: int = 1) -> Tensor:
        """Smooth noise of about unit deviation."""
        coarse = torch.randn(self.count, channels, cells + 1, cells + 1, device=self.device)
        return functional.interpolate(coarse, self.size, mode='bilinear', align_corners=True) * 1.4

    def distance(self, spread: float) -> Tensor:
        """From a point within `spread` of the centre, both in picture widths."""
        x, y = (axis / self.size[1] - self.uniform(-spread, spread) for axis in (self.x, self.y))
        return torch.hypot(x, y)
