"""Judges what comes out of a camera node. Each frame's fate goes in; the faults for `/diagnostics` come out."""

import threading
import time
from collections import Counter
from typing import NamedTuple

import cv2
from diagnostic_msgs.msg import DiagnosticStatus

from ...core.types import Image, Validity

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR

# A live sensor's noise changes every picture, and every keyframe of its video.
_FROZEN_AFTER_S, _FROZEN_AFTER_FRAMES = 3.0, 3
_ROWS_COMPARED_FIRST = 8
# Output has stopped after this many of its own intervals without any, within these limits.
_OVERDUE_INTERVALS, _SOONEST_OVERDUE_S, _LATEST_OVERDUE_S = 3, 1.0, 10.0


class Fault(NamedTuple):
    """Faults sort by level. One at the level OK is only a remark."""

    level: bytes
    text: str


_INVALID = {
    Validity.LEARNING: Fault(WARN, 'Not valid: learning the background.'),
    Validity.TRACKING_LOST: Fault(WARN, 'Not valid: tracking lost, since the view changes too fast.'),
    Validity.OBSCURED: Fault(WARN, 'Not valid: visibility is lost, as in silt.'),
    Validity.BLACKED_OUT: Fault(ERROR, 'Not valid: the camera is black. Check its cap, the lights and the exposure.'),
    Validity.DAZZLED: Fault(ERROR, 'Not valid: the camera is dazzled, and its picture is white.'),
}


def summary(faults: list[Fault]) -> Fault:
    """The worst level, and every fault's text from the worst on."""
    ranked = sorted(faults, key=lambda fault: fault.level, reverse=True)
    if not ranked or ranked[0].level == OK:
        ranked.insert(0, Fault(OK, 'Running.'))
    return Fault(ranked[0].level, ' | '.join(fault.text for fault in ranked))


class Output:
    """The processing thread notes each frame, and the reporting one asks for `faults`."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._recent: Counter[Validity] = Counter()
        self._validity: Validity | None = None
        self._bad_frame, self._last_was_bad, self._bad_recently = '', False, False
        self._picture: Image | None = None
        self._repeats = 0
        self._changed_at = self._processed_at = time.monotonic()

    @property
    def last_picture(self) -> Image | None:
        return self._picture

    def note(self, picture: Image, validity: Validity) -> None:
        """The picture is kept until the next, and must not change."""
        repeated = self._picture is not None and _same(picture, self._picture)
        with self._lock:
            self._processed_at = time.monotonic()
            self._repeats = self._repeats + 1 if repeated else 0
            self._changed_at = self._changed_at if repeated else self._processed_at
            self._picture, self._validity, self._last_was_bad = picture, validity, False
            self._recent[validity] += 1

    def note_bad(self, reason: str) -> None:
        with self._lock:
            self._bad_frame, self._last_was_bad, self._bad_recently = reason, True, True

    def faults(self, interval_s: float) -> list[Fault]:
        """What was wrong since the last call, or still is. Output is expected every `interval_s`."""
        with self._lock:
            recent, self._recent = self._recent, Counter()
            bad, self._bad_recently = self._bad_recently or self._last_was_bad, False
            faults = [Fault(WARN if recent else ERROR, f'Skipping bad frames. {self._bad_frame}')] if bad else []
            waited_s = time.monotonic() - self._processed_at
            allowed_s = min(max(_SOONEST_OVERDUE_S, _OVERDUE_INTERVALS * interval_s), _LATEST_OVERDUE_S)
            if self._validity is None or waited_s > allowed_s:
                return faults or [Fault(WARN, f'No frame has been processed for {waited_s:.0f} s.')]
            # One valid frame among many that are not must not pass for health.
            validity = recent.most_common(1)[0][0] if recent and self._validity else self._validity
            if not validity:
                faults.append(_INVALID[validity])
            unchanged_s = self._processed_at - self._changed_at
            blank = validity in (Validity.BLACKED_OUT, Validity.DAZZLED)
            if unchanged_s > _FROZEN_AFTER_S and self._repeats >= _FROZEN_AFTER_FRAMES and not blank:
                faults.append(Fault(WARN, 'The picture is frozen: the camera keeps sending the same one.'))
            return faults


def _same(picture: Image, other: Image) -> bool:
    """A few rows nearly always settle it."""
    step = max(1, len(picture) // _ROWS_COMPARED_FIRST)
    parts = (slice(step // 2, None, step), slice(None))
    return picture.shape == other.shape and not any(
        cv2.norm(picture[rows], other[rows], cv2.NORM_INF) for rows in parts
    )
