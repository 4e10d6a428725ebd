"""Times how long each region has lain still. Probabilities of foreground go in; what has rested long enough comes out.

A region is judged as a whole. It rests while it gains no ground, so a fish that hovers and beats its tail stays whole,
although the middle of its body never changes. A still region may also be a ghost: ground that an animal uncovered after
it had been learned. The network sees too little of a large one to tell, so the whole outline decides.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from ...core.kernels import kernel
from ...core.types import Image
from .background import HELD_PROBABILITY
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
_STEPS = (0, 3), (0, -3), (3, 0), (-3, 0)
# Each such pair votes from −1 to 1. A ghost needs this mean vote, and so many votes beyond it.
_LEAST_GHOST_LEAD, _LEAST_GHOST_VOTES = 0.15, 2.0
# What is summed over each region.
_AREA, _RECENT, _ANCIENT, _HELD_AREA, _MOVING, _GHOST_VOTES, _SUM_COUNT = range(7)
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
        count, labels = cv2.connectedComponents(_advance(probability, dt, self._planes))
        due = _due_regions(labels, count, probability, self._planes[1], colors, means, rest_time, HELD_PROBABILITY)
        return cv2.dilate(due[labels], _RIM) if np.count_nonzero(due) else None


@kernel
def _advance(probability: Floats, dt: float, planes: Floats) -> Image:
    """Add `dt` to the time of what is still covered, and return what is covered now."""
    covered, seconds, lower = planes[0], planes[1], np.float32(_LOWER)
    possible = np.empty(probability.shape, np.uint8)
    for y in range(probability.shape[0]):
        for x in range(probability.shape[1]):
            now, time = probability[y, x] > lower, seconds[y, x] / max(covered[y, x], lower) + np.float32(dt)
            seconds[y, x] = time if now and covered[y, x] > lower else np.float32(0)
            covered[y, x] = possible[y, x] = now
    return possible


@kernel
def _due_regions(
    labels: NDArray[np.int32],
    count: int,
    probability: Floats,
    seconds: Floats,
    colors: Floats,
    means: Floats,
    rest_time: float,
    held: float,
) -> Image:
    """For each label, 255 if its region has rested or is a ghost.

    It is a ghost if the frame inside it continues the ground outside better than the background does. The network
    is often undecided about one, so all pixels count whose probability is enough, at `held`, to stop the learning.
    """
    height, width = labels.shape
    sums = np.zeros((count, _SUM_COUNT), np.float32)
    for y in range(height):
        for x in range(width):
            label, time = labels[y, x], seconds[y, x]
            if probability[y, x] > _UPPER:
                sums[label, _AREA] += 1
                sums[label, _RECENT] += time < rest_time
                sums[label, _ANCIENT] += time >= _RESTLESS_REST_TIMES * rest_time
            if probability[y, x] > held:
                sums[label, _HELD_AREA] += 1
                sums[label, _MOVING] += time < _GHOST_S
                for down, across in _STEPS:
                    v, u = min(max(y + down, 0), height - 1), min(max(x + across, 0), width - 1)
                    if labels[v, u] == 0:
                        in_frame = in_background = np.float32(1)
                        for channel in range(3):
                            in_frame += abs(colors[channel, y, x] - colors[channel, v, u])
                            in_background += abs(means[channel, y, x] - colors[channel, v, u])
                        vote = (in_background - in_frame) / (in_background + in_frame)
                        sums[label, _GHOST_VOTES] += vote - _LEAST_GHOST_LEAD
    due = np.zeros(count, np.uint8)
    for label in range(count):
        area = sums[label, _AREA]
        rested = sums[label, _RECENT] <= min(_STRAY_PIXELS + _STRAY_SHARE * area, area - 1.0)
        still = sums[label, _MOVING] < _MOVING_SHARE * sums[label, _HELD_AREA]
        ghost = still and sums[label, _GHOST_VOTES] > _LEAST_GHOST_VOTES
        due[label] = 255 * (rested or ghost or 2 * sums[label, _ANCIENT] > area)
    return due
