"""Corrects the network where only the whole view can tell. Distances and changes go in; evidence is changed in place.

From near by, a distant fish looks like a flake of snow, and open water like a flank at the lens. But flakes come in
numbers, and a flank differs from the background.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from ...core.types import Image
from .network import BYTE_ZERO
from .spatial.labelling import EVIDENCE_PER_LOG_ODDS, Evidence

# The distance bytes of a pixel at `beta`, and at about twice that, which a speck must reach somewhere.
_FAR, _CLEAR = 127, 150
# Foreground over this share of the view is believed only if this share of it is that far from the background.
_FLOOD_SHARE, _LEAST_FAR_SHARE = 0.1, 0.002
# In working pixels: the areas of a speck, and the most that may differ from the background outside the foreground.
_LEAST_AREA, _MOST_AREA, _MOST_UNEXPLAINED = 2, 24, 40
# It must also have changed since the last frame, by this many steps of that plane: a few grey levels.
_LEAST_CHANGE = 35
_BENEFIT = 6 * EVIDENCE_PER_LOG_ODDS
# A speck's evidence is raised no further than this, and only its pixels that are this near the furthest one.
_CEILING, _CORE_SHARE = 2 * EVIDENCE_PER_LOG_ODDS, 0.8


def review(distances: Image, changes: Image, evidence: Evidence) -> None:
    far = distances > _FAR
    found = np.count_nonzero(evidence > 0)
    if found > _FLOOD_SHARE * evidence.size and np.count_nonzero(far) < _LEAST_FAR_SHARE * found:
        np.minimum(evidence, -_BENEFIT, out=evidence)
    else:
        _favour_lone_specks(distances, far, changes, evidence)


def _favour_lone_specks(distances: Image, far: NDArray[np.bool_], changes: Image, evidence: Evidence) -> None:
    doubted = far & (evidence < _CEILING)
    if not 0 < np.count_nonzero(doubted) <= _MOST_UNEXPLAINED:
        return
    _, labels, stats, _ = cv2.connectedComponentsWithStats(far.view(np.uint8))
    for label in set(labels[doubted].tolist()):
        left, top, width, height, area = stats[label]
        box = np.s_[top : top + height, left : left + width]
        moves = np.abs(changes[box].astype(int) - BYTE_ZERO).max() >= _LEAST_CHANGE
        if _LEAST_AREA <= area <= _MOST_AREA and distances[box].max() >= _CLEAR and moves:
            core = doubted[box] & (distances[box] >= _CORE_SHARE * distances[box].max())
            evidence[box][core] = np.minimum(evidence[box][core] + _BENEFIT, _CEILING)
