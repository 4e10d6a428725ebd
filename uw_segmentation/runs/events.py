"""Finds the intervals of activity. A run's frames and the animals in each go in, and each event's frames come out."""

import numpy as np
from numpy.typing import NDArray

from .settings import EventSettings
from .stored import Frames

# Offsets are stored to the microsecond, and a length that is meant to lie on a limit must not fall just short of it.
_ROUNDING_S = 1e-5

Rows = NDArray[np.int64]


def active_rows(frames: Frames, counts: NDArray[np.int64], settings: EventSettings) -> Rows:
    return np.flatnonzero((counts > 0) & (frames.fraction >= settings.event_threshold))


def event_rows(frames: Frames, active: Rows, settings: EventSettings, independent: bool, gaps: Rows) -> list[Rows]:
    """The active rows of each event. With `independent` frames, each is an event of its own.

    `gaps` are the rows before which a part of the recording is missing. No event spans one.
    """
    if independent or not len(active):
        return list(active[:, np.newaxis])
    starts_s = frames.offset_s[active]
    ends_s = starts_s + frames.duration_s[active]
    apart = starts_s[1:] - ends_s[:-1] > settings.event_merge_gap + _ROUNDING_S
    apart |= np.diff(np.searchsorted(gaps, active, 'right')) > 0
    firsts = np.append(0, np.flatnonzero(apart) + 1)
    stops = np.append(firsts[1:], len(active))
    lasting = ends_s[stops - 1] - starts_s[firsts] >= settings.event_min_length - _ROUNDING_S
    return [active[first:stop] for first, stop in zip(firsts[lasting], stops[lasting], strict=True)]
