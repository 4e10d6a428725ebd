"""Follows one object. Each frame's objects go in; the place of the followed one comes out."""

import math
from collections.abc import Sequence

from ...core.result import Object

# A fish that blinks out of the mask for a moment must not send the vehicle after another.
_PATIENCE_FRAMES = 5
# How far beyond its own size an object may move between frames, as a share of the frame's longer side.
_REACH = 0.05


class Target:
    def __init__(self) -> None:
        self._followed: Object | None = None
        self._frames_missing = 0

    def release(self) -> None:
        self._followed = None

    def follow(self, objects: Sequence[Object], width: int, height: int) -> tuple[float, float] | None:
        """Where the followed object is, from -1 to 1, x right and y down. With none so far, the largest is taken."""
        found = self._find_again(self._followed, objects, max(width, height)) if self._followed else None
        if found is None:
            self._frames_missing += 1
            if self._followed and self._frames_missing <= _PATIENCE_FRAMES:
                return None
            found = objects[0] if objects else None
        self._followed, self._frames_missing = found, 0
        if found is None:
            return None
        x, y = found.centroid
        return (2 * x + 1) / width - 1, (2 * y + 1) / height - 1

    @staticmethod
    def _find_again(followed: Object, objects: Sequence[Object], longer_side: int) -> Object | None:
        reach = max(followed.box[2:]) + _REACH * longer_side

        def difference(other: Object) -> float:
            # Size counts too, or a fin that splits off could be followed in place of its fish.
            return math.dist(other.centroid, followed.centroid) + abs(math.sqrt(other.area) - math.sqrt(followed.area))

        near = [other for other in objects if math.dist(other.centroid, followed.centroid) <= reach]
        return min(near, key=difference, default=None)
