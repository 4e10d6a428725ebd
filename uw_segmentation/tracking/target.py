"""The one track that a vehicle follows. Each frame's result and a user's picks go in; the followed track comes out."""

import math

from ..core.result import Result, Track

NO_TARGET = 0


class Target:
    """Keeps to one track for as long as that lives, also while it is hidden.

    Until a user picks or releases one, `automatic_rule` chooses the first target, and the next when that one is gone.
    From then on nothing is chosen unasked: a vehicle that was sent after one animal must not go after another.
    A rule is `largest`, `center` or `none`.
    """

    def __init__(self, automatic_rule: str = 'largest') -> None:
        self.automatic_rule = automatic_rule
        self.reset()

    def reset(self) -> None:
        """Forget the target, and choose by `automatic_rule` again."""
        self.id = NO_TARGET
        self._user_decides = False
        self._result: Result | None = None

    def follow(self, result: Result) -> Track | None:
        """The target's track in this frame, or None if it is hidden, the frame is not valid, or there is no target."""
        self._result = result
        if not self._lives(self.id):
            self.id = self._choose(self.automatic_rule) if result.validity and not self._user_decides else NO_TARGET
        return next((track for track in result.tracks if track.id == self.id and result.validity), None)

    def pick(self, rule: str) -> None:
        """Follow the track of the last frame that `rule` chooses. With none, raise `ValueError` and change nothing."""
        if (chosen := self._choose(rule)) == NO_TARGET:
            raise ValueError('No track is in view.')
        self.pick_id(chosen)

    def pick_id(self, track_id: int) -> None:
        """Follow that track, which may be hidden. If it is gone, raise `ValueError` and change nothing."""
        if not self._lives(track_id):
            in_view = ', '.join(str(track.id) for track in self._result.tracks) if self._result else ''
            raise ValueError(f'There is no track {track_id}. In view: {in_view or "none"}.')
        self.id, self._user_decides = track_id, True

    def release(self) -> None:
        """Follow nothing until the next pick."""
        self.id, self._user_decides = NO_TARGET, True

    def _lives(self, track_id: int) -> bool:
        result = self._result
        return result is not None and track_id in result.hidden_ids.union(track.id for track in result.tracks)

    def _choose(self, rule: str) -> int:
        if rule == 'none' or self._result is None or not self._result.tracks:
            return NO_TARGET
        if rule == 'largest':
            return self._result.tracks[0].id
        height, width = self._result.mask.shape
        center = (width - 1) / 2, (height - 1) / 2
        return min(self._result.tracks, key=lambda track: math.dist(track.centroid, center)).id


def place_in_picture(track: Track, width: int, height: int) -> tuple[float, float]:
    """The track's centroid from −1 to 1 across the picture, x right and y down."""
    x, y = track.centroid
    return (2 * x + 1) / width - 1, (2 * y + 1) / height - 1
