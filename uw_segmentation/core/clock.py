"""The one rule for stamps: each frame's stamp goes in, and its time step and whether the stream broke off come out.

A stamp that lies before the last one, or after an unusually long pause, is in doubt, and its frame gets the usual
time step. If the stamps then return to their old course, those in doubt were strays and have cost nothing. If they
keep to the new course, time has jumped. A live stream learns which it was a few frames late. A recording can look
ahead, and knows at once.
"""

import itertools
import math
import statistics
from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

from .settings import StreamSettings

SECOND_NS = 10**9
MOST_STRAYS = 5
"""More stamps in a row than this, all on a new course, are a jump."""
SMALL_STEP_NS = SECOND_NS // 2
"""A clock that is corrected by less than this does not break the stream."""
LONG_STEP_RATIO = 1.5
"""A step of this many usual ones has left out a frame, or ends on a stray stamp."""

# A slow camera has only long steps, so a pause must also be this many times the longest of the recent ones.
_PAUSE_RATIO = 4
_RECENT_STEPS = 32
_LOOKAHEAD = 2 * MOST_STRAYS
# No pause lasts this long. A computer with no clock battery jumps by decades when it first hears the time.
_LONGEST_PAUSE_NS = 365 * 86_400 * SECOND_NS
_ROUNDING_S = 1e-8

Upcoming = Callable[[int], Sequence[int | None]]
"""Gives the stamps of so many frames after the present one, or fewer at the end of the recording."""


class Tick(NamedTuple):
    """One frame's place in time."""

    stamp_ns: int
    """The frame's own stamp, or an estimate in place of a missing, repeated or stray one."""
    step_ns: int
    """The time since the frame before; always positive."""
    broke_off: bool = False


class Clock:
    """Follows the stamps of one stream.

    A recording gives `upcoming`. With `trust_pauses`, it also vouches for a pause after its first frame or before its
    last, which the stamps alone cannot tell from a stray.
    """

    def __init__(self, upcoming: Upcoming | None = None, trust_pauses: bool = False) -> None:
        self._upcoming, self._trust_pauses = upcoming, trust_pauses
        self._trusted: deque[int] = deque(maxlen=MOST_STRAYS + 1)
        self._steps: deque[float] = deque(maxlen=_RECENT_STEPS)
        self._doubted: list[int] = []
        """The latest stamps in doubt, as far as they keep to one course."""
        self._previous_ns: int | None = None
        self._estimated_ns, self._estimated_frames = 0.0, 0
        """How far estimates have run since the last trusted stamp."""

    def advance(self, stamp_ns: int | None, settings: StreamSettings) -> tuple[float, bool]:
        """Return the seconds since the last frame, and whether the stream broke off."""
        tick = self.tick(stamp_ns, settings)
        period_s, step_s = 1 / settings.frame_rate, tick.step_ns / SECOND_NS
        # Stamps rounded to nanoseconds must give the masks that no stamps give.
        if tick.broke_off or math.isclose(step_s, period_s, abs_tol=_ROUNDING_S):
            return period_s, tick.broke_off
        return step_s, False

    def tick(self, stamp_ns: int | None, settings: StreamSettings) -> Tick:
        """Place the next frame."""
        stamp_ns = None if stamp_ns is None else int(stamp_ns)
        previous_ns, self._previous_ns = self._previous_ns, stamp_ns
        period_ns, max_gap_ns = SECOND_NS / settings.frame_rate, settings.max_gap * SECOND_NS
        if not self._trusted:
            return self._start(stamp_ns, period_ns, max_gap_ns)
        last_ns = self._trusted[-1]
        if stamp_ns is None or stamp_ns in (previous_ns, last_ns):
            return self._estimate(period_ns)

        usual_ns = statistics.median_low(self._steps) if self._steps else period_ns
        step_ns = stamp_ns - last_ns - self._estimated_ns
        if stamp_ns < last_ns or is_pause(step_ns, self._steps, max_gap_ns):
            return self._doubt(stamp_ns, usual_ns, max_gap_ns)
        if step_ns > LONG_STEP_RATIO * usual_ns and self._is_outvoted(stamp_ns):
            return self._estimate(usual_ns)
        frame_step_ns = (stamp_ns - last_ns) / (self._estimated_frames + 1)
        self._steps.append(frame_step_ns)
        return self._trust([stamp_ns], step_ns if step_ns >= 1 else frame_step_ns)

    def _start(self, stamp_ns: int | None, period_ns: float, max_gap_ns: float) -> Tick:
        """Frames count from zero until one has a stamp."""
        if stamp_ns is None:
            self._estimated_frames += 1
            before_ns, now_ns = (round((self._estimated_frames - back) * period_ns) for back in (2, 1))
            return Tick(now_ns, now_ns - before_ns)
        for count in (1, _LOOKAHEAD):  # the next stamp alone mostly settles it
            later = self._later(count)
            steps = _steps_between(later)
            in_future = all(other < stamp_ns for other in later)
            in_past = not self._trust_pauses and all(is_pause(other - stamp_ns, steps, max_gap_ns) for other in later)
            if not later or not (in_future or in_past):
                return self._trust([stamp_ns], period_ns)
        return self._trust([later[0] - statistics.median_low(steps) if steps else stamp_ns], period_ns)

    def _doubt(self, stamp_ns: int, usual_ns: float, max_gap_ns: float) -> Tick:
        """Place a frame whose stamp is off the course of those before it."""
        last_ns = self._trusted[-1]
        forward = stamp_ns > last_ns

        def continues(earlier_ns: int, later_ns: int) -> bool:
            return (earlier_ns > last_ns) == (later_ns > last_ns) and later_ns > earlier_ns - SMALL_STEP_NS

        if self._doubted and not continues(self._doubted[-1], stamp_ns):
            self._doubted.clear()
        self._doubted.append(stamp_ns)
        course, returns = list(self._doubted), False
        for later_ns in self._later(_LOOKAHEAD):
            if continues(course[-1], later_ns):
                course.append(later_ns)
            elif returns := later_ns > last_ns:
                break

        gap_ns, steps = course[0] - last_ns, _steps_between(course)
        slow_camera = forward and not is_pause(gap_ns, steps, max_gap_ns)
        first_was_stray = not self._upcoming and len(self._trusted) == 1 and bool(steps) and not slow_camera
        lasts_to_the_end = bool(self._upcoming) and forward and not returns and (self._trust_pauses or bool(steps))
        if not (len(course) > MOST_STRAYS or (slow_camera and not returns) or first_was_stray or lasts_to_the_end):
            return self._estimate(usual_ns)

        self._steps.extend(_steps_between(self._doubted))
        if first_was_stray:
            self._trusted.clear()
            return self._trust(self._doubted, steps[-1])
        step_ns = usual_ns
        if forward and gap_ns < _LONGEST_PAUSE_NS:
            self._steps.append(gap_ns)
            step_ns = max(stamp_ns - last_ns - self._estimated_ns, 1)
        # A step back only undoes the latest stamps if it stays among them: then they were the strays.
        broke_off = not slow_camera if forward else course[0] < min(self._trusted) - SMALL_STEP_NS
        if broke_off:
            self._trusted.clear()
        return self._trust(self._doubted, step_ns, broke_off)

    def _is_outvoted(self, stamp_ns: int) -> bool:
        """Whether more of the coming frames step back behind this stamp than go on from it."""
        later = self._later(_LOOKAHEAD)
        leading = [stamp_ns, *itertools.takewhile(lambda later_ns: later_ns > stamp_ns, later)]
        behind = [later_ns for later_ns in later[len(leading) - 1 :] if self._trusted[-1] < later_ns <= max(leading)]
        return len(behind) > len(leading)

    def _trust(self, stamps: Sequence[int], step_ns: float, broke_off: bool = False) -> Tick:
        self._trusted.extend(stamps)
        self._doubted, self._estimated_ns, self._estimated_frames = [], 0.0, 0
        return Tick(stamps[-1], max(1, round(step_ns)), broke_off)

    def _estimate(self, step_ns: float) -> Tick:
        """Advance by `step_ns`, or by less where that would overtake a coming stamp."""
        before_ns = self._trusted[-1] + round(self._estimated_ns)
        for place, later_ns in enumerate(self._upcoming(_LOOKAHEAD) if self._upcoming else ()):
            if later_ns is not None and later_ns > before_ns:
                step_ns = min(step_ns, (later_ns - before_ns) / (place + 2))
                break
        self._estimated_ns += max(step_ns, 1)
        self._estimated_frames += 1
        stamp_ns = self._trusted[-1] + round(self._estimated_ns)
        return Tick(stamp_ns, max(1, stamp_ns - before_ns))

    def _later(self, count: int) -> list[int]:
        """The stamps among the next `count` frames; none in a live stream."""
        return [stamp_ns for stamp_ns in self._upcoming(count) if stamp_ns is not None] if self._upcoming else []


def is_pause(step_ns: float, other_steps: Sequence[float], max_gap_ns: float) -> bool:
    """Whether a step is too long for what was learned before it to hold."""
    return step_ns > max_gap_ns and step_ns > _PAUSE_RATIO * max(other_steps, default=0)


def _steps_between(stamps: Sequence[int]) -> list[int]:
    return [later - earlier for earlier, later in itertools.pairwise(stamps) if later > earlier]
