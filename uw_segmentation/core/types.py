"""What the pipeline hands a method (`WorkingFrame`), and what it gets back (`Segmentation`)."""

import enum
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .motion import CameraMotion

Image = NDArray[np.uint8]
Confidence = NDArray[np.float32]
"""H×W, from 0 for certain background to 1 for certain foreground."""


class Validity(enum.Enum):
    """Whether a mask can be trusted, and if not, why not."""

    VALID = 'valid'
    LEARNING = 'learning'
    BLACKED_OUT = 'blacked out'
    DAZZLED = 'dazzled'
    TRACKING_LOST = 'tracking lost'
    OBSCURED = 'obscured'

    def __bool__(self) -> bool:
        return self is Validity.VALID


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
    validity: Validity
    """What the picture alone tells: whether the camera can see."""
    correct: Callable[[Image], Image]
    is_cut: bool = False
    """Whether the whole picture changed at once since the previous frame."""

    @cached_property
    def corrected(self) -> Image:
        """`raw` after colour correction, which is paid for only if asked for."""
        return self.correct(self.raw)

    @property
    def blind(self) -> bool:
        """Whether the camera is blacked out or dazzled."""
        return self.validity in (Validity.BLACKED_OUT, Validity.DAZZLED)


@dataclass
class Segmentation:
    """A method's answer for one frame, at the working resolution."""

    mask: Image
    """A new H×W array of 0 and 255."""
    metrics: dict[str, float] = field(default_factory=dict)
    """A value for each name in the method's `METRICS`. Names ending in `_px` are lengths in working pixels."""
    validity: Validity = Validity.VALID
    camera_motion: CameraMotion | None = None
    """Given for every frame by a method with `FOLLOWS_CAMERA`."""
    confidence: Callable[[], Confidence] | None = None
    """Works out each pixel's confidence. It is called only when needed, and never after the next frame has begun."""


def confidence_from_odds(log_odds: NDArray[Any]) -> Confidence:
    """The logistic function, written with tanh so that no value overflows."""
    confidence: Confidence = (0.5 + 0.5 * np.tanh(0.5 * log_odds)).astype(np.float32)
    return confidence


def checked_frame(frame: Image) -> Image:
    """A caller's frame as H×W×3 or H×W. Anything but uint8 BGR or grey raises `ValueError`."""
    if not isinstance(frame, np.ndarray):
        raise ValueError(f'frame accepts a uint8 NumPy array, not {type(frame).__name__}.')
    if frame.dtype != np.uint8 or frame.ndim < 2 or frame.shape[2:] not in ((), (1,), (3,)) or not frame.size:
        raise ValueError(f'frame accepts uint8 H×W×3 BGR or H×W grey, not {frame.dtype} of shape {frame.shape}.')
    return frame[..., 0] if frame.shape[2:] == (1,) else frame
