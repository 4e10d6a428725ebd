"""Chen's colour correction (`color=paper`): a BGR picture goes in, and a corrected one comes out.

A *cast* is a tint over the whole picture. It is measured in Lab, and reduced if it is strong. Then CLAHE, a local
histogram equalisation, raises the contrast of lightness. Some blue stays: Chen's judge knows water by its blue.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ...core.types import Image
from .settings import ColorSettings

# Rounding to 8 bits hides any smaller spread, and a flat picture has none.
_LEAST_RADIUS = 0.5
# OpenCV's 8-bit Lab stores a and b with this added.
_NEUTRAL = 128
_BYTE_VALUES = np.arange(256)


@dataclass(frozen=True)
class Cast:
    """The paper's "equivalent circle" in Lab's a-b plane: the mean colour, and the colours' spread around it."""

    a: float = 0.0
    b: float = 0.0
    radius: float = _LEAST_RADIUS

    @classmethod
    def of(cls, image: Image) -> 'Cast':
        lab = cv2.cvtColor(image, cv2.COLOR_BGR2Lab).astype(np.float32)
        _, a, b, _ = centre = cv2.mean(lab)
        _, spread_a, spread_b, _ = cv2.mean(cv2.absdiff(lab, centre))
        return cls(a - _NEUTRAL, b - _NEUTRAL, max(math.hypot(spread_a, spread_b), _LEAST_RADIUS))

    @property
    def factor(self) -> float:
        """How many radii the circle's centre lies from grey."""
        return math.hypot(self.a, self.b) / self.radius


def correct_as_published(image: Image, cast: Cast, settings: ColorSettings) -> Image:
    lightness, a, b = cv2.split(cv2.cvtColor(image, cv2.COLOR_BGR2Lab))
    if cast.factor > settings.cast_threshold:
        kept = settings.blue_kept * min(cast.b, 0)  # b runs from blue to yellow
        a, b = _shifted(a, -cast.a), _shifted(b, kept - cast.b)
    lightness = cv2.createCLAHE(settings.clahe_limit, (settings.clahe_tiles, settings.clahe_tiles)).apply(lightness)
    return cv2.cvtColor(cv2.merge([lightness, a, b]), cv2.COLOR_Lab2BGR)


def _shifted(plane: Image, offset: float) -> Image:
    return cv2.LUT(plane, (_BYTE_VALUES + round(offset)).clip(0, 255).astype(np.uint8))
