"""Puts a sender's frames on this computer's clock. Timestamps and times of arrival go in; stamps come out."""

from collections import deque

from ...core.clock import SECOND_NS

_TICKS_PER_SECOND = 90_000
# RTP's timestamps wrap here. MPEG-TS's wrap at twice this, so they do too.
_TICKS_PERIOD = 1 << 32
# A delay that lasts this long is taken for a change of the sender's clock.
_RECENT_NS = SECOND_NS
_MOST_RECENT_FRAMES = 1024


class SenderClock:
    """The recent frame that came soonest anchors the sender's clock, which keeps the network's jitter out."""

    def __init__(self) -> None:
        self._ticks: int | None = None
        self._recent: deque[tuple[int, int]] = deque(maxlen=_MOST_RECENT_FRAMES)
        """Each frame's arrival, and the offset between the clocks that it shows."""

    def place(self, timestamp: int, arrived_ns: int) -> tuple[int, int]:
        """The frame's time on the sender's clock, unwrapped, and on the clock of `arrived_ns`, never after that."""
        previous = timestamp if self._ticks is None else self._ticks
        step = (timestamp - previous + _TICKS_PERIOD // 2) % _TICKS_PERIOD - _TICKS_PERIOD // 2
        if step == 0 or step < -_TICKS_PER_SECOND:  # B-frames step back by less
            self._recent.clear()
        self._ticks = previous + step
        sent_ns = self._ticks * SECOND_NS // _TICKS_PER_SECOND
        self._recent.append((arrived_ns, arrived_ns - sent_ns))
        # One older frame stays, so that the frames which pile up during a stall keep their true, early stamps.
        while len(self._recent) > 1 and arrived_ns - self._recent[1][0] > _RECENT_NS:
            self._recent.popleft()
        return sent_ns, sent_ns + min(offset_ns for _, offset_ns in self._recent)
