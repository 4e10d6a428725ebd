"""The queue between the receiving and the processing thread. Every frame goes in; those with time left come out."""

import statistics
import threading
import time
from collections import deque
from typing import Generic, TypeVar

Frame = TypeVar('Frame')

# A node that keeps up works off the frames of a hiccup within this time. One that cannot is overloaded.
_CATCH_UP_S = 0.06
_MOST_WAITING = 8
# The receiving thread may spend this long on a frame itself, without neglecting the next ones.
_QUICK_S = 0.015
_DURATIONS_KEPT = 9
# A wait for `max_rate` is checked this often, since that parameter may change meanwhile.
_RECHECK_S = 1.0


class Backlog(Generic[Frame]):
    """One thread puts frames in, and another takes them out. With a `max_rate`, only the newest one waits."""

    def __init__(self) -> None:
        self.max_rate = 0.0
        self._waiting: deque[Frame] = deque()
        self._changed = threading.Condition()
        self._durations = deque([_QUICK_S], maxlen=_DURATIONS_KEPT)  # not quick until that many frames show it
        self._last_start = self._last_done = -float('inf')
        self._processing = self._closed = False

    def has_time_to_spare(self) -> bool:
        """Whether frames are quick, and the node has been idle for at least as long as one takes."""
        with self._changed:
            busy = self._waiting or self._processing or self.max_rate
            return not busy and max(self._durations) < min(_QUICK_S, time.monotonic() - self._last_done)

    def put(self, frame: Frame) -> list[Frame]:
        """Add the newest frame, and return those that are dropped for it."""
        with self._changed:
            dropped = []
            work_s = (len(self._waiting) + 1) * statistics.median_high(self._durations)
            if self.max_rate or work_s > _CATCH_UP_S or len(self._waiting) >= _MOST_WAITING:
                dropped = list(self._waiting)
                self._waiting.clear()
            self._waiting.append(frame)
            self._changed.notify()
            return dropped

    def take(self) -> Frame | None:
        """Wait for a frame, and for its turn under `max_rate`. After `close` there is none."""
        with self._changed:
            while not self._closed:
                period = 1 / self.max_rate if self.max_rate else 0.0
                early = self._last_start + period - time.monotonic()
                if self._waiting and early <= 0:
                    self._last_start, self._processing = time.monotonic(), True
                    return self._waiting.popleft()
                self._changed.wait(min(early, _RECHECK_S) if self._waiting else None)
            return None

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()

    def note_duration(self, seconds: float) -> None:
        """Note how long a frame took to process."""
        with self._changed:
            self._durations.append(seconds)
            self._last_done, self._processing = time.monotonic(), False
