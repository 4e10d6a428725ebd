"""Recognises an animal in another run of its recording, by where it was in which frames.

A run's sightings go in. A track's `Trace` comes out, or for a trace the sightings that show the same animal.
"""

import hashlib
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..stored import Sightings, StoredRun
from ..stored.columns import read_columns
from .journal import Origin, Trace

_VIEWS_IN_A_TRACE = 24
# Two boxes show the same animal from this intersection over union on. Methods differ in their fins and shadows.
_SAME_OVERLAP = 0.4
# Where animals cross, a box must fit the judged one by so much better than the other's box did.
_CROSSING_MARGIN = 0.1
_QUARTER_TURN_DEG = 90
_BOX = ('x', 'y', 'width', 'height')

Indices = NDArray[np.intp]


class Matcher:
    def __init__(self, run: StoredRun) -> None:
        self.run = run

    @cached_property
    def origin(self) -> Origin:
        source, sightings = self.run.record['input'], self.run.sightings
        table = np.column_stack([sightings.frame, sightings.track, sightings.box]).astype('<i4')
        return Origin(
            content=source.get('content', ''),
            bytes=source['bytes'],
            openings=source.get('openings', []),
            rotate=self.run.record['parameters']['rotate'],
            sightings=hashlib.sha256(table.tobytes()).hexdigest(),
        )

    @cached_property
    def tracks(self) -> dict[int, Indices]:
        """Each track's sightings, by its id."""
        return sightings_by_track(self.run.sightings)

    def is_same_recording(self, other: Origin) -> bool:
        """Also one that has since grown. Version 0.1.0 stored no digests, so there the size must do."""
        own = self.origin
        if not (own.content and other.content):
            return own.bytes == other.bytes
        return own.content == other.content or any(opening in own.openings for opening in other.openings)

    def trace_of(self, track: int) -> Trace:
        return self._trace(self.run.sightings, self.tracks[track], spares_neighbours=True)

    def traces_within(self, rows: Indices) -> list[Trace]:
        """For a run without tracks: the traces of the largest object in those frames, the next largest, and so on."""
        objects = self._objects
        within = np.isin(objects.row, rows[_spread(len(rows))])
        ranks = (np.flatnonzero(within & (objects.track == rank)) for rank in np.unique(objects.track[within]))
        return [self._trace(objects, own, spares_neighbours=False) for own in ranks]

    def sightings_of(self, trace: Trace, origin: Origin) -> Indices:
        """Each view of the trace speaks for the sightings that are nearer to it in time than to the others."""
        views = self._in_this_run(trace, origin)
        if not len(views):
            return np.empty(0, np.intp)
        sightings, (ids, firsts, lasts) = self.run.sightings, self._lifetimes
        frames = views[:, 0]
        begins, ends = -np.inf if trace.runs_on[0] else frames[0], np.inf if trace.runs_on[1] else frames[-1]
        found = [np.empty(0, np.intp)]
        for place in np.flatnonzero((firsts <= frames[-1]) & (lasts >= frames[0])):
            own, shared = self.tracks[ids[place]], views[(firsts[place] <= frames) & (frames <= lasts[place])]
            if not len(shared):
                continue
            seen_in = sightings.frame[own]
            boxes = np.column_stack([np.interp(shared[:, 0], seen_in, side) for side in sightings.box[own].T])
            fits = _overlap(boxes, shared[:, 1:5]) >= np.maximum(_SAME_OVERLAP, shared[:, 5] + _CROSSING_MARGIN)
            nearest = np.searchsorted((shared[1:, 0] + shared[:-1, 0]) / 2, seen_in)
            found.append(own[fits[nearest] & (begins <= seen_in) & (seen_in <= ends)])
        return np.concatenate(found)

    def _trace(self, sightings: Sightings, own: Indices, spares_neighbours: bool) -> Trace:
        frames, views = self.run.frames, []
        chosen = own[_spread(len(own))]
        for index in chosen:
            together = sightings.in_rows(sightings.row[index], sightings.row[index])
            others = sightings.box[together][sightings.track[together] != sightings.track[index]]
            crowding = _overlap(others, sightings.box[[index]]).max(initial=0) if spares_neighbours else 0
            views.append([int(sightings.frame[index]), *sightings.box[index].tolist(), round(float(crowding), 2)])
        first_row, last_row = self._judged_ends
        return Trace(
            views=views,
            runs_on=[bool(sightings.row[own[0]] <= first_row), bool(sightings.row[own[-1]] >= last_row)],
            files=[frames.source.at(row) for row in sightings.row[chosen]] if self.run.kind == 'images' else [],
        )

    def _in_this_run(self, trace: Trace, origin: Origin) -> NDArray[np.float64]:
        """The views, with this run's frame numbers and in its rotation."""
        frames, views = self.run.frames, np.array(trace.views, float)
        if trace.files and origin.content != self.origin.content:  # a photograph that was added shifts the numbers
            views[:, 0] = [self._photograph_numbers.get(name, -1) for name in trace.files]
            views = views[views[:, 0] >= 0]
        turns = (self.origin.rotate - origin.rotate) // _QUARTER_TURN_DEG % 4
        for view in views if turns else ():
            row = frames.row_of(int(view[0]))
            view[1:5] = _turned(view[1:5], turns, frames.width[row], frames.height[row])
        return views

    @cached_property
    def _judged_ends(self) -> tuple[int, int]:
        judged = np.flatnonzero(self.run.frames.judged)
        return (int(judged[0]), int(judged[-1])) if len(judged) else (0, 0)

    @cached_property
    def _lifetimes(self) -> tuple[list[int], NDArray[np.int32], NDArray[np.int32]]:
        """The tracks' ids, and each one's first and last frame."""
        frame = self.run.sightings.frame
        firsts, lasts = ([own[end] for own in self.tracks.values()] for end in (0, -1))
        return list(self.tracks), frame[firsts], frame[lasts]

    @cached_property
    def _photograph_numbers(self) -> dict[str, int]:
        frames = self.run.frames
        return {frames.source.at(row): number for row, number in enumerate(frames.number.tolist())}

    @cached_property
    def _objects(self) -> Sightings:
        """objects.csv, with an object's rank in its frame in the place of a track."""
        table = read_columns(
            self.run.located('objects.csv'), dict.fromkeys(('frame', 'object', *_BOX, 'area'), np.int32)
        )
        rows = np.searchsorted(self.run.frames.number, table['frame']).astype(np.int32)
        boxes = np.column_stack([table[side] for side in _BOX])
        return Sightings(rows, table['frame'], table['object'], boxes, table['area'], np.ones(len(rows), np.float32))


def sightings_by_track(sightings: Sightings) -> dict[int, Indices]:
    order = np.argsort(sightings.track, kind='stable')
    ids, starts = np.unique(sightings.track[order], return_index=True)
    return dict(zip(ids.tolist(), np.split(order, starts[1:]), strict=False))


def _spread(count: int) -> Indices:
    """Evenly spread places among so many, the first and the last included."""
    return np.linspace(0, count - 1, min(count, _VIEWS_IN_A_TRACE)).round().astype(np.intp)


def _overlap(first: NDArray[Any], second: NDArray[Any]) -> NDArray[np.float64]:
    """The intersection over union of each pair of boxes."""
    first, second = first.astype(float), second.astype(float)
    far = np.minimum(first[:, :2] + first[:, 2:], second[:, :2] + second[:, 2:])
    shared = (far - np.maximum(first[:, :2], second[:, :2])).clip(min=0).prod(axis=1)
    return shared / np.maximum(1, first[:, 2:].prod(axis=1) + second[:, 2:].prod(axis=1) - shared)


def _turned(box: NDArray[np.float64], turns: int, width: int, height: int) -> tuple[float, ...]:
    """The box after so many clockwise quarter turns, which leave a picture of that size."""
    left, top, wide, high = box.tolist()
    return {
        1: (width - top - high, left, high, wide),
        2: (width - left - wide, height - top - high, wide, high),
        3: (top, height - left - wide, high, wide),
    }[turns]
