"""Switches the background to the overall Gaussian where something has rested long enough, or is a ghost.

A ghost is ground that an animal uncovered after it was learned as background. Like a resting animal
it is still and differs from the model, but its outline is in the model and not in the frame.
"""

import numpy as np
from numpy.typing import NDArray

from ...core.kernels import inlined, kernel
from ...core.types import Image
from .features import Planes
from .gaussians import AGE, MEAN, OVERALL_MEAN, REST, Floats

_STILL_SECONDS = 0.1
# The outline must favour a ghost by this ratio. Small regions and those that border on moving
# foreground, such as the plain flank of a slow fish, need more until they have been still a while.
_GHOST_RATIO, _DOUBT, _DOUBT_PER_MOVING_NEIGHBOUR, _DOUBT_SECONDS = 1.3, 6.0, 0.2, 1.0
_AGE_AFTER_SWITCH = 1.0


@inlined
def _frame_share(features: Planes, model: Planes, y: int, x: int, outer_y: int, outer_x: int) -> float:
    """Of the steps from the ground outside to the frame and to the model inside, the frame's share."""
    in_frame = in_model = 1.0
    for channel in range(3):
        outside, weight = float(features[channel, outer_y, outer_x]), 2 if channel else 1
        in_frame += weight * abs(features[channel, y, x] - outside)
        in_model += weight * abs(model[MEAN + channel, y, x] - outside)
    return in_frame / (in_frame + in_model)


@kernel
def _still_pixels(mask: Image, rests: Floats, seconds: float) -> Image:
    still = np.zeros(-(-mask.size // 8) * 8, np.uint8)
    labels, times = mask.reshape(-1), rests.reshape(-1)
    for i in range(len(labels)):
        still[i] = (labels[i] != 0) & (times[i] >= np.float32(seconds))
    return still


@kernel
def switch_still_regions(
    features: Planes, model: Planes, timers: Floats, mask: Image, rest_time: float, clear_ghosts: bool
) -> None:
    height, width = mask.shape
    still = _still_pixels(mask, timers[REST], min(_STILL_SECONDS, rest_time) - 1e-4)
    words: NDArray[np.uint64] = still.view(np.uint64)
    region = np.empty((mask.size, 2), np.int32)
    for word in range(len(words)):
        if not words[word]:
            continue
        for seed in range(8 * word, 8 * word + 8):
            if still[seed] != 1:
                continue
            region[0, 0], region[0, 1], still[seed] = seed // width, seed % width, 2
            size, visited, moving = 1, 0, 0
            for_animal = for_ghost = rested = 0.0
            while visited < size:
                y, x = region[visited, 0], region[visited, 1]
                visited += 1
                rested += timers[REST, y, x]
                for dy, dx in ((0, 1), (1, 0), (0, -1), (-1, 0)):
                    if not (0 <= y + dy < height and 0 <= x + dx < width):
                        continue
                    neighbour = np.uint64((y + dy) * width + x + dx)
                    if still[neighbour] == 1:
                        region[size, 0], region[size, 1], still[neighbour] = y + dy, x + dx, 2
                        size += 1
                    elif not still[neighbour]:
                        # Two pixels out, past the blur of the outline.
                        outer_y, outer_x = min(max(y + 2 * dy, 0), height - 1), min(max(x + 2 * dx, 0), width - 1)
                        if mask[outer_y, outer_x]:
                            moving += 1
                        else:
                            share = _frame_share(features, model, y, x, outer_y, outer_x)
                            for_animal, for_ghost = for_animal + share, for_ghost + 1 - share
            doubt = (_DOUBT + _DOUBT_PER_MOVING_NEIGHBOUR * moving) / (1 + (rested / size / _DOUBT_SECONDS) ** 2)
            ghost = clear_ghosts and for_ghost > _GHOST_RATIO * for_animal + doubt
            for number in range(size):
                y, x = region[number, 0], region[number, 1]
                if ghost or timers[REST, y, x] >= rest_time:
                    for channel in range(3):
                        model[MEAN + channel, y, x] = model[OVERALL_MEAN + channel, y, x]
                    timers[REST, y, x], timers[AGE, y, x] = 0, min(timers[AGE, y, x], _AGE_AFTER_SWITCH)
