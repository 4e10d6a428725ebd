"""Ground that keeps its pattern is still ground, whatever a reflection, shadow or white balance does to its colour."""

import numpy as np
from numpy.typing import NDArray

from ...core.kernels import kernel
from .features import FULL
from .gaussians import LEAST_EVIDENCE, Evidence, Floats

_WINDOW = 5
# Patterns fainter than this step between pixels prove nothing.
_FAINTEST = 0.015 * FULL
# The likeness at which a pattern starts to count against foreground, and at which it rules it out.
_ALIKE, _SAME = 0.4, 0.7
# A small object leaves most of a window's pattern as it was, so evidence this strong stands.
_BEYOND_DOUBT = 48


@kernel
def _window_sums(values: Floats, width: int, scratch: Floats) -> None:
    """In place, each for the window whose top left corner it is."""
    count = len(values) - (_WINDOW - 1) * width
    for i in range(count):
        total = np.float32(0)
        for row in range(_WINDOW):
            total += values[np.uint64(i + row * width)]
        scratch[i] = total
    for i in range(count - _WINDOW + 1):
        total = np.float32(0)
        for column in range(_WINDOW):
            total += scratch[i + column]
        values[i] = total


@kernel
def discount_same_pattern(
    frame: NDArray[np.uint16], model: NDArray[np.uint16], own: Evidence, evidence: Evidence
) -> None:
    """Lower the evidence, in place, where the gradients of two brightness planes agree. `own` is out of context."""
    height, width = evidence.shape
    size, margin = height * width, _WINDOW // 2 * (width + 1)
    shared, power = np.zeros(size + 2 * margin, np.float32), np.zeros(size + 2 * margin, np.float32)
    seen, known, own_shared, own_power = frame.reshape(-1), model.reshape(-1), shared[margin:], power[margin:]
    for step in (1, width):
        seen_next, known_next = seen[step:], known[step:]
        for i in range(len(seen_next)):
            a, b = np.float32(seen_next[i]) - np.float32(seen[i]), np.float32(known_next[i]) - np.float32(known[i])
            own_shared[i] += np.float32(2) * a * b
            own_power[i] += a * a + b * b
        for row_end in range(width - 1, size if step == 1 else 0, width):
            own_shared[row_end] = own_power[row_end] = 0
    scratch = np.empty(len(shared), np.float32)
    _window_sums(shared, width, scratch)
    _window_sums(power, width, scratch)
    out, strengths = evidence.reshape(-1), own.reshape(-1)
    for i in range(size):
        likeness = shared[i] / (power[i] + np.float32(2 * (_WINDOW * _FAINTEST) ** 2))
        share = min(
            max((likeness - np.float32(_ALIKE)) * np.float32(1 / (_SAME - _ALIKE)), np.float32(0)), np.float32(1)
        )
        share *= np.float32(strengths[i] < _BEYOND_DOUBT)
        out[i] = np.int32(np.float32(out[i]) + share * (np.float32(LEAST_EVIDENCE) - np.float32(out[i])))
