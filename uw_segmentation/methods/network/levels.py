"""How the package's own models see a picture: BGR goes in, and bytes with the cast and the haze taken out come out.

Each channel is centred on its mean and scaled by its spread, so that murky water fills the range as clear water does.
"""

from typing import Any

import cv2
import numpy as np

from ...core.types import Image

BYTE_ZERO, BYTE_STEP = 128, 1 / 28
"""A byte `b` stands for `(b - BYTE_ZERO) * BYTE_STEP` spreads from the mean."""
PLANES = 4
"""Blue, green, red and one that is not used: ONNX Runtime's quick 8-bit convolution takes channels in fours."""

# In grey values. It keeps the noise of a plain picture from being stretched into shapes.
_LEAST_SPREAD = 8
_VALUES = np.arange(256.0)[:, None]


def levelled(values: Any, means: Any, spreads: Any, mean_spread: Any) -> Any:
    """Arrays or tensors of grey values, as spreads from the mean."""
    return (values - means) / ((spreads + mean_spread) / 2 + _LEAST_SPREAD)


def levelled_bytes(picture: Image) -> Image:
    """H×W×`PLANES`."""
    planes = cv2.cvtColor(picture, cv2.COLOR_BGR2BGRA)
    means, spreads = (column.ravel() for column in cv2.meanStdDev(planes))
    table = levelled(_VALUES, means, spreads, spreads[:3].mean()) / BYTE_STEP + BYTE_ZERO
    return cv2.LUT(planes, table.round().clip(0, 255).astype(np.uint8)[None])
