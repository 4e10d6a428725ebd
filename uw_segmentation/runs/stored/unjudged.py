"""Frames and a recording's gaps go in. Each stretch of time about which the run knows nothing comes out."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from .tables import Frames

PAUSE = 'pause'
_ROUNDING_S = 1e-5


class Unjudged(NamedTuple):
    """One of unknown length, such as a missing chapter, ends where it starts."""

    start_s: float
    end_s: float
    cause: str
    frames: int = 0
    """How many frames it holds. Time that is missing from the recording has none."""

    @property
    def duration_s(self) -> float:
        return self.end_s - self.start_s


def unjudged_frames(frames: Frames) -> list[Unjudged]:
    """Each run of frames with one cause."""
    ends_s = frames.offset_s + frames.duration_s
    breaks = (np.diff(frames.cause.codes) != 0) | (frames.offset_s[1:] - ends_s[:-1] > _ROUNDING_S)
    firsts = np.append(0, np.flatnonzero(breaks) + 1)
    return [
        Unjudged(float(frames.offset_s[first]), float(ends_s[stop - 1]), frames.cause.at(first), int(stop - first))
        for first, stop in zip(firsts, np.append(firsts[1:], len(frames)), strict=True)
        if frames.cause.at(first)
    ]


def missing_time(frames: Frames, gaps: Iterable[Mapping[str, Any]]) -> list[Unjudged]:
    """The `gaps` of run.json, and the pauses between frames that none of them explains."""
    ends_s = frames.offset_s + frames.duration_s
    before_pause = np.flatnonzero(frames.offset_s[1:] - ends_s[:-1] > _ROUNDING_S).tolist()
    pauses = {row: Unjudged(float(ends_s[row]), float(frames.offset_s[row + 1]), PAUSE) for row in before_pause}
    others = []
    for gap in gaps:
        row = int(np.searchsorted(frames.number, gap['after_frame'], 'right')) - 1
        if row < 0:
            others.append(Unjudged(float(frames.offset_s[0]), float(frames.offset_s[0]), gap['cause']))
        elif row in pauses:  # the stamps tell how much is missing
            pauses[row] = pauses[row]._replace(cause=gap['cause'])
        else:
            # Offsets go on unbroken after a chapter, so only a loss at the very end has room for its length.
            length_s = (gap['duration_s'] or 0) if row == len(frames) - 1 else 0
            others.append(Unjudged(float(ends_s[row]), float(ends_s[row]) + length_s, gap['cause']))
    return [*pauses.values(), *others]
