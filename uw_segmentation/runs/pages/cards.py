"""A run and its findings go in, and a card for each event and animal comes out, with a picture and its own caption."""

import base64
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ..findings import Animal, Event, Findings
from ..review.journal import REJECTED
from ..review.matching import sightings_by_track
from ..review.verdicts import Verdict
from ..stored import Moment, StoredRun
from .axis import Axis
from .version_1 import embedded_pictures
from .wording import clock_text, counted, readings_text

# So many bytes of pictures go into the page itself, so that it can be sent alone. The others are linked.
_EMBEDDED_EVENT_BYTES, _EMBEDDED_ANIMAL_BYTES = 2_000_000, 1_000_000
# An animal plays from this long before its best view, and a box follows it for so long in all, in so many steps.
_BEFORE_BEST_S, _FOLLOWED_S, _PATH_POINTS = 2.0, 8.0, 32
# As in report.js.
_PATH_UNITS = 1000


Region = tuple[int, int, int, int]


class Box(NamedTuple):
    """The page draws it over a picture, so that it can vanish when its animal is rejected."""

    track: int | None
    """None for one that stays."""
    sides: list[int]
    is_rejected: bool = False


@dataclass(frozen=True)
class Shown:
    """A picture on a card."""

    url: str
    caption: str
    clock: str
    size: tuple[int, int] = (0, 0)
    boxes: list[Box] = field(default_factory=list)
    """Around the animals, in pixels of `size`."""


@dataclass(frozen=True)
class EventCard:
    name: str
    title: str
    summary: str
    readings: str
    tracks: list[int]
    start: float
    end: float
    span: list[float]
    """In seconds, by which an event without tracks is judged."""
    picture: Shown | None
    verdict: Verdict


@dataclass(frozen=True)
class AnimalCard:
    title: str
    summary: str
    readings: str
    tracks: list[int]
    start: float
    path: list[list[float]]
    """Positions, each with the animal's box in thousandths of the picture."""
    picture: Shown | None
    scene: Shown | None
    """A whole frame that shows it."""
    verdict: Verdict


class Cards:
    """Under review the rejected have cards too, so that a verdict can be taken back, and no picture is embedded."""

    def __init__(self, run: StoredRun, axis: Axis, findings: Findings, is_review: bool) -> None:
        self._run, self._axis, self._findings, self._is_review = run, axis, findings, is_review
        self._rejected = {animal.id for animal in findings.animals if animal.verdict == REJECTED}
        self._own_sightings = sightings_by_track(run.sightings)

    def events(self) -> list[EventCard]:
        events = [*self._findings.events, *(self._findings.rejected_events if self._is_review else ())]
        fullest_first = sorted(events, key=lambda event: (-event.maxn, -event.duration_s))
        embedded = self._within([event.picture for event in fullest_first], _EMBEDDED_EVENT_BYTES)
        return [self._event(event, embedded) for event in sorted(events, key=lambda event: event.start_s)]

    def animals(self) -> list[AnimalCard]:
        animals = [animal for animal in self._findings.animals if self._is_review or animal.verdict != REJECTED]
        embedded = self._within([animal.picture for animal in animals], _EMBEDDED_ANIMAL_BYTES)
        return [self._animal(animal, embedded) for animal in animals]

    def _event(self, event: Event, embedded: set[Path]) -> EventCard:
        axis, first, last = self._axis, event.first, event.last
        amount = f'MaxN {event.maxn}' if self._run.has_tracks else f'up to {counted(event.maxn, "object")}'
        when = f'{axis.brief(first)} for {axis.length_text(axis.length_of(first.row, last.row))}'
        return EventCard(
            name=str(event.number or f'rejected-{first.frame}'),
            title=f'Event {event.number}' if event.number else 'Former event',
            summary=amount if self._run.independent else f'From {when} · {amount}',
            readings=readings_text(first.sensors),
            tracks=list(event.tracks),
            start=axis.start_of(first.row),
            end=axis.end_of(last.row),
            span=[event.start_s, event.end_s],
            picture=self._event_picture(event, embedded),
            verdict=Verdict(event.verdict, event.label),
        )

    def _event_picture(self, event: Event, embedded: set[Path]) -> Shown | None:
        if event.picture and event.picture_at:
            return self._boxed(event.picture, event.picture_at, self._whole(event.picture_at), None, embedded)
        frames, first, last = self._run.frames, event.first.frame, event.last.frame
        if rows := [frames.row_of(frame) for frame in self._version_1_pictures if first <= frame <= last]:
            moment = self._run.moment(max(rows, key=lambda row: frames.count[row]))
            return self._shown(self._version_1_pictures[moment.frame], moment)
        # Other event settings or verdicts can make an event of which no whole frame was stored.
        animals = (self._animals[track] for track in event.tracks)
        return next((self._closeup(animal, set()) for animal in animals if animal.picture), None)

    def _animal(self, animal: Animal, embedded: set[Path]) -> AnimalCard:
        axis, sightings, own = self._axis, self._run.sightings, self._own_sightings[animal.id]
        positions, best = axis.starts[sightings.row[own]], axis.starts[animal.best.row]
        first = int(np.searchsorted(positions, best - _BEFORE_BEST_S * axis.is_time))
        followed = own[first : np.searchsorted(positions, positions[first] + _FOLLOWED_S, 'right')]
        seen_for = axis.length_text(axis.length_of(animal.first.row, animal.last.row))
        return AnimalCard(
            title=f'Animal {animal.id}',
            summary='' if self._run.independent else f'seen for {seen_for}',
            readings=readings_text(animal.first.sensors),
            tracks=[animal.id],
            start=axis.start_of(sightings.row[followed[0]]),
            path=self._path(followed) if axis.is_time else [],
            picture=self._closeup(animal, embedded),
            scene=self._scene_with(animal),
            verdict=Verdict(animal.verdict, animal.label),
        )

    def _closeup(self, animal: Animal, embedded: set[Path]) -> Shown | None:
        """It has a box only if another animal is in it too."""
        if not animal.picture:
            return None
        if self._is_review and animal.crop:  # small marks tell species apart
            return self._shown(self._url(animal.crop, embedded), animal.best)
        region, sightings = self._run.track_pictures[animal.id].box, self._run.sightings
        boxes = sightings.box[sightings.in_rows(animal.best.row, animal.best.row)]
        centres = boxes[:, :2] + boxes[:, 2:] / 2 - region[:2]
        if ((centres >= 0) & (centres < region[2:])).all(axis=1).sum() > 1:
            return self._boxed(animal.picture, animal.best, region, animal.id, embedded)
        return self._shown(self._url(animal.picture, embedded), animal.best)

    def _scene_with(self, animal: Animal) -> Shown | None:
        run, own = self._run, self._own_sightings[animal.id]
        pictured = own[self._is_pictured[own]]
        if not len(pictured):
            return None
        moment = run.moment(run.sightings.row[pictured[run.sightings.area[pictured].argmax()]])
        return self._boxed(run.frame_pictures[moment.frame], moment, self._whole(moment), animal.id, set())

    def _whole(self, moment: Moment) -> Region:
        return 0, 0, int(self._run.frames.width[moment.row]), int(self._run.frames.height[moment.row])

    def _boxed(self, path: Path, moment: Moment, region: Region, only: int | None, embedded: set[Path]) -> Shown | None:
        """A picture of that region of a frame, with boxes around its animals, or around `only` one."""
        try:
            with Image.open(path) as picture:
                size = picture.size
        except OSError:  # one damaged picture must not cost a run its report
            return None
        sightings = self._run.sightings
        shown = sightings.in_rows(moment.row, moment.row)
        scaled = (sightings.box[shown] - (*region[:2], 0, 0)) * np.tile(np.divide(size, region[2:]), 2)
        sides = dict(zip(sightings.track[shown].tolist(), np.ceil(scaled).astype(int).tolist(), strict=True))
        boxes = [Box(None, sides[only])] if only else [Box(id, box, id in self._rejected) for id, box in sides.items()]
        return replace(self._shown(self._url(path, embedded), moment), size=size, boxes=boxes)

    def _shown(self, url: str, moment: Moment) -> Shown:
        return Shown(url, self._axis.caption(moment), clock_text(moment.clock_time))

    def _path(self, followed: NDArray[np.intp]) -> list[list[float]]:
        frames, sightings = self._run.frames, self._run.sightings
        chosen = followed[np.linspace(0, len(followed) - 1, min(len(followed), _PATH_POINTS)).round().astype(int)]
        rows = sightings.row[chosen]
        sizes = np.column_stack([frames.width[rows], frames.height[rows]] * 2)
        boxes = (_PATH_UNITS * sightings.box[chosen] / sizes).round().astype(int).tolist()
        return [[at, *box] for at, box in zip(self._axis.starts[rows].round(2).tolist(), boxes, strict=True)]

    def _within(self, pictures: list[Path | None], most_bytes: int) -> set[Path]:
        """Those of the first pictures that fit."""
        paths = [] if self._is_review else list(filter(None, pictures))
        return set(paths[: np.searchsorted(np.cumsum([path.stat().st_size for path in paths]), most_bytes, 'right')])

    def _url(self, path: Path, embedded: set[Path]) -> str:
        if path in embedded:
            return f'data:image/jpeg;base64,{base64.b64encode(path.read_bytes()).decode()}'
        return quote(self._run.link(path))

    @cached_property
    def _animals(self) -> dict[int, Animal]:
        return {animal.id: animal for animal in self._findings.animals}

    @cached_property
    def _is_pictured(self) -> NDArray[np.bool_]:
        """For each sighting, whether its whole frame was stored."""
        return np.isin(self._run.sightings.frame, list(self._run.frame_pictures))

    @cached_property
    def _version_1_pictures(self) -> dict[int, str]:
        return {} if self._run.has_tracks else embedded_pictures(self._run.folder)
