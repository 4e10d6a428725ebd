"""Follows animals from frame to frame. Each frame's regions go in; the confirmed tracks that it shows come out."""

import itertools
import math
from dataclasses import dataclass

from ..core.result import AREA, Object, ObjectTable, Track, to_objects

_CONFIRM_S, _PATIENCE_S = 0.15, 1.5
_LEAST_AREA_SHARE = 0.0003
_MOST_REGIONS = 100
_CUT_OFF_COMPLETENESS = 0.5


@dataclass
class _Animal:
    seen: Object
    id: int = 0
    velocity: tuple[float, float] = (0.0, 0.0)
    age_s: float = 0.0
    unseen_s: float = 0.0


class Tracker:
    """Gives each animal the nearest region within its own length."""

    def __init__(self, needs_video: bool) -> None:
        self._needs_video, self._ids = needs_video, itertools.count(1)
        self.reset()

    def reset(self) -> None:
        """Forget the animals, but not which ids are used up."""
        self._animals: list[_Animal] = []
        self._first_frame = True

    @property
    def hidden_ids(self) -> frozenset[int]:
        return frozenset(animal.id for animal in self._animals if animal.unseen_s)

    def update(self, objects: ObjectTable, shape: tuple[int, ...], dt: float, valid: bool) -> list[Track]:
        """The confirmed tracks of the next frame, largest first."""
        large = objects[objects[:, AREA] >= _LEAST_AREA_SHARE * shape[0] * shape[1]]
        free = to_objects(large)[:_MOST_REGIONS] if valid else []
        for animal in self._animals:
            animal.age_s, animal.unseen_s = animal.age_s + dt, animal.unseen_s + dt
            x, y = animal.seen.centroid
            nearest = min(free, key=lambda region: math.dist(region.centroid, (x, y)), default=None)
            if nearest and math.dist(nearest.centroid, (x, y)) <= max(animal.seen.box[2:]):
                free.remove(nearest)
                step_x, step_y = nearest.centroid[0] - x, nearest.centroid[1] - y
                animal.velocity = step_x / animal.unseen_s, step_y / animal.unseen_s
                animal.seen, animal.unseen_s = nearest, 0.0
        kept = [animal for animal in self._animals if animal.unseen_s <= (_PATIENCE_S if animal.id else 0)]
        self._animals = kept + [_Animal(region) for region in free]
        at_once = dt >= _CONFIRM_S or (self._first_frame and not self._needs_video)
        self._first_frame = False
        for animal in self._animals:
            if not animal.id and (at_once or animal.age_s >= _CONFIRM_S):
                animal.id = next(self._ids)
        tracks = [_track(animal, shape) for animal in self._animals if animal.id and not animal.unseen_s]
        return sorted(tracks, key=lambda track: -track.area)


def _track(animal: _Animal, shape: tuple[int, ...]) -> Track:
    left, top, width, height = animal.seen.box
    cut_off = left == 0 or top == 0 or left + width == shape[1] or top + height == shape[0]
    fill = animal.seen.area / (width * height)
    return Track(
        animal.id, *animal.seen, animal.velocity, animal.age_s, fill, _CUT_OFF_COMPLETENESS if cut_off else 1.0
    )
