"""Times how long each region has lain still. Probabilities of foreground go in; what has rested long enough comes out.

A region is judged as a whole. It rests while it gains no ground, so a fish that hovers and beats its tail stays whole,
although the middle of its body never changes. A still region may also be a ghost: ground that an animal uncovered after
it had been learned. The network sees too little of a large one to tell, so the whole outline decides.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from ...core.types import Image
from .warping import Floats, Warp

_REVIEW_S = 0.15
# A pixel's time runs from the lower probability on, but it counts only from the upper. A wavering edge gains nothing.
_LOWER, _UPPER = 0.2, 0.8
# A region may have gained this many pixels, and this share of its area, and still count as resting.
_STRAY_PIXELS, _STRAY_SHARE = 1, 0.01
# What stays in one place but never rests, such as weed that has drifted in, gets this many rest times.
_RESTLESS_REST_TIMES = 10
# A region is tested for a ghost when less than this share of it was gained in so many seconds.
_MOVING_SHARE, _GHOST_S = 0.1, 0.25
# The outline is compared with the ground this many pixels further out, past its blur.
_STEPS = 3 * np.array([[0, 0, 1, -1], [1, -1, 0, 0]])[..., None]
# Each such pair votes from −1 to 1. A ghost needs this mean vote, and so many votes beyond it.
_LEAST_GHOST_LEAD, _LEAST_GHOST_VOTES = 0.15, 2.0
_RIM = np.ones((5, 5), np.uint8)


class RestTimer:
    def __init__(self, height: int, width: int) -> None:
        # Whether each pixel is covered, and for how long. Resampling dilutes both alike, so their ratio stays true.
        self._planes = np.zeros((2, height, width), np.float32)
        self._unreviewed_s = 0.0

    def move(self, warp: Warp) -> None:
        warp.apply(self._planes)

    def overdue(self, probability: Floats, colors: Floats, means: Floats, dt: float, rest_time: float) -> Image | None:
        """The mask, with a rim, of the regions that are ghosts or have now rested for `rest_time`, if there are any."""
        self._unreviewed_s += dt
        if self._unreviewed_s < min(_REVIEW_S, rest_time):
            return None
        dt, self._unreviewed_s = self._unreviewed_s, 0.0
        covered, seconds = self._planes
        possible = probability > _LOWER
        seconds[:] = possible * (covered > _LOWER) * (seconds / np.maximum(covered, _LOWER) + dt)
        covered[:] = possible
        if not possible.any() or seconds.max() < min(rest_time, _GHOST_S):
            return None
        count, labels = cv2.connectedComponents(possible.view(np.uint8))
        places = np.flatnonzero(probability > _UPPER)
        regions, times = labels.ravel()[places], seconds.ravel()[places]
        areas, moving, recent, ancient = (
            np.bincount(regions, weights, count)
            for weights in (None, times < _GHOST_S, times < rest_time, times >= _RESTLESS_REST_TIMES * rest_time)
        )
        due = (recent <= np.minimum(_STRAY_PIXELS + _STRAY_SHARE * areas, areas - 1)) | (2 * ancient > areas)
        if (still := moving < _MOVING_SHARE * areas).any():
            due |= still & _are_ghosts(places[still[regions]], labels, count, colors, means)
        return cv2.dilate(np.uint8(255) * due[labels], _RIM) if due.any() else None


def _are_ghosts(
    places: NDArray[np.intp], labels: NDArray[np.int32], count: int, colors: Floats, means: Floats
) -> NDArray[np.bool_]:
    """For each label, whether the frame inside continues the ground outside better than the background does."""
    height, width = labels.shape
    rows, columns = np.divmod(places, width)
    outer_rows, outer_columns = (rows + _STEPS[0]).clip(0, height - 1), (columns + _STEPS[1]).clip(0, width - 1)
    direction, pixel = np.nonzero(labels[outer_rows, outer_columns] == 0)
    outside = colors[:, outer_rows[direction, pixel], outer_columns[direction, pixel]]
    inside = np.s_[:, rows[pixel], columns[pixel]]
    in_frame, in_background = (np.abs(planes[inside] - outside).sum(axis=0) + 1 for planes in (colors, means))
    votes = (in_background - in_frame) / (in_background + in_frame) - _LEAST_GHOST_LEAD
    return np.bincount(labels[inside[1:]], votes, count) > _LEAST_GHOST_VOTES
