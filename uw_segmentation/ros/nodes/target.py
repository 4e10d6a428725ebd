"""Holds on to one object from frame to frame."""

import math
from collections.abc import Sequence

from ...core.result import Object

# A fish that blinks out of the mask for a moment must not send the vehicle after another.
_PATIENCE_FRAMES = 5
# How far beyond its own size an object may move between frames, as a share of the frame's longer side.
_REACH = 0.05


class Target:
    def __init__(self) -> None:
        self._held: Object | None = None
        self._missing = 0

    def release(self) -> None:
        self._held = None

    def follow(self, objects: Sequence[Object], width: int, height: int) -> tuple[float, float] | None:
        """Where the held object is, from -1 to 1, x right and y down. With none held, the largest is taken."""
        found = self._find_again(self._held, objects, max(width, height)) if self._held else None
        if found is None:
            self._missing += 1
            if self._held and self._missing <= _PATIENCE_FRAMES:
                return None
            found = objects[0] if objects else None
        self._held, self._missing = found, 0
        if found is None:
            return None
        x, y = found.centroid
        return (2 * x + 1) / width - 1, (2 * y + 1) / height - 1

    @staticmethod
    def _find_again(held: Object, objects: Sequence[Object], longer_side: int) -> Object | None:
        reach = max(held.box[2:]) + _REACH * longer_side

        def unlikeness(other: Object) -> float:
            # Size counts too, or a fin that splits off could take the hold from its fish.
            return math.dist(other.centroid, held.centroid) + abs(math.sqrt(other.area) - math.sqrt(held.area))

        near = [other for other in objects if math.dist(other.centroid, held.centroid) <= reach]
        return min(near, key=unlikeness, default=None)
