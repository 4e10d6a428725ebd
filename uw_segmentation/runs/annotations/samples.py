"""A run and its verdicts go in; the frames that are worth exporting come out, with their animals' boxes and classes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..review.journal import KEPT, REJECTED
from ..review.matching import sightings_by_track
from ..review.verdicts import Verdicts
from ..stored import StoredRun
from .settings import ExportSettings

UNLABELLED = 'animal'
_ROUNDING_S = 1e-5


class Annotation(NamedTuple):
    track: int
    label: str
    box: tuple[int, int, int, int]
    """Left, top, width and height, in pixels."""
    score: float
    """1 for an animal that was kept, and otherwise the tracker's own."""


@dataclass(frozen=True)
class Sample:
    """One frame."""

    recording: str
    source: str
    """The name of its file."""
    frame: int
    offset_s: float | None
    file_offset_s: float
    width: int
    height: int
    annotations: list[Annotation]


class Sampler:
    def __init__(self, run: StoredRun, name: str, verdicts: Verdicts, settings: ExportSettings) -> None:
        """`name` tells the recording from the others of the export."""
        self.run, self.name, self._settings = run, name, settings
        sightings = run.sightings
        self._tracks = sightings_by_track(sightings)
        self._verdicts = {track: verdicts.of_track(track) for track in self._tracks}
        is_wanted = self._in_state([KEPT] if settings.reviewed_only else [KEPT, ''])
        self._is_exported = is_wanted & run.frames.judged[sightings.row]

    def all_frames(self) -> list[Sample]:
        """Every frame with an animal, for a format that holds whole tracks."""
        return list(self._samples(np.unique(self.run.sightings.row[self._is_exported])))

    def training_frames(self) -> list[Sample]:
        """A frame for each `every_s`, and one for each animal that those miss.

        An animal without a box teaches a detector to overlook it. So a frame is passed by if it shows an animal that
        is not exported, and avoided if the tracker has lost one for the moment.
        """
        frames, sightings = self.run.frames, self.run.sightings
        is_rejected = self._in_state([REJECTED])
        is_shown = self._is_exported | (is_rejected & self._settings.negatives)
        is_usable = np.zeros(len(frames), bool)
        is_usable[sightings.row[is_shown]] = True
        is_usable[sightings.row[~self._is_exported & ~is_rejected]] = False
        rows = np.flatnonzero(is_usable)
        if self.run.independent or not self._settings.every_s or not len(rows):
            return list(self._samples(rows))

        unboxed = self._hidden_counts()
        intervals, within = np.divmod(frames.offset_s[rows] + _ROUNDING_S, self._settings.every_s)
        best_first = np.lexsort((abs(within - self._settings.every_s / 2), unboxed[rows], intervals))
        is_chosen = np.zeros(len(frames), bool)
        is_chosen[rows[best_first[np.unique(intervals[best_first], return_index=True)[1]]]] = True
        for own in self._tracks.values():
            usable = own[is_shown[own] & is_usable[sightings.row[own]]]
            if len(usable) and not is_chosen[sightings.row[usable]].any():
                is_chosen[sightings.row[usable[sightings.area[usable].argmax()]]] = True
        return list(self._samples(np.flatnonzero(is_chosen)))

    def _in_state(self, states: list[str]) -> NDArray[np.bool_]:
        """For each sighting, whether its animal has one of those verdicts."""
        return np.isin(self.run.sightings.track, [id for id, one in self._verdicts.items() if one.state in states])

    def _hidden_counts(self) -> NDArray[np.int64]:
        """For each frame, the animals that were seen before and after it, but not in it."""
        rows, hidden = self.run.sightings.row, np.zeros(len(self.run.frames), np.int64)
        for track, own in self._tracks.items():
            if self._verdicts[track].state != REJECTED:
                hidden[rows[own[0]] : rows[own[-1]] + 1] += 1
                hidden[rows[own]] -= 1
        return hidden

    def _samples(self, rows: Iterable[int]) -> Iterator[Sample]:
        run, frames = self.run, self.run.frames
        for row in rows:
            shown = run.sightings.in_rows(row, row)
            width, height = int(frames.width[row]), int(frames.height[row])
            exported = shown.start + np.flatnonzero(self._is_exported[shown])
            yield Sample(
                recording=self.name,
                source=run.whereabouts.file(frames.source.at(row)).name,
                frame=int(frames.number[row]),
                offset_s=float(frames.offset_s[row]) if run.has_times else None,
                file_offset_s=float(frames.source_offset_s[row]),
                width=width,
                height=height,
                annotations=[self._annotation(index) for index in exported],
            )

    def _annotation(self, index: int) -> Annotation:
        sightings = self.run.sightings
        track, (left, top, width, height) = int(sightings.track[index]), sightings.box[index].tolist()
        state, label = self._verdicts[track]
        score = 1.0 if state == KEPT else round(float(sightings.score[index]), 3)
        return Annotation(track, label or UNLABELLED, (left, top, width, height), score)


def class_names(samples: Iterable[Sample]) -> list[str]:
    return sorted({annotation.label for sample in samples for annotation in sample.annotations})
