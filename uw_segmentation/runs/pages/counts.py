"""A run and its findings go in, and the figures and sentences that head its report and fill index.html come out."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from ..findings import Event, Findings
from ..review.journal import KEPT, REJECTED
from ..stored import Moment, StoredRun, Unjudged
from .axis import Axis
from .wording import clock_text, percent_text

_LEARNING = 'learning'
_CAUSES = {
    _LEARNING: 'the method was learning the background',
    'blacked out': 'the picture was blacked out',
    'dazzled': 'the camera was dazzled',
    'obscured': 'the view was obscured, as by silt',
    'tracking lost': 'the camera moved too fast to follow (tracking lost)',
    'bad frame': 'bad frames could not be read',
    'pause': 'the recording has a pause',
    'missing chapter': 'the recording has a missing chapter',
    'missing split': 'the bag has a missing split',
    'lost ending': 'the recording has a lost ending',
}
# A recording is poorly judged if more than this share of it was lost to other causes than learning, which is expected.
_TOLERABLE_LOSS = 0.2
_PLACES_NAMED = 3
_SHARE_DECIMALS = 6


@dataclass(frozen=True)
class Place:
    position: float
    brief: str
    file: str


@dataclass(frozen=True)
class Cause:
    """One reason why parts of a run were not judged."""

    text: str
    amount: str
    places: str


@dataclass(frozen=True)
class LabelCount:
    label: str
    animals: int
    maxn: int
    place: str


@dataclass(frozen=True)
class EventRow:
    number: int
    position: float
    start: str
    length: float
    maxn: int
    file: str
    clock: str
    depth_m: float | None
    state: str
    label: str


@dataclass(frozen=True)
class Counts:
    """Lengths are in seconds, or without `has_times` in photographs."""

    has_tracks: bool
    has_times: bool
    maxn: int
    maxn_at: Place | None
    first_arrival: Place | None
    animals: int
    kept: int
    rejected: int
    events: list[EventRow]
    active: float
    active_text: str
    length: float
    length_text: str
    judged: float
    """As a share of the length, which includes what is known to be missing."""
    lacks_more: bool
    """Whether a part of unknown length is missing too."""
    warning: str
    """A sentence if so much was not judged that the counts may mislead."""
    causes: list[Cause]
    labels: list[LabelCount]
    nothing_found: str
    """What to say if there is no event."""


def count_run(run: StoredRun, axis: Axis, findings: Findings) -> Counts:
    by_cause: dict[str, list[Unjudged]] = defaultdict(list)
    for span in findings.unjudged:
        by_cause[span.cause] += [span]
    lost = {cause: sum(s.duration_s if axis.is_time else s.frames for s in spans) for cause, spans in by_cause.items()}
    causes = sorted(lost, key=lambda cause: -lost[cause])
    length = axis.length_of(0, len(run.frames) - 1)
    if axis.is_time:
        length = max([length, *(span.end_s - float(axis.starts[0]) for span in findings.unjudged)])
    judged = max(0.0, round(1 - sum(lost.values()) / length, _SHARE_DECIMALS)) if run.frames.judged.any() else 0.0
    warning = ''
    if not judged or 1 - judged - lost.get(_LEARNING, 0) / length > _TOLERABLE_LOSS:
        reason = f'{"mostly " * (len(causes) > 1)}because {_cause_text(causes[0])}'
        warning = f'{percent_text(1 - judged)} of this recording was not judged, {reason}.'
    events = [_event_row(axis, event) for event in findings.events]
    active, states = sum(event.length for event in events), [animal.verdict for animal in findings.animals]
    return Counts(
        has_tracks=run.has_tracks,
        has_times=axis.is_time,
        maxn=findings.maxn,
        maxn_at=_place(axis, findings.maxn_at),
        first_arrival=_place(axis, findings.first_arrival),
        animals=len(states) - states.count(REJECTED),
        kept=states.count(KEPT),
        rejected=states.count(REJECTED),
        events=events,
        active=round(active, 3),
        active_text=axis.length_text(active),
        length=round(length, 3),
        length_text=axis.length_text(length),
        judged=judged,
        lacks_more=not all(span.duration_s for span in findings.unjudged),
        warning=warning,
        causes=[_cause(axis, cause, by_cause[cause], lost[cause]) for cause in causes],
        labels=_label_counts(run, axis, findings),
        nothing_found=_nothing_found(findings, judged),
    )


def _place(axis: Axis, moment: Moment | None) -> Place | None:
    return Place(axis.start_of(moment.row), axis.brief(moment), axis.file_place(moment)) if moment else None


def _event_row(axis: Axis, event: Event) -> EventRow:
    first = event.first
    return EventRow(
        number=event.number,
        position=axis.start_of(first.row),
        start=axis.brief(first),
        length=round(axis.length_of(first.row, event.last.row), 3),
        maxn=event.maxn,
        file=axis.file_place(first),
        clock=clock_text(first.clock_time),
        depth_m=first.sensors.get('depth_m'),
        state=event.verdict,
        label=event.label,
    )


def _cause_text(cause: str) -> str:
    return _CAUSES.get(cause, f'the frames were {cause}')


def _cause(axis: Axis, cause: str, spans: list[Unjudged], length: float) -> Cause:
    places = []
    for span in sorted(sorted(spans, key=lambda span: -span.duration_s)[:_PLACES_NAMED]):
        start, end = axis.position_of(span.start_s), axis.position_of(span.end_s)
        ends = (start, end if axis.is_time else max(start, end - 1))
        places.append(' to '.join(dict.fromkeys(map(axis.position_text, ends))))
    if len(spans) > _PLACES_NAMED:
        places.append(f'and {len(spans) - _PLACES_NAMED:,} more')
    amount = axis.length_text(length) if length else 'unknown'
    if length and not all(span.duration_s for span in spans):
        amount = f'more than {amount}'
    return Cause(_cause_text(cause).capitalize(), amount, ', '.join(places))


def _label_counts(run: StoredRun, axis: Axis, findings: Findings) -> list[LabelCount]:
    """The MaxN of each label, as surveys report it for each species. Nothing if no animal has one."""
    tracks: dict[str, list[int]] = defaultdict(list)
    for animal in findings.animals:
        if animal.verdict != REJECTED:
            tracks[animal.label].append(animal.id)
    rows = []
    for label, ids in tracks.items() if any(tracks) else ():
        counts = np.bincount(run.sightings.row[findings.counted & np.isin(run.sightings.track, ids)], minlength=1)
        rows.append(LabelCount(label, len(ids), int(counts.max()), axis.caption(run.moment(int(counts.argmax())))))
    return sorted(rows, key=lambda row: (not row.label, -row.maxn, -row.animals, row.label))


def _nothing_found(findings: Findings, judged: float) -> str:
    if not judged:
        return 'No frame was judged, so nothing is known.'
    if findings.maxn:
        return 'What was seen is too small or too brief for the event settings. uw-seg report tries others.'
    if findings.rejected_events:
        return 'Every event was rejected in review.'
    is_whole = not findings.unjudged
    return 'No animal was seen.' if is_whole else f'No animal was seen in the {percent_text(judged)} that was judged.'
