"""Compares a frame's edges with the background's. Both go in; two planes of bytes for the network come out.

An animal's outline is in the frame, and a ghost's is in the background. A shadow keeps the ground's pattern, and an
animal hides it.
"""

import numpy as np

from ...core.kernels import kernel
from ...core.types import Image
from .warping import Floats

_OUTLINE, _SAME_PATTERN, EDGE_PLANES = range(3)
# In squared grey levels, summed over channels and axes. Weaker gradients are noise.
_FAINTEST = 150.0


@kernel
def _add_products(seen: Floats, known: Floats, step: int, balance: Floats, shared: Floats, total: Floats) -> None:
    """Each pixel's gradient spans its neighbours `step` places before and after it in the flat plane."""
    seen_after, known_after, limit = seen[2 * step :], known[2 * step :], np.float32(255)
    for i in range(len(seen_after)):
        new, old = seen_after[i] - seen[i], min(known_after[i], limit) - min(known[i], limit)
        balance[i] += new * new - old * old
        shared[i] += np.float32(2) * new * old
        total[i] += new * new + old * old


@kernel
def compare_edges(colors: Floats, means: Floats, out: Image) -> None:
    """Fill the `EDGE_PLANES` rows of `out`. For speed, a row's first pixel neighbours the last of the row before."""
    _, height, width = colors.shape
    size = height * width
    balance, shared, total = np.zeros(size, np.float32), np.zeros(size, np.float32), np.zeros(size, np.float32)
    for channel in range(3):
        seen, known = colors[channel].reshape(-1), means[channel].reshape(-1)
        for step in (1, width):
            _add_products(seen, known, step, balance[step:], shared[step:], total[step:])
    for i in range(size):
        scale = np.float32(127) / (total[i] + np.float32(_FAINTEST))
        out[_OUTLINE, i] = np.int32(np.float32(128.5) + scale * balance[i])
        out[_SAME_PATTERN, i] = np.int32(np.float32(128.5) + scale * shared[i])
