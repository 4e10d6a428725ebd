"""Notices a view that fades away, as in silt. Each working frame goes in; its contrast, and what hides it, come out.

Silt and open water look alike, so the difference is in how the texture went. When a vehicle turns to open water, the
ground leaves over the frame's edge and keeps its texture until then. In silt it loses its texture while still in view.
"""

import enum
import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from ..core.kernels import kernel
from ..core.types import Image

Detail = NDArray[np.float32]
"""A coarse grid: how much brighter each cell is than its four neighbours, as a share of the picture's brightness."""

OBSCURED_S = 10.0
_CELLS_ACROSS = 48
# A textured view has this much contrast, and at least this share of its cells have more than the mean detail. A few
# fish in plain water have the first but not the second.
_TEXTURED_CONTRAST, _TEXTURED_SPREAD = 0.01, 0.15
# What a view's contrast used to be is forgotten with this time constant.
_MEMORY_S = 30.0
# Shares of that usual contrast. Below the first a view is declining, below the second it is gone, and above the third
# it is back.
_DECLINING, _GONE, _BACK = 0.7, 0.3, 0.5
# With more contrast than this the camera still sees, however much more there was.
_CLEAR_CONTRAST = 0.025
# A view is still fading, and the time does not run, while its contrast keeps falling to this share of what it was.
_STILL_FADING = 0.75
# A declining view is compared with itself at this interval.
_COMPARISON_S = 0.09
# A view has faded if this share of its decline happened to ground that stayed in view.
_LOST_IN_VIEW = 0.5
# Something with an edge is covering the view if the spread of its texture falls to this share of the usual.
_COVERED_SPREAD = 0.6
# When the light dims to this mean grey level and this share of the usual, rounding and codecs wipe out the texture.
_DIM_LEVEL, _DIMMED = 20, 0.5
# Unrelated pictures seldom have a phase correlation this high.
_SAME_GROUND_RESPONSE = 0.3


class Loss(enum.Enum):
    """What became of the view within the last `OBSCURED_S`."""

    NONE = enum.auto()
    FADED = enum.auto()
    COVERED = enum.auto()
    """Something plain came over it, edge first: a flank, or the front of a cloud."""


@dataclass
class _Decline:
    """A fall in contrast that is under way."""

    detail: Detail
    """At the last comparison."""
    first_contrast: float
    least_spread: float
    kept_in_view: float = 1.0
    """The share of its texture that the ground has kept while it was in view."""
    uncompared_s: float = 0.0

    def compare(self, detail: Detail) -> None:
        """Find the ground of the last comparison in `detail`, and note how much of its texture is left."""
        shift_x, shift_y = (round(shift) for shift in cv2.phaseCorrelate(self.detail, detail)[0])
        before = np.abs(_without_margins(self.detail, -shift_x, -shift_y)).sum()
        after = np.abs(_without_margins(detail, shift_x, shift_y)).sum()
        if before:
            self.kept_in_view *= float(after / before)
        self.detail, self.uncompared_s = detail, 0.0


class Visibility:
    """Watches the contrast of one stream."""

    def __init__(self) -> None:
        self.contrast = 0.0
        """The last frame's mean detail. Neither the light's strength nor a smooth gradient changes it."""
        self._usual_contrast = self._usual_spread = self._usual_level = 0.0
        self._last_detail: Detail | None = None
        self._decline: _Decline | None = None
        self._loss, self._lost_s = Loss.NONE, 0.0
        self._lost_contrast = self._faded_contrast = 0.0
        """The contrast before the loss, and when its time last began to run."""

    def observe(self, image: Image, ignored: Image, dt: float, is_cut: bool) -> Loss:
        """Take in the next BGR frame. `is_cut` says that it shows another scene than the last."""
        detail, contrast, spread, level = _measure_detail(image, ignored)
        remembered = math.exp(-dt / _MEMORY_S)
        usual = self._usual_contrast = self._usual_contrast * remembered
        self._usual_level = max(level, self._usual_level * remembered)
        dimmed = level < min(_DIM_LEVEL, _DIMMED * self._usual_level)
        sudden = self._decline is None and (contrast < _GONE * usual or (is_cut and not self._is_same_ground(detail)))
        if sudden or dimmed:
            self._expect(contrast, spread)
        elif contrast >= _DECLINING * usual:
            self._expect(max(contrast, usual), spread)
        elif usual >= _TEXTURED_CONTRAST and self._usual_spread >= _TEXTURED_SPREAD:
            self._follow_decline(detail, contrast, spread, dt)
        self.contrast, self._last_detail = contrast, detail
        return self._lasting_loss(dt)

    def _is_same_ground(self, detail: Detail) -> bool:
        """A slow camera that moves has a new pattern in each frame, which is taken for a cut."""
        return (
            self._last_detail is not None and cv2.phaseCorrelate(self._last_detail, detail)[1] >= _SAME_GROUND_RESPONSE
        )

    def _expect(self, contrast: float, spread: float) -> None:
        self._usual_contrast, self._usual_spread, self._decline = contrast, spread, None

    def _follow_decline(self, detail: Detail, contrast: float, spread: float, dt: float) -> None:
        assert self._last_detail is not None
        decline = self._decline = self._decline or _Decline(self._last_detail, self.contrast, spread)
        decline.least_spread = min(decline.least_spread, spread)
        decline.uncompared_s += dt
        gone = contrast < min(_GONE * self._usual_contrast, _CLEAR_CONTRAST)
        if gone or decline.uncompared_s >= _COMPARISON_S:
            decline.compare(detail)
        if not gone:
            return
        if decline.kept_in_view <= (contrast / decline.first_contrast) ** _LOST_IN_VIEW:
            self._loss = Loss.COVERED if decline.least_spread < _COVERED_SPREAD * self._usual_spread else Loss.FADED
            self._lost_contrast, self._faded_contrast = self._usual_contrast, math.inf
        self._expect(0.0, 0.0)

    def _lasting_loss(self, dt: float) -> Loss:
        if self._loss is Loss.NONE:
            return Loss.NONE
        self._lost_s += dt
        if self.contrast < _STILL_FADING * self._faded_contrast:
            self._faded_contrast, self._lost_s = self.contrast, 0.0
        if self._lost_s > OBSCURED_S:
            self._loss = Loss.NONE
        return Loss.NONE if self.contrast > _BACK * self._lost_contrast else self._loss


def _without_margins(detail: Detail, shift_x: int, shift_y: int) -> Detail:
    """The part of the grid that was in view before its content moved by the shift."""
    rows, columns = detail.shape
    return detail[max(shift_y, 0) : rows + min(shift_y, 0), max(shift_x, 0) : columns + min(shift_x, 0)]


@kernel
def _measure_detail(image: Image, ignored: Image) -> tuple[Detail, float, float, float]:
    """The detail, its mean size (the contrast), the share of cells above that (the spread), and the mean grey level."""
    height, width, _ = image.shape
    side = max(2.0, max(height, width) / _CELLS_ACROSS)
    rows, columns, half = int(height / side), int(width / side), int(side / 2)
    detail = np.zeros((max(rows - 2, 2), max(columns - 2, 2)), np.float32)
    cells = np.empty((rows, columns), np.int32)  # the sum of the channels of four pixels, or -1 where ignored
    total = count = 0
    for row in range(rows):
        top, bottom = np.uint64(row * side), np.uint64(row * side + half)
        for column in range(columns):
            left, right = np.uint64(column * side), np.uint64(column * side + half)
            cell = 0
            for channel in range(3):
                cell += image[top, left, channel] + image[top, right, channel]
                cell += image[bottom, left, channel] + image[bottom, right, channel]
            if ignored[top, left] | ignored[top, right] | ignored[bottom, left] | ignored[bottom, right]:
                cells[row, column] = -1
            else:
                cells[row, column], total, count = cell, total + cell, count + 1
    scale, level = np.float32(count / (4 * max(total, 1))), total / (12 * max(count, 1))
    total_detail, count = np.float32(0), 0
    for row in range(rows - 2):
        for column in range(columns - 2):
            above, below, center = cells[row, column + 1], cells[row + 2, column + 1], cells[row + 1, column + 1]
            before, after = cells[row + 1, column], cells[row + 1, column + 2]
            counts = (above | below | center | before | after) >= 0
            detail[row, column] = np.float32((4 * center - above - below - before - after) * counts) * scale
            total_detail, count = total_detail + abs(detail[row, column]), count + counts
    contrast, above_mean = total_detail / np.float32(max(count, 1)), 0
    for row in range(rows - 2):
        for column in range(columns - 2):
            above_mean += abs(detail[row, column]) > contrast
    return detail, float(contrast), above_mean / max(count, 1), level
