"""Checks a bag's header stamps against its receive times. Captures go in, and come out with wrong stamps mended.

Receive times jitter, and stall with the network, so they never overrule stamps that keep their rhythm. They only
settle what happened where the stamps lose it. Whatever they cannot settle is left to `core.clock`.
"""

import itertools
import statistics
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ...core.clock import LONG_STEP_RATIO, MOST_STRAYS, SMALL_STEP_NS
from ..source import Capture, Lookahead

# How many frames are held while waiting for the stamps to return to their course.
_LOOKAHEAD = 16
_DELAYS_KEPT = 1024
_FIRST_FRAMES = 2 * MOST_STRAYS + 1
# A simulator or a converting script may record at any speed. Beyond this factor, its receive times prove nothing.
_PACE_RATIO = 2


class _Times(NamedTuple):
    stamp_ns: int
    received_ns: int

    @property
    def delay_ns(self) -> int:
        """Includes the difference between the camera's clock and the recorder's."""
        return self.received_ns - self.stamp_ns


def checked(captures: Iterable[Capture]) -> Iterator[Capture]:
    """The same captures, with `mended_ns` for stray stamps and `step_ns` where the camera's clock was reset."""
    coming = Lookahead(captures)
    sound: deque[_Times] = deque(maxlen=_LOOKAHEAD)
    mends = deque(_mended_start([_times(capture) for capture in coming.peek(_FIRST_FRAMES)]))
    delays: deque[int] = deque(maxlen=_DELAYS_KEPT)
    previous = _Times(0, 0)
    for capture in coming:
        times, step_ns = _times(capture), None
        if not mends and sound and _is_suspect(sound[-1], times, _usual_step(sound)):
            run = [times, *map(_times, coming.peek(_LOOKAHEAD))]
            if usual_ns := _shared_step([*sound, *run]):
                last = sound[-1]
                # A delay that was seen before only shows that a stalled link has caught up.
                leaps = all(abs(times.delay_ns - delay_ns) > SMALL_STEP_NS for delay_ns in delays)
                if count := _strays_until_return(last, run, usual_ns):
                    mends.extend([*_between(last, run[:count], run[count]), None])
                elif times.stamp_ns in (0, previous.stamp_ns) or (leaps and len(run) <= MOST_STRAYS):
                    mends.append(times.received_ns - last.delay_ns)
                elif leaps:
                    step_ns = max(1, times.received_ns - previous.received_ns)
                    delays.clear()
        mended_ns = mends.popleft() if mends else None
        if mended_ns is None and capture.stamp_ns is not None:
            sound.append(times)
            delays.append(times.delay_ns)
        previous = times
        yield capture._replace(mended_ns=mended_ns, step_ns=step_ns)


def _times(capture: Capture) -> _Times:
    return _Times(capture.stamp_ns or 0, capture.received_ns or 0)


def _usual_step(series: Iterable[_Times]) -> int:
    """Of the stamps, or 0 if they never advance."""
    steps = [later.stamp_ns - earlier.stamp_ns for earlier, later in itertools.pairwise(series)]
    return statistics.median_low([step for step in steps if step > 0] or [0])


def _shared_step(series: Sequence[_Times]) -> int:
    """The usual step of the stamps if the receive times keep the same pace, and otherwise 0."""
    if not (usual_ns := _usual_step(series)):
        return 0
    received_steps = (later.received_ns - earlier.received_ns for earlier, later in itertools.pairwise(series))
    return usual_ns if 1 / _PACE_RATIO <= statistics.median(received_steps) / usual_ns <= _PACE_RATIO else 0


def _is_suspect(earlier: _Times, later: _Times, usual_ns: int) -> bool:
    """Whether the stamps fail to advance, or take a long step that the receive times do not take."""
    step_ns = later.stamp_ns - earlier.stamp_ns
    return step_ns <= 0 or (step_ns > LONG_STEP_RATIO * usual_ns and earlier.delay_ns - later.delay_ns > usual_ns / 2)


def _strays_until_return(last: _Times, run: Sequence[_Times], usual_ns: int) -> int:
    """How many of the run come before the first that is back on the course of `last`; 0 if none is."""
    tolerance_ns = min(max(abs(run[0].delay_ns - last.delay_ns), usual_ns) / 2, SMALL_STEP_NS)
    for count, times in enumerate(run[1:], 1):
        by_delay = abs(times.delay_ns - last.delay_ns)
        by_rhythm = abs(times.stamp_ns - last.stamp_ns - (count + 1) * usual_ns)
        if times.stamp_ns > last.stamp_ns and min(by_delay, by_rhythm) < tolerance_ns:
            # Stamps that rise all the way are in order, and it was a receive time that strayed.
            stamps = [last.stamp_ns, *(other.stamp_ns for other in run[: count + 1])]
            return 0 if stamps == sorted(set(stamps)) else count
    return 0


def _between(before: _Times, strays: Sequence[_Times], after: _Times) -> list[int]:
    """Stamps for the strays, spaced as their receive times are, or evenly where those do not rise."""
    marks = [times.received_ns for times in (before, *strays, after)]
    if marks != sorted(set(marks)):
        marks = list(range(len(marks)))
    span_ns = after.stamp_ns - before.stamp_ns
    return [before.stamp_ns + span_ns * (mark - marks[0]) // (marks[-1] - marks[0]) for mark in marks[1:-1]]


def _mended_start(first: Sequence[_Times]) -> list[int | None]:
    """Mends the strays that a bag begins with, by walking back from a frame with the typical delay."""
    if not (usual_ns := _shared_step(first)):
        return []
    typical_ns = statistics.median_low(times.delay_ns for times in first)
    start = next(place for place, times in enumerate(first) if abs(times.delay_ns - typical_ns) <= usual_ns / 2)
    mends: list[int | None] = []
    later = first[start]
    for times in reversed(first[:start]):
        if _is_suspect(times, later, usual_ns):
            later = times._replace(stamp_ns=min(times.received_ns - typical_ns, later.stamp_ns - 1))
            mends.insert(0, later.stamp_ns)
        else:
            later = times
            mends.insert(0, None)
    return mends
