"""What the pipeline hands an algorithm, and what it expects back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Image = NDArray[np.uint8]


@dataclass
class WorkingFrame:
    """One frame at the working resolution. Its arrays are contiguous and read-only."""

    raw: Image
    """H×W×3 BGR, also for a mono camera."""
    dt: float
    """Seconds since the previous frame."""
    ignored: Image
    """H×W, 255 where nothing counts."""
    level: float
    """The mean of the green channel."""
    blind: bool
    """Whether the camera is blacked out or dazzled."""
    correct: Callable[[Image], Image]

    @cached_property
    def corrected(self) -> Image:
        """`raw` after colour correction, which is paid for only if asked for."""
        return self.correct(self.raw)


@dataclass
class Segmentation:
    """An algorithm's answer, at the working resolution."""

    mask: Image
    """A new H×W array of 0 and 255."""
    metrics: dict[str, float] = field(default_factory=dict)
    """The same names for every frame. Those ending in `_px` are scaled to the input's pixels."""
    valid: bool = True
