"""A labelled picture, as every fitter takes it."""

from dataclasses import dataclass

import numpy as np

from ..core.types import Image

# CDnet's labels. Those from black up to that of a shadow are background.
SHADOW, NOT_SCORED, FOREGROUND = 50, 170, 255
# Shrinking blends a mask's black and white. From this value up, a pixel was mostly white.
_MOSTLY = 128


@dataclass(frozen=True)
class Example:
    """A labelled picture at a method's own scale."""

    image: Image
    truth: Image
    """255 for foreground."""
    scored: Image
    """255 where the truth counts."""

    def labels(self) -> Image:
        """The truth in CDnet's labels."""
        return np.select([self.scored < _MOSTLY, self.truth >= _MOSTLY], [NOT_SCORED, FOREGROUND]).astype(np.uint8)
