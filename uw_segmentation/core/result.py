"""What the pipeline gives its caller for each frame, in the input's pixels."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .motion import CameraMotion
from .types import Image, Validity

ObjectTable = NDArray[np.float64]
"""A row for each object, in no order, with the columns below."""
LEFT, TOP, WIDTH, HEIGHT, CENTROID_X, CENTROID_Y, AREA = range(7)


class Object(NamedTuple):
    """An 8-connected region of the mask."""

    box: tuple[int, int, int, int]
    """Left, top, width, height."""
    centroid: tuple[float, float]
    area: int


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

    @cached_property
    def objects(self) -> list[Object]:
        """The mask's regions of at least `min_area`, largest first."""
        return to_objects(self._object_table)


def to_objects(table: ObjectTable) -> list[Object]:
    """The table's rows as objects, largest first."""
    rows = table[np.argsort(-table[:, AREA], kind='stable')].tolist()
    return [
        Object((int(left), int(top), int(width), int(height)), (centroid_x, centroid_y), int(area))
        for left, top, width, height, centroid_x, centroid_y, area in rows
    ]
