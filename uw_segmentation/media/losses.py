"""Knows which pictures of a video are whole: packets and known losses go in, and a verdict on each picture comes out.

A picture is predicted from earlier ones, so one lost packet spoils all that follow, until a keyframe comes or an
intra-refresh has swept the whole picture. Packets are numbered in the order of decoding.
"""

import statistics
from collections import deque

from .bitstream import PacketHeaders
from .source import SECOND_NS, Capture

_RECENT_STEPS = 8
# Stamps count missing frames only while their steps vary by less than this factor.
_STEADY_RATIO = 1.25
# Over a longer pause, the count is too rough to be compared with a picture counter.
_LONGEST_COUNTED_PAUSE_NS = 3 * SECOND_NS
_LONGEST_KEYFRAME_INTERVAL = 300
_MOST_LOSSES_KEPT = 256


class Losses:
    """`steady_stream` says that a gap in the stamps may be lost packets, as on a network but not in a file."""

    def __init__(self, steady_stream: bool) -> None:
        self._steady_stream = steady_stream
        self._losses: deque[int] = deque(maxlen=_MOST_LOSSES_KEPT)
        """The numbers of the packets that come right after a loss."""
        self._healed_up_to = -1
        """Losses up to this number no longer show."""
        self._refreshes: dict[int, int] = {}
        """The first packet of each intra-refresh under way, and how many frames it still needs."""
        self._refreshed: deque[tuple[int, int]] = deque(maxlen=_MOST_LOSSES_KEPT)
        """The first and last packet of each that has ended."""
        self._previous: Capture | None = None
        self._steps: deque[int] = deque(maxlen=_RECENT_STEPS)
        self._since_keyframe = self._keyframe_interval = 0

    def add(self, number: int) -> None:
        """Something was lost just before this packet."""
        self._losses.append(number)

    def observe(self, number: int, headers: PacketHeaders, capture: Capture) -> None:
        """Take the next packet."""
        missing = self._missing_frames(capture) if self._steady_stream else 0
        self._since_keyframe += 1
        if headers.after_loss or (missing and (headers.maybe_after_loss or self._counter_hides(missing, headers))):
            self.add(number)
        if headers.is_keyframe:
            self._keyframe_interval = max(self._keyframe_interval, self._since_keyframe) if number else 0
            self._since_keyframe = 0

        self._refreshes = {first: left - headers.is_reference for first, left in self._refreshes.items()}
        if headers.recovery_frames is not None:
            self._refreshes[number] = headers.recovery_frames
        for first in [first for first, left in self._refreshes.items() if left <= 0]:
            del self._refreshes[first]
            self._refreshed.append((first, number))

    def is_whole(self, number: int, is_keyframe: bool) -> bool:
        """Judge that packet's picture. Pictures must be asked about in the order of display."""
        if is_keyframe:
            self._healed_up_to = max(self._healed_up_to, number)
        while self._refreshed and self._refreshed[0][1] <= number:
            self._healed_up_to = max(self._healed_up_to, self._refreshed.popleft()[0])
        return not any(self._healed_up_to < loss <= number for loss in self._losses)

    def _missing_frames(self, capture: Capture) -> int:
        """How many frames the stamps skip before this one, or 0 where they cannot be relied on."""
        previous, self._previous = self._previous, capture
        if previous is None or previous.stamp_ns is None or capture.stamp_ns is None:
            return 0
        step_ns, steps = capture.stamp_ns - previous.stamp_ns, sorted(self._steps)
        self._steps.append(step_ns)
        # The shortest and the longest step are left out, so that one earlier gap or stray does not blind this.
        if len(steps) < 3 or not 0 < steps[-2] < _STEADY_RATIO * steps[1] or step_ns > _LONGEST_COUNTED_PAUSE_NS:
            return 0
        usual_ns = statistics.median(steps)
        missing = round(step_ns / usual_ns) - 1
        if capture.received_ns is None or previous.received_ns is None:
            return max(0, missing)
        # Where the frames came without a pause, a stamp has strayed.
        return max(0, missing) if capture.received_ns - previous.received_ns > (step_ns + usual_ns) / 2 else 0

    def _counter_hides(self, missing: int, headers: PacketHeaders) -> bool:
        """Whether the picture counter would read the same had those frames been lost. A keyframe resets it."""
        period, place = headers.counter_period or 1, self._since_keyframe
        if self._keyframe_interval > place:
            return (place + missing) % self._keyframe_interval % period == place % period
        # Before the second keyframe their interval is unknown, so one may lie anywhere among the missing frames.
        may_hide_keyframe = not self._keyframe_interval and place < _LONGEST_KEYFRAME_INTERVAL
        return missing % period == 0 or (may_hide_keyframe and 0 < place % period <= missing)
