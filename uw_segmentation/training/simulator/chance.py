"""Random draws in the forms that the simulator needs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[Any]


class Chance(np.random.Generator):
    def __init__(self, seed: int) -> None:
        super().__init__(np.random.PCG64(seed))

    def happens(self, probability: float) -> bool:
        return bool(self.random() < probability)

    def scale(self, low: float, high: float) -> float:
        """A value whose logarithm is uniform."""
        return float(np.exp(self.uniform(np.log(low), np.log(high))))

    def sometimes(self, probability: float, low: float, high: float) -> float:
        """A `scale` with that probability, and otherwise 0."""
        return self.scale(low, high) if self.happens(probability) else 0.0

    def sign(self) -> int:
        return 1 if self.happens(0.5) else -1

    def color(self) -> Floats:
        """BGR from 0 to 255, more often dull than vivid."""
        level, vividness = self.uniform(0.05, 1) * 255, self.uniform(0, 1) ** 2
        return (level * (1 - vividness * self.random(3))).astype(np.float32)

    def wander(self, times: Floats, hertz: float, channels: int = 1) -> Floats:
        """Smooth curves of about unit size that change at about that rate, with a column for each channel."""
        rates = 2 * np.pi * hertz * self.uniform(0.3, 1.7, (3, channels))
        phases = self.uniform(0, 2 * np.pi, (3, channels))
        return (np.sin(times[:, None, None] * rates + phases).sum(axis=1) / 1.5).astype(np.float32)

    def episode(self, times: Floats, ramp_s: float) -> Floats:
        """0, but for a random stretch of 1 that may reach past either end of the clip."""
        start = self.uniform(-0.2, 0.8) * times[-1]
        end = start + self.uniform(0.15, 0.9) * times[-1]
        return np.clip(np.minimum(times - start, end - times) / ramp_s, 0, 1).astype(np.float32)
