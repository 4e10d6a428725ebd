"""Puts a bag's sensor readings on its frames' time axis. Receive times go in, and offsets come out.

Receive times serve because one clock gave them all. A sensor's own stamps may count from boot, or be missing.
"""

import math
from collections import deque
from collections.abc import Callable

from .source import SECOND_NS, Reading

# Readings from so long before the selection begins still tell what held at its first frame.
_LEAD_S = 5.0


class ReadingPlacer:
    """Takes the readings out of `waiting`, and hands those from about `start_s` on to `deliver`."""

    def __init__(self, waiting: deque[Reading], start_s: float, deliver: Callable[[float, str, float], None]) -> None:
        self._waiting, self._earliest_s, self._deliver = waiting, start_s - _LEAD_S, deliver
        self._last_frame: tuple[int, int] | None = None

    def place(self, received_ns: int, offset_ns: int) -> None:
        """Take the next frame. The readings since the last one are spread between the two."""
        last_received_ns, last_offset_ns = self._last_frame or (received_ns, offset_ns)
        between_ns = received_ns - last_received_ns
        pace = (offset_ns - last_offset_ns) / between_ns if between_ns > 0 else 1.0
        self._last_frame = received_ns, offset_ns
        self._release(received_ns, pace)

    def finish(self) -> None:
        self._release(math.inf, 1.0)

    def _release(self, until_ns: float, pace: float) -> None:
        while self._last_frame and self._waiting and self._waiting[0].received_ns <= until_ns:
            reading, (received_ns, offset_ns) = self._waiting.popleft(), self._last_frame
            offset_s = (offset_ns + (reading.received_ns - received_ns) * pace) / SECOND_NS
            if offset_s >= self._earliest_s:
                self._deliver(offset_s, reading.quantity, reading.value)
