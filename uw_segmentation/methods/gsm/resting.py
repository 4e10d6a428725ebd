"""Times how long each region has lain still. Probabilities of foreground go in; what has rested long enough comes out.

A region is judged as a whole. It rests while it gains no ground, so a fish that hovers and beats its tail stays whole,
although the middle of its body never changes.
"""

import cv2
import numpy as np

from ...core.types import Image
from .warping import Floats, Warp

_REVIEW_S = 0.15
# A pixel is covered from the upper probability on, until it falls below the lower one. A wavering edge gains nothing.
_LOWER, _UPPER = 0.2, 0.8
# A region may have gained this many pixels, and this share of its area, and still count as resting.
_STRAY_PIXELS, _STRAY_SHARE = 1, 0.01
# What stays in one place but never rests, such as weed that has drifted in, gets this many rest times.
_RESTLESS_REST_TIMES = 10
_RIM = np.ones((5, 5), np.uint8)


class RestTimer:
    def __init__(self, height: int, width: int) -> None:
        # Whether each pixel is covered, and for how long. Resampling dilutes both alike, so their ratio stays true.
        self._planes = np.zeros((2, height, width), np.float32)
        self._unreviewed_s = 0.0

    def move(self, warp: Warp) -> None:
        warp.apply(self._planes)

    def overdue(self, probability: Floats, dt: float, rest_time: float) -> Image | None:
        """The mask, with a rim, of the regions that have now rested for `rest_time`, if there are any."""
        self._unreviewed_s += dt
        if self._unreviewed_s < min(_REVIEW_S, rest_time):
            return None
        dt, self._unreviewed_s = self._unreviewed_s, 0.0
        covered, seconds = self._planes
        possible = probability > _LOWER
        still_covered = possible & (covered > _LOWER)
        seconds[:] = still_covered * (seconds / np.maximum(covered, _LOWER) + dt)
        covered[:] = still_covered | (probability > _UPPER)
        if not covered.any() or seconds.max() < rest_time:
            return None
        count, labels = cv2.connectedComponents(possible.view(np.uint8))
        regions, times = labels[covered > 0], seconds[covered > 0]
        areas, recent, ancient = (
            np.bincount(regions, weights, count)
            for weights in (None, times < rest_time, times >= _RESTLESS_REST_TIMES * rest_time)
        )
        resting = recent <= np.minimum(_STRAY_PIXELS + _STRAY_SHARE * areas, areas - 1)
        due = resting | (2 * ancient > areas)
        return cv2.dilate(np.uint8(255) * due[labels], _RIM) if due.any() else None
