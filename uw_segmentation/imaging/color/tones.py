"""What the parts of `color=auto` share: tone curves, and the histograms that they are made from."""

import cv2
import numpy as np
from numpy.typing import NDArray

from ...core.types import Image

CHANNELS = 3
BLUE, GREEN, RED = range(CHANNELS)
MAX_VALUE = 255
VALUES = np.arange(MAX_VALUE + 1.0)
WHITE_POINT = 245.0
"""Where a stretch puts the white point. What is brighter rolls off into the rest of the range, and does not clip."""
# The shares of the pixels that lie below the black point and the white point.
_BLACK_AND_WHITE_QUANTILES = np.array([[0.0025], [0.995]])

Color = NDArray[np.float64]
ByValue = NDArray[np.float64]
"""A curve's output, or a histogram's count, for each input value. Where there are rows, each is a channel."""


def histograms(image: Image) -> ByValue:
    bins = len(VALUES)
    return np.array([cv2.calcHist([image], [one], None, [bins], [0, bins]).ravel() for one in range(CHANNELS)], float)


def black_and_white_points(counts: ByValue) -> NDArray[np.float64]:
    """The two values between which nearly all of a histogram lies, or a row of each for several histograms."""
    below = counts.cumsum(axis=-1)[..., None, :]
    points: NDArray[np.float64] = (below > _BLACK_AND_WHITE_QUANTILES * below[..., -1:]).argmax(-1).T.astype(float)
    return points


def ramp(value: float, start: float, end: float) -> float:
    """0 up to `start`, 1 from `end` on, and a straight line between."""
    return min(max((value - start) / (end - start), 0.0), 1.0)
