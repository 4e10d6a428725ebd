"""Puts a sender's frames on this computer's clock. Timestamps and times of arrival go in; stamps come out."""

from collections import deque

from ...core.clock import SECOND_NS

_TICKS_PER_SECOND = 90_000
# RTP's timestamps wrap here. MPEG-TS's wrap at twice this, so they do too.
_TICKS_PERIOD = 1 << 32
_RECENT_FRAMES = 30
# A frame that seems later than this may come from a sender whose clock is slow, or has paused or restarted.
_MOST_DELAY_NS = SECOND_NS // 4


class SenderClock:
    """The recent frame that came soonest anchors the sender's clock, which keeps the network's jitter out."""

    def __init__(self) -> None:
        self._ticks: int | None = None
        self._offsets_ns: deque[int] = deque(maxlen=_RECENT_FRAMES)

    def place(self, timestamp: int, arrived_ns: int) -> tuple[int, int]:
        """The frame's time on the sender's clock, unwrapped, and on the clock of `arrived_ns`, never after that."""
        previous = timestamp if self._ticks is None else self._ticks
        step = (timestamp - previous + _TICKS_PERIOD // 2) % _TICKS_PERIOD - _TICKS_PERIOD // 2
        if step == 0 or step < -_TICKS_PER_SECOND:  # B-frames step back by less
            self._offsets_ns.clear()
        self._ticks = previous + step
        sent_ns = self._ticks * SECOND_NS // _TICKS_PER_SECOND
        self._offsets_ns.append(arrived_ns - sent_ns)
        return sent_ns, max(sent_ns + min(self._offsets_ns), arrived_ns - _MOST_DELAY_NS)
