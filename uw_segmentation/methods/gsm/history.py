"""What the last moments looked like. Each frame and its verdict go in; planes for the next frame's network come out."""

import math

import cv2
import numpy as np

from ...core.kernels import kernel
from ...core.types import Image
from .optical_flow import carry
from .warping import Floats, Warp

CHANGE, _FLICKER, _PROBABILITY, _LASTING_PROBABILITY, HISTORY_PLANES = range(5)
_FLICKER_S, _LASTING_S = 0.3, 0.5
# Keeps a long still spell from decaying into denormals, which are slow.
_TINY = 1e-6


class History:
    def __init__(self, green: Floats) -> None:
        self.green = self.aligned_green = green
        """The last frame as it was seen, and as the camera's motion has moved it since."""
        self.probability = np.zeros_like(green)
        """Of foreground, in the last frame."""
        self.lasting_probability = np.zeros_like(green)
        # How much each pixel of the sensor changes. A lens's dark corner never does, however the camera moves.
        self._flicker = np.zeros_like(green)

    def move_frame(self, warp: Warp) -> None:
        self.aligned_green = self.green.copy()
        warp.apply(self.aligned_green[None], sharp=True)

    def move_foreground(self, offsets: Floats) -> None:
        """Carry the probabilities along with whatever they were found on."""
        self.probability = carry(self.probability[None], offsets, 2)[0]
        self.lasting_probability = carry(self.lasting_probability[None], offsets, 2)[0]

    def describe(self, green: Floats, dt: float, out: Image) -> None:
        """Fill the `HISTORY_PLANES` rows of `out`."""
        planes = green, self.green, self.aligned_green, self.probability, self.lasting_probability, self._flicker
        _describe(-math.expm1(-dt / _FLICKER_S), out, *(plane.reshape(-1) for plane in planes))

    def remember(self, green: Floats, probability: Floats, dt: float) -> None:
        self.green = self.aligned_green = green
        self.probability, kept = probability, math.exp(-dt / _LASTING_S)
        cv2.addWeighted(self.lasting_probability, kept, probability, 1 - kept, _TINY, self.lasting_probability)

    def forget_foreground(self, mask: Image) -> None:
        # A new array, since the method has handed the old one out.
        self.probability = np.where(mask, np.float32(0), self.probability)
        self.lasting_probability[mask > 0] = 0


@kernel
def _describe(
    rate: float,
    out: Image,
    green: Floats,
    before: Floats,
    aligned_before: Floats,
    probability: Floats,
    lasting_probability: Floats,
    flicker: Floats,
) -> None:
    """The scales here are part of the network's inputs: a change to any of them needs a new training."""
    full = np.float32(255)
    for i in range(len(green)):
        flicker[i] += np.float32(rate) * (abs(green[i] - before[i]) + np.float32(_TINY) - flicker[i])
        out[_FLICKER, i] = np.int32(full * flicker[i] / (flicker[i] + np.float32(3)))
    for i in range(len(green)):
        change = green[i] - aligned_before[i]
        scale = abs(change) + np.float32(0.04) * green[i] + np.float32(3)
        out[CHANGE, i] = np.int32(np.float32(128.5) + np.float32(127) * change / scale)
    for i in range(len(green)):
        out[_PROBABILITY, i] = np.int32(full * probability[i])
        out[_LASTING_PROBABILITY, i] = np.int32(full * lasting_probability[i])
