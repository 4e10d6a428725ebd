"""The network that weighs the evidence. Planes of bytes go in; each pixel's evidence of foreground comes out."""

import functools
import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...core.kernels import kernel
from ...core.networks import open_network
from ...core.types import Image
from .spatial.labelling import EVIDENCE_PER_LOG_ODDS, SUREST, Evidence

SHIPPED = Path(__file__).with_name('evidence.onnx')
BYTE_ZERO = 128
"""The byte that stands for 0, in the network's inputs and in its output."""
# The network halves its input four times.
_SIZE_STEP = 16
NEUTRAL_BETA = 12.0
"""The `beta` at which the network's odds stand as they are."""
# Halving `beta` makes foreground this many times as likely.
_ODDS_PER_OCTAVE_OF_BETA = 2.0


class EvidenceNetwork:
    """It is small enough that a second thread would only slow it. Any number of streams may share one."""

    def __init__(self, model: bytes) -> None:
        self._session = open_network(model)

    def weigh(self, appearance: Image, motion: Image, beta: float) -> Evidence:
        """`appearance` is a stack of planes at the working size, and `motion` one at half that."""
        _, height, width = appearance.shape
        rows, columns = -(-height // _SIZE_STEP) * _SIZE_STEP, -(-width // _SIZE_STEP) * _SIZE_STEP
        inputs = {
            'appearance': to_pixels(appearance, rows, columns),
            'motion': to_pixels(motion, rows // 2, columns // 2),
        }
        [answer] = self._session.run(None, inputs)
        shift = EVIDENCE_PER_LOG_ODDS * math.log(_ODDS_PER_OCTAVE_OF_BETA) * math.log2(NEUTRAL_BETA / beta)
        return _to_evidence(answer[0], height, width, round(shift))


@functools.cache
def shipped_network() -> EvidenceNetwork:
    return EvidenceNetwork(SHIPPED.read_bytes())


def to_pixels(planes: Image, height: int, width: int) -> Image:
    """A batch of one picture with channels last, padded to that size with bytes that stand for 0."""
    pixels = np.empty((1, height, width, len(planes)), np.uint8)
    _interleave(planes, pixels[0].view(np.uint32))
    return pixels


@kernel
def _interleave(planes: Image, words: NDArray[np.uint32]) -> None:
    """Four planes are packed into a word, and then 2 or 5 words into a pixel, since both steps vectorise."""
    _, own_height, own_width = planes.shape
    height, width, count = words.shape
    packed = np.full((count, width), BYTE_ZERO * 0x01010101, np.uint32)
    for y in range(height):
        if y == own_height:
            packed[:] = BYTE_ZERO * 0x01010101
        for word in range(count if y < own_height else 0):
            for x in range(own_width):
                low = np.uint32(planes[4 * word, y, x] | planes[4 * word + 1, y, x] << 8)
                packed[word, x] = low | np.uint32(planes[4 * word + 2, y, x] << 16 | planes[4 * word + 3, y, x] << 24)
        row = words[y].reshape(-1)
        if count == 5:
            for x in range(width):
                row[5 * x], row[5 * x + 1], row[5 * x + 2] = packed[0, x], packed[1, x], packed[2, x]
                row[5 * x + 3], row[5 * x + 4] = packed[3, x], packed[4, x]
        else:
            for x in range(width):
                row[2 * x], row[2 * x + 1] = packed[0, x], packed[1, x]


@kernel
def _to_evidence(answer: Image, height: int, width: int, shift: int) -> Evidence:
    evidence, offset = np.empty((height, width), np.int8), np.int16(shift - BYTE_ZERO)
    for y in range(height):
        for x in range(width):
            evidence[y, x] = min(max(np.int16(answer[y, x] + offset), np.int16(-SUREST)), np.int16(SUREST))
    return evidence
