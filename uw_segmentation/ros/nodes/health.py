"""A node's running figures. What happens to each frame goes in; the values of `/diagnostics` come out."""

import statistics
import threading
import time
from collections import Counter
from typing import Literal

Event = Literal['received', 'processed', 'dropped', 'bad']

# A camera is silent after this many of its own frame intervals without a frame, within these limits.
_SHORTEST_SILENCE_S, _LONGEST_SILENCE_S = 2.0, 10.0
_SILENCE_INTERVALS = 3


class Health:
    """Any thread may count."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._totals: Counter[Event] = Counter()
        self._reported: Counter[Event] = Counter()
        self._latencies_ms: list[float] = []
        self._ages_ms: list[float] = []
        self._reported_at = self._received_at = time.monotonic()
        self._interval = 0.0

    def count(self, event: Event) -> None:
        with self._lock:
            self._totals[event] += 1
            if event == 'received':
                now = time.monotonic()
                self._interval, self._received_at = now - self._received_at, now

    def note_delays(self, latency_ms: float, stamp_age_ms: float | None) -> None:
        with self._lock:
            self._latencies_ms.append(latency_ms)
            if stamp_age_ms is not None:
                self._ages_ms.append(stamp_age_ms)

    @property
    def silent(self) -> bool:
        """Whether frames never came, or have stopped."""
        if not self._totals['received']:
            return True
        # A slow camera is not a silent one, but one long outage must not hide the next.
        allowed = min(max(_SHORTEST_SILENCE_S, _SILENCE_INTERVALS * self._interval), _LONGEST_SILENCE_S)
        return time.monotonic() - self._received_at > (allowed if self._totals['received'] > 1 else _SHORTEST_SILENCE_S)

    @property
    def interval_s(self) -> float:
        """The time between the last two frames that were received."""
        return self._interval

    def report(self) -> tuple[dict[str, float], Counter[Event]]:
        """The figures, and the events since the last report."""
        with self._lock:
            now = time.monotonic()
            recent, seconds = self._totals - self._reported, now - self._reported_at
            values: dict[str, float] = {
                'input_rate_hz': round(recent['received'] / seconds, 2),
                'output_rate_hz': round(recent['processed'] / seconds, 2),
            }
            events: tuple[Event, ...] = ('received', 'processed', 'dropped', 'bad')
            values |= {f'{event}_frames': self._totals[event] for event in events}
            if self._latencies_ms:
                values['latency_ms'] = round(statistics.median(self._latencies_ms), 2)
                values['max_latency_ms'] = round(max(self._latencies_ms), 2)
            if self._ages_ms:
                values['stamp_age_ms'] = round(statistics.median(self._ages_ms), 2)
            self._reported, self._reported_at = self._totals.copy(), now
            self._latencies_ms, self._ages_ms = [], []
        return values, recent
