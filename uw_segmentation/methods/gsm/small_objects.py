"""A spatial model erases whatever is only a few working pixels across, however clear it is."""

import math

import numpy as np

from ...core.kernels import kernel
from ...core.types import Image
from .gaussians import Evidence

# Where labels blink, as under marine snow, the ceiling on evidence falls below this.
_CLEAR = 48
# The smallest object to keep, as a share of the frame's width, and how much of its disc must be clear.
_SMALLEST, _FILLED = 0.015, 0.85
# From this many pixels on, an object holds its own.
_SAFE_AREA = 25


def keep_small_objects(evidence: Evidence, mask: Image) -> None:
    """Put clear objects back into the mask, in place."""
    area = _FILLED * math.pi / 4 * (_SMALLEST * mask.shape[1]) ** 2
    if area < _SAFE_AREA:
        _keep_clusters(evidence, min(max(math.ceil(area), 3), 9), mask)


@kernel
def _keep_clusters(evidence: Evidence, least: int, mask: Image) -> None:
    """Mark the clear pixels of every 3×3 window that has `least` of them."""
    size, width = mask.size, mask.shape[1]
    strengths, labels = evidence.reshape(-1), mask.reshape(-1)
    margin = width + 1
    clear, full = np.zeros(size + 2 * margin, np.uint8), np.zeros(size + 2 * margin, np.uint8)
    own_clear, own_full, sums = clear[margin:], full[margin:], np.empty(size + 2, np.uint8)
    for i in range(size):
        own_clear[i] = strengths[i] >= _CLEAR
    middle, lower = clear[width:], clear[2 * width :]
    for i in range(size + 2):
        sums[i] = clear[i] + middle[i] + lower[i]
    for i in range(size):
        own_full[i] = np.uint8(sums[i] + sums[i + 1] + sums[i + 2]) >= np.uint8(least)
    middle, lower = full[width:], full[2 * width :]
    for i in range(size + 2):
        sums[i] = full[i] | middle[i] | lower[i]
    for i in range(size):
        labels[i] |= np.uint8(255 * (own_clear[i] & (sums[i] | sums[i + 1] | sums[i + 2])))
