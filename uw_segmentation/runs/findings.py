"""What a run found. Its stored tables, the verdicts and event settings go in; events, animals and counts come out.

Rejected animals are left out before anything is counted, so an event ends where the last animal that counts leaves.
"""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from .events import active_rows, event_rows
from .settings import EventSettings, pick
from .stored import Moment, StoredRun, Unjudged, Video

REJECTED = 'rejected'


class Verdict(Protocol):
    @property
    def state(self) -> str: ...
    @property
    def label(self) -> str: ...


class Verdicts(Protocol):
    """What a reviewer decided."""

    @property
    def rejected(self) -> Collection[int]: ...
    def of_track(self, track: int, /) -> Verdict: ...
    def of_event(self, tracks: tuple[int, ...], start_s: float, end_s: float, /) -> Verdict: ...


@dataclass(frozen=True)
class Animal:
    """One track."""

    id: int
    first: Moment
    last: Moment
    best: Moment
    """Its sharpest, most complete view."""
    frames: int
    box: tuple[int, int, int, int]
    """In the best frame."""
    area: int
    """The median over its frames, as is `score`."""
    score: float
    picture: Path | None
    crop: Path | None
    verdict: str = ''
    label: str = ''


@dataclass(frozen=True)
class Event:
    number: int
    """From 1, among the events that count. A rejected one has 0."""
    first: Moment
    last: Moment
    start_s: float
    """On the axis of `Frames.offset_s`, also where that is no real time."""
    end_s: float
    tracks: tuple[int, ...]
    maxn: int
    """The most animals in one frame, or the most objects in version 1."""
    maxn_at: Moment
    """Of the frames with that many, the one in which they are largest."""
    peak_count: int
    """The most objects in one frame."""
    peak_at: Moment
    peak_fraction: float
    picture: Path | None
    picture_at: Moment | None
    clip: Video | None
    verdict: str = ''
    label: str = ''

    @property
    def duration_s(self) -> float:
        return self.end_s - self.start_s


@dataclass(frozen=True, eq=False)
class Findings:
    settings: EventSettings
    events: list[Event]
    rejected_events: list[Event]
    animals: list[Animal]
    """By id, the rejected ones too."""
    counts: NDArray[np.int64]
    """For each frame, the animals that count. It is 0 where the frame was not judged."""
    counted: NDArray[np.bool_]
    """For each sighting, whether it counts."""
    maxn: int
    """Over the whole recording, whatever the event settings."""
    maxn_at: Moment | None
    first_arrival: Moment | None
    unjudged: list[Unjudged]

    def unjudged_s(self) -> dict[str, float]:
        """The seconds for each cause, the longest first."""
        seconds: Counter[str] = Counter()
        for span in self.unjudged:
            seconds[span.cause] += span.duration_s  # type: ignore[assignment]
        return dict(seconds.most_common())


def derive(run: StoredRun, verdicts: Verdicts | None = None, settings: EventSettings | None = None) -> Findings:
    """Without `settings`, those in the run's record apply."""
    settings = settings or EventSettings(**pick(EventSettings, run.record['parameters']))
    seen = run.frames.judged[run.sightings.row]
    rejected = np.isin(run.sightings.track, list(verdicts.rejected if verdicts else ()))
    tally = _Tally(run, seen & ~rejected)
    events = [_judged_event(event, verdicts) for event in tally.events(settings)]
    dropped = [event for event in events if event.verdict == REJECTED]  # in version 1, which has no animals to reject
    for event in dropped:
        tally.counts[event.first.row : event.last.row + 1] = 0
    if rejected.any():
        dropped += [_judged_event(event, verdicts) for event in _Tally(run, seen & rejected).events(settings)]
    kept = [event for event in events if event.verdict != REJECTED]
    occupied = np.flatnonzero(tally.counts)
    return Findings(
        settings=settings,
        events=[replace(event, number=number) for number, event in enumerate(kept, 1)],
        rejected_events=[replace(event, verdict=REJECTED) for event in dropped],
        animals=[_judged_animal(animal, verdicts) for animal in _animals(run)],
        counts=tally.counts,
        counted=tally.counted,
        maxn=int(tally.counts.max()),
        maxn_at=run.moment(tally.fullest(occupied)) if len(occupied) else None,
        first_arrival=run.moment(occupied[0]) if len(occupied) else None,
        unjudged=run.unjudged(),
    )


class _Tally:
    """The count in each frame of some of a run's sightings, and the events that they make."""

    def __init__(self, run: StoredRun, counted: NDArray[np.bool_]) -> None:
        self._run, self.counted = run, counted
        frames, rows = run.frames, run.sightings.row[counted]
        self.counts: NDArray[np.int64] = np.bincount(rows, minlength=len(frames))
        self._areas: NDArray[Any] = np.bincount(rows, run.sightings.area[counted], len(frames))
        if not run.has_tracks:
            self.counts, self._areas = (frames.count * frames.judged).astype(np.int64), frames.fraction
        self._pictured = np.flatnonzero(np.isin(frames.number, list(run.frame_pictures)))

    def events(self, settings: EventSettings) -> list[Event]:
        frames = self._run.frames
        active = active_rows(frames, self.counts, settings)
        return [
            self._event(rows)
            for rows in event_rows(frames, active, settings, self._run.independent, self._run.gap_rows)
        ]

    def fullest(self, rows: NDArray[np.int64]) -> int:
        return _greatest(rows, self.counts, self._areas)

    def _event(self, rows: NDArray[np.int64]) -> Event:
        run, frames = self._run, self._run.frames
        first, last = int(rows[0]), int(rows[-1])
        start_s, end_s = float(frames.offset_s[first]), float(frames.offset_s[last] + frames.duration_s[last])
        sightings = run.sightings.in_rows(first, last)
        fullest = self.fullest(np.arange(first, last + 1))
        peak = _greatest(rows, frames.object_count, frames.fraction)
        pictured = self._pictured[slice(*np.searchsorted(self._pictured, (first, last + 1)))]
        picture_at = run.moment(self.fullest(pictured)) if self.counts[pictured].any() else None
        return Event(
            number=0,
            first=run.moment(first),
            last=run.moment(last),
            start_s=start_s,
            end_s=end_s,
            tracks=tuple(np.unique(run.sightings.track[sightings][self.counted[sightings]]).tolist()),
            maxn=int(self.counts[fullest]),
            maxn_at=run.moment(fullest),
            peak_count=int(frames.object_count[peak]),
            peak_at=run.moment(peak),
            peak_fraction=float(frames.fraction[rows].max()),
            picture=run.frame_pictures[picture_at.frame] if picture_at else None,
            picture_at=picture_at,
            clip=run.clip_of(first, last),
        )


def _greatest(rows: NDArray[np.int64], counts: NDArray[Any], sizes: NDArray[Any]) -> int:
    """The first of `rows` that has the highest count, and among those the greatest size."""
    tied = rows[counts[rows] == counts[rows].max()]
    return int(tied[np.argmax(sizes[tied])])


def _animals(run: StoredRun) -> Iterable[Animal]:
    sightings = run.sightings
    order = np.argsort(sightings.track, kind='stable')
    ids, starts = np.unique(sightings.track[order], return_index=True)
    for track, own in zip(ids.tolist(), np.split(order, starts[1:]), strict=False):
        picture = run.track_pictures.get(track)
        in_picture = own[sightings.frame[own] == picture.frame] if picture else own[:0]
        best = in_picture[0] if len(in_picture) else own[np.argmax(sightings.area[own])]
        left, top, width, height = sightings.box[best].tolist()
        yield Animal(
            id=track,
            first=run.moment(sightings.row[own[0]]),
            last=run.moment(sightings.row[own[-1]]),
            best=run.moment(sightings.row[best]),
            frames=len(own),
            box=(left, top, width, height),
            area=round(float(np.median(sightings.area[own]))),
            score=float(np.median(sightings.score[own])),
            picture=picture.path if picture else None,
            crop=run.crops.get(track),
        )


def _judged_animal(animal: Animal, verdicts: Verdicts | None) -> Animal:
    verdict = verdicts.of_track(animal.id) if verdicts else None
    return animal if verdict is None else replace(animal, verdict=verdict.state, label=verdict.label)


def _judged_event(event: Event, verdicts: Verdicts | None) -> Event:
    verdict = verdicts.of_event(event.tracks, event.start_s, event.end_s) if verdicts else None
    return event if verdict is None else replace(event, verdict=verdict.state, label=verdict.label)
