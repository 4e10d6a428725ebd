"""The network that weighs the evidence. Planes of bytes go in; each pixel's evidence of foreground comes out."""

import functools
import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...core.kernels import kernel
from ...core.networks import Session, open_network
from ...core.types import Image
from .background import COMPARISON_PLANES
from .dense_motion import MOTION_PLANES
from .history import HISTORY_PLANES
from .spatial.labelling import EVIDENCE_PER_LOG_ODDS, SUREST, Evidence

SHIPPED = Path(__file__).with_name('evidence.onnx')
APPEARANCE_PLANES = COMPARISON_PLANES + HISTORY_PLANES
BYTE_ZERO = 128
"""The byte that stands for 0, in the network's inputs and in its output."""
# The network halves its input four times.
_SIZE_STEP = 16
NEUTRAL_BETA = 12.0
"""The `beta` at which the network's odds stand as they are."""
# Halving `beta` makes foreground this many times as likely.
_ODDS_PER_OCTAVE_OF_BETA = 2.0
_SHIFT_PER_OCTAVE = EVIDENCE_PER_LOG_ODDS * math.log(_ODDS_PER_OCTAVE_OF_BETA)
_SESSIONS_KEPT = 4


class EvidenceNetwork:
    """For the frames of one stream, at one size. It is small enough that a second thread would only slow it."""

    def __init__(self, model: bytes, height: int, width: int) -> None:
        rows, columns = (-(-side // _SIZE_STEP) * _SIZE_STEP for side in (height, width))
        self.appearance = np.empty((1, rows, columns, APPEARANCE_PLANES), np.uint8)
        self.motion = np.empty((1, rows // 2, columns // 2, MOTION_PLANES), np.uint8)
        """What it was last shown: batches of one picture with channels last, padded with bytes that stand for 0."""
        self._words = self.appearance[0].view(np.uint32), self.motion[0].view(np.uint32)
        self._answer = np.empty((1, rows, columns), np.uint8)
        self._session = _session(model, rows, columns)
        # Binding the same arrays once saves a tenth of each run.
        self._binding = self._session.io_binding()
        for name, pixels in (('appearance', self.appearance), ('motion', self.motion)):
            self._binding.bind_input(name, 'cpu', 0, np.uint8, pixels.shape, pixels.ctypes.data)
        self._binding.bind_output('evidence', 'cpu', 0, np.uint8, self._answer.shape, self._answer.ctypes.data)

    def weigh(self, appearance: Image, motion: Image, beta: float) -> Evidence:
        """`appearance` is a stack of planes at the working size, and `motion` one at half that."""
        _, height, width = appearance.shape
        _interleave(appearance, self._words[0])
        _interleave(motion, self._words[1])
        self._session.run_with_iobinding(self._binding)
        return _to_evidence(self._answer, height, width, round(_SHIFT_PER_OCTAVE * math.log2(NEUTRAL_BETA / beta)))


def shipped_network(height: int, width: int) -> EvidenceNetwork:
    return EvidenceNetwork(SHIPPED.read_bytes(), height, width)


@functools.lru_cache(maxsize=_SESSIONS_KEPT)
def _session(model: bytes, rows: int, columns: int) -> Session:
    """Streams of one size share a session."""
    sizes = {'count': 1, 'appearance_height': rows, 'appearance_width': columns}
    return open_network(model, sizes=sizes | {'motion_height': rows // 2, 'motion_width': columns // 2})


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
            evidence[y, x] = min(max(np.int16(answer[0, y, x] + offset), np.int16(-SUREST)), np.int16(SUREST))
    return evidence
