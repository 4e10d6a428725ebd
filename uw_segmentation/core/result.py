"""What the pipeline gives its caller for each frame, in the input's pixels."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from .motion import CameraMotion
from .types import Image, Validity

ObjectTable = NDArray[np.float64]
"""A row for each object, in no order, with the columns below."""
LEFT, TOP, WIDTH, HEIGHT, CENTROID_X, CENTROID_Y, AREA = range(7)
OwnedRuns = NDArray[np.int64]
"""The tracks' pixels, as stretches within rows: the track's id, y, the first x, and the x after the last."""


class Object(NamedTuple):
    """An 8-connected region of the mask."""

    box: tuple[int, int, int, int]
    """Left, top, width, height."""
    centroid: tuple[float, float]
    area: int


class Track(NamedTuple):
    """One animal in one frame. It may be several regions of the mask, or a part of one."""

    id: int
    """From 1 up, and never used again by the same segmenter, even after a reset."""
    box: tuple[int, int, int, int]
    """Left, top, width, height."""
    centroid: tuple[float, float]
    area: int
    velocity: tuple[float, float]
    """Pixels a second in the picture, the camera's own motion included."""
    age_s: float
    """The time since it was first seen, which is before it was confirmed."""
    score: float
    """From 0 to 1: how sure it is that this is an animal."""
    completeness: float
    """From 0 to 1. It is 1 for an animal in full view, and less for one that the frame's edge or another one cuts."""


@dataclass(frozen=True, eq=False)
class Result:
    """What was found in one frame. Later frames leave it alone."""

    mask: Image
    """H×W: 255 foreground, 0 background."""
    metrics: dict[str, float]
    """A value for each of the segmenter's `metric_names`, in their order."""
    stage_ms: dict[str, float]
    """`processing_ms`, split by stage."""
    _object_table: ObjectTable = field(repr=False)
    validity: Validity = Validity.VALID
    camera_motion: CameraMotion | None = None
    """None for a method that does not follow the camera."""
    tracks: list[Track] = field(default_factory=list)
    """The confirmed tracks that this frame shows, largest first."""
    hidden_ids: frozenset[int] = frozenset()
    """The confirmed tracks that this frame does not show, but that may return. An id in neither place is gone."""
    _owned_runs: OwnedRuns | None = field(default=None, repr=False)
    """Without them, a track is all the foreground in its box."""

    @cached_property
    def objects(self) -> list[Object]:
        """The mask's regions of at least `min_area`, largest first."""
        return to_objects(self._object_table)

    def mask_of(self, track: Track) -> Image:
        """The part of the mask that is one of `tracks`, cropped to that track's box."""
        left, top, width, height = track.box
        if self._owned_runs is None:
            return self.mask[top : top + height, left : left + width].copy()
        pixels = np.zeros((height, width), np.uint8)
        for y, first, end in (self._owned_runs[self._owned_runs[:, 0] == track.id, 1:] - (top, left, left)).tolist():
            pixels[y, first:end] = 255
        return pixels

    def outlines_of(self, track: Track) -> list[NDArray[np.int32]]:
        """A polygon around each piece of one of `tracks`, largest first: N×2 arrays of x and y in the frame."""
        contours, _ = cv2.findContours(
            self.mask_of(track), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=track.box[:2]
        )
        return [contour.reshape(-1, 2) for contour in sorted(contours, key=cv2.contourArea, reverse=True)]


def to_objects(table: ObjectTable) -> list[Object]:
    """The table's rows as objects, largest first."""
    rows = table[np.argsort(-table[:, AREA], kind='stable')].tolist()
    return [
        Object((int(left), int(top), int(width), int(height)), (centroid_x, centroid_y), int(area))
        for left, top, width, height, centroid_x, centroid_y, area in rows
    ]
