"""Finds the intervals of activity. Frames with their results go in, and each event comes out once it is over."""

from dataclasses import dataclass

from ..core.result import Result
from ..media.recording import Frame
from .files import as_text, clock_time
from .settings import EventSettings

COLUMNS = (
    *('event', 'start_s', 'end_s', 'duration_s', 'source_file', 'source_offset_s', 'clock_time'),
    *('peak_count', 'peak_s', 'peak_frame', 'peak_fraction', 'start_frame', 'end_frame', 'start_stamp_ns'),
)
# A step between frames that is so many times the usual one is a pause in the recording.
_PAUSE_STEPS = 4
_ROUNDING_S = 1e-6


@dataclass
class Event:
    first: Frame
    peak: Frame
    """The frame with the most objects, and among those the most foreground."""
    peak_result: Result
    end_s: float = 0.0
    end_frame: int = 0
    peak_fraction: float = 0.0
    number: int = 0

    @property
    def duration_s(self) -> float:
        return self.end_s - self.first.offset_s

    @property
    def peak_count(self) -> int:
        return int(self.peak_result.metrics['object_count'])

    def row(self) -> dict[str, object]:
        first = self.first
        times = (round(seconds, 3) for seconds in (first.offset_s, self.end_s, self.duration_s))
        place = (as_text(str(first.file)), round(first.file_offset_s, 3), clock_time(first.clock_ns))
        peak = (self.peak_count, round(self.peak.offset_s, 3), self.peak.index, self.peak_fraction)
        cells = (self.number, *times, *place, *peak, first.index, self.end_frame, first.stamp_ns)
        return dict(zip(COLUMNS, cells, strict=True))


class EventFinder:
    """With `independent` frames, each active one is an event of its own."""

    def __init__(self, settings: EventSettings, frame_rate: float, independent: bool) -> None:
        self._settings, self._independent = settings, independent
        self._open: Event | None = None
        self._last_s: float | None = None
        self._last_step_s: float | None = None
        self._was_active = False
        self.frame_s = 1 / frame_rate
        """How long the last frame stands for."""
        self.count = 0

    def add(self, frame: Frame, result: Result | None) -> Event | None:
        """Take the next frame, and return the event that is now known to be over."""
        is_second_frame = self._last_s is not None and self._last_step_s is None
        step_s = self._advance(frame.offset_s)
        if self._open and (self._open.end_s > frame.offset_s or is_second_frame):
            # The last frame's length was a guess from the steps before it, and the first frame had none to go by.
            self._open.end_s = frame.offset_s
        active = result is not None and self._is_active(result)
        goes_on = active and self._was_active and step_s <= _PAUSE_STEPS * self.frame_s
        self._was_active = active
        ended = None
        if self._open:
            quiet_s = frame.offset_s - self._open.end_s
            if self._independent or (not goes_on and quiet_s > self._settings.event_merge_gap + _ROUNDING_S):
                ended = self.finish()
        if active and result is not None:
            event = self._open = self._open or Event(frame, frame, result)
            event.end_s, event.end_frame = frame.offset_s + self.frame_s, frame.index
            event.peak_fraction = max(event.peak_fraction, result.metrics['foreground_fraction'])
            if _amount(result) > _amount(event.peak_result):
                event.peak, event.peak_result = frame, result
        return ended

    def finish(self) -> Event | None:
        """End the open event, and return it if it is long enough."""
        event, self._open = self._open, None
        if not event or not (self._independent or event.duration_s >= self._settings.event_min_length - _ROUNDING_S):
            return None
        event.number = self.count = self.count + 1
        return event

    def _advance(self, offset_s: float) -> float:
        """The step since the last frame. A frame lasts the shorter of two steps, since the longer may be a pause."""
        last_s, self._last_s = self._last_s, offset_s
        if last_s is None:
            return 0.0
        step_s = offset_s - last_s
        self.frame_s, self._last_step_s = min(step_s, self._last_step_s or step_s), step_s
        return step_s

    def _is_active(self, result: Result) -> bool:
        count, fraction = _amount(result)
        return bool(result.metrics['valid'] and count and fraction >= self._settings.event_threshold)


def _amount(result: Result) -> tuple[float, float]:
    """How much a frame shows, for comparing: its objects, then its foreground."""
    return result.metrics['object_count'], result.metrics['foreground_fraction']
