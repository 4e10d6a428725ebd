"""Tells when a fixed camera's view needs no aligning and no relighting. A frame and the background go in.

A nudge or a change of light makes the ground fit its background worse, which costs far less to notice than to measure.
"""

import numpy as np

from ...core.kernels import kernel
from .warping import Floats

# The fit may get worse by this factor, and is trusted for so many seconds, before both are measured again.
_TOLERANCE, _TRUSTED_S = 1.04, 0.25
# In grey levels. A larger difference counts no more, so that an animal's leading edge weighs little.
_LARGEST_DIFFERENCE = 10.0
_ROW_STEP = 3


class Calm:
    def __init__(self) -> None:
        self._misfit, self._seconds_left = 0.0, 0.0

    def begin(self, colors: Floats, means: Floats, hidden: Floats) -> None:
        """The camera has been found still, and the background is under this frame's light."""
        self._misfit, self._seconds_left = _misfit(colors, means, hidden), _TRUSTED_S

    def lasts(self, colors: Floats, means: Floats, hidden: Floats, dt: float) -> bool:
        self._seconds_left -= dt
        if self._seconds_left > 0 and _misfit(colors, means, hidden) > _TOLERANCE * self._misfit:
            self._seconds_left = 0.0
        return self._seconds_left > 0


@kernel
def _misfit(colors: Floats, means: Floats, hidden: Floats) -> float:
    """The mean difference between frame and background, where the ground is in view."""
    height, width = hidden.shape
    total, weight = np.float32(0), np.float32(1)
    for y in range(0, height, _ROW_STEP):
        for channel in range(3):
            for x in range(width):
                seen = np.float32(1) - hidden[y, x]
                total += seen * min(abs(colors[channel, y, x] - means[channel, y, x]), np.float32(_LARGEST_DIFFERENCE))
                weight += seen
    return float(total / weight)
