"""The queue between the receiving and the decoding thread. Every frame goes in; those worth decoding come out."""

import threading
import time
from collections import deque

from ...core.clock import SECOND_NS
from .activity import Activity
from .assembly import CodedFrame

# A hiccup that is shorter than this costs no frame.
_LATE_NS = 150_000_000
# Leaving out a frame spoils all up to the next keyframe, so without one in sight the decoder gets this long.
_HOPELESS_NS = 2 * SECOND_NS
_MOST_WAITING = 256
# A computer that never catches up still gives a picture this often.
_LONGEST_SKIP_NS = SECOND_NS // 2


class FrameQueue:
    def __init__(self, activity: Activity) -> None:
        self._activity = activity
        self._waiting: deque[CodedFrame] = deque()
        self._changed = threading.Condition()
        self._newest_taken_ns = 0
        self._skipping_since_ns: int | None = None

    def put(self, frame: CodedFrame) -> None:
        with self._changed:
            self._activity.count('frame')
            lag_ns = frame.stamp_ns - self._front_ns() if self._waiting else 0
            can_start_here = frame.is_keyframe and lag_ns > _LATE_NS
            if can_start_here or lag_ns > _HOPELESS_NS or len(self._waiting) >= _MOST_WAITING:
                self._activity.count('dropped', len(self._waiting))
                self._waiting.clear()
                frame = frame._replace(after_loss=True)
            self._waiting.append(frame)
            self._changed.notify()

    def take(self, timeout_s: float) -> CodedFrame | None:
        with self._changed:
            if not self._changed.wait_for(lambda: self._waiting, timeout_s):
                return None
            self._newest_taken_ns = self._front_ns()
            return self._waiting.popleft()

    def should_skip(self) -> bool:
        """Whether to leave out the picture that was just decoded, because the next frame is late already."""
        with self._changed:
            now_ns = time.monotonic_ns()
            is_behind = bool(self._waiting) and now_ns - self._front_ns() > _LATE_NS
            since_ns = now_ns if self._skipping_since_ns is None else self._skipping_since_ns
            skip = is_behind and now_ns - since_ns < _LONGEST_SKIP_NS
            self._skipping_since_ns = since_ns if skip else None
            return skip

    def _front_ns(self) -> int:
        """The time of the next frame. A B-frame's own stamp is older, without its being late."""
        return max(self._waiting[0].stamp_ns, self._newest_taken_ns)
