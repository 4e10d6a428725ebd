"""Turns stamps into time steps."""

import math

from .settings import StreamSettings

# A time-lapse has only long pauses, so a gap must also stand out from the interval before it.
_GAP_INTERVALS = 4


class Clock:
    def __init__(self) -> None:
        self._last_stamp_ns: int | None = None
        self._last_interval = 0.0

    def advance(self, stamp_ns: int | None, settings: StreamSettings) -> tuple[float, bool]:
        """Return the seconds since the last frame, and whether the stream broke off in between."""
        nominal = 1 / settings.frame_rate
        last, self._last_stamp_ns = self._last_stamp_ns, None if stamp_ns is None else int(stamp_ns)
        if last is None or self._last_stamp_ns in (None, last):
            return nominal, False
        assert self._last_stamp_ns is not None
        interval = (self._last_stamp_ns - last) / 1e9
        longest = max(settings.max_gap, _GAP_INTERVALS * self._last_interval)
        self._last_interval = max(interval, 0.0)
        if not 0 < interval <= longest:
            return nominal, True
        # Stamps rounded to nanoseconds must give the masks that no stamps give.
        return (nominal if math.isclose(interval, nominal, abs_tol=2e-9) else interval), False
