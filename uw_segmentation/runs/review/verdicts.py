"""What a reviewer decided about a run. Its verdict file goes in, and the verdict on each animal and event comes out.

A verdict belongs to an animal, and one on an event is stored on the event's animals, so no event setting can move it.
Only in a run of version 1, which has no tracks, does it belong to a stretch of time.
"""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..stored import StoredRun
from .journal import KEPT, REJECTED, STATES, VERDICTS, Origin, Ruling, add_entry, read_entries
from .matching import Indices, Matcher

LONGEST_LABEL = 100
# A track of another run takes a verdict if so much of it is the judged animal, and at most so much has another one.
_SAME_ANIMAL_SHARE, _DISSENT_SHARE = 2 / 3, 0.1
# An event without tracks may join a judged one with one that nobody has seen, so nearly all of it must be judged.
_SAME_EVENT_SHARE = 0.9
_ROUNDING_S = 1e-4
_NO_RULING = -1


class Verdict(NamedTuple):
    state: str = ''
    """Kept, rejected, or empty."""
    label: str = ''


class Verdicts:
    """The verdicts as they stood when this was made. Those that are given through it show in the next `read_again`."""

    def __init__(self, run: StoredRun, earlier: 'Verdicts | None' = None) -> None:
        self._run = run
        self._matcher: Matcher = earlier._matcher if earlier else Matcher(run)
        self._matches: dict[tuple[str, int], Indices] = earlier._matches if earlier else {}
        entries, self._unreadable_lines = read_entries(run.folder)
        self._rulings: list[Ruling] = []
        self._foreign: dict[object, tuple[Ruling, Indices]] = {}
        """The last ruling on each animal of an earlier run, and the sightings that show that animal now."""
        self._holders = np.full(len(run.sightings if run.has_tracks else run.frames), _NO_RULING)
        """For each sighting, or without tracks each frame, the place in `_rulings` of the last that covers it."""
        for entry in entries:
            for place, ruling in enumerate(entry.rulings):
                self._holders[self._covered(ruling, entry.origin, (entry.id, place))] = len(self._rulings)
                self._rulings.append(ruling)

    def read_again(self) -> 'Verdicts':
        return Verdicts(self._run, self)

    @property
    def run_key(self) -> str:
        """Changes whenever a track's id may come to mean another animal."""
        origin = self._matcher.origin
        return f'{origin.content or origin.bytes}-{origin.sightings}'

    @cached_property
    def rejected(self) -> set[int]:
        return {track for track in self._matcher.tracks if self.of_track(track).state == REJECTED}

    def of_track(self, track: int) -> Verdict:
        return self._prevailing(self._matcher.tracks[track], _SAME_ANIMAL_SHARE) if self._rulings else Verdict()

    def of_event(self, tracks: Sequence[int], start_s: float, end_s: float) -> Verdict:
        """An event is kept if one of its animals is, and rejected if all are."""
        if not self._run.has_tracks:
            return self._prevailing(self._occupied_rows(start_s, end_s), _SAME_EVENT_SHARE)
        verdicts = [self.of_track(track) for track in tracks]
        counted = [verdict for verdict in verdicts if verdict.state != REJECTED]
        state = KEPT if any(verdict.state for verdict in counted) else REJECTED if verdicts and not counted else ''
        return Verdict(state, '; '.join(sorted({verdict.label for verdict in counted or verdicts} - {''})))

    def remarks(self) -> list[str]:
        """Sentences on verdicts that are stored, but have no effect."""
        remarks = []
        lost = sum(self._is_lost(*foreign) for foreign in self._foreign.values())
        if lost:
            remarks.append(
                f'Verdicts from an earlier run that fit no animal of this one: {lost}. They stay in {VERDICTS}, '
                'and count again in a run that finds their animals.'
            )
        if self._unreadable_lines:
            lines = self._unreadable_lines
            remarks.append(f'Lines of {VERDICTS} that cannot be read: {len(lines)}, from line {lines[0]} on.')
        return remarks

    def judge_animal(self, track: int, state: str, label: str | None = None) -> str:
        """Store a verdict, and return the id by which to undo it. Without a `label`, the animal keeps its own."""
        self._check([track], state)
        return self._store({track: Verdict(state, self.of_track(track).label if label is None else clean_label(label))})

    def judge_event(self, tracks: Sequence[int], span_s: Sequence[float], state: str, label: str | None = None) -> str:
        """Keeping an event spares the animals that were rejected, and labelling it those whose labels differ."""
        label = label and clean_label(label)
        if not self._run.has_tracks:
            return self._judge_span(span_s, state, label)
        self._check(tracks, state)
        chosen = {track: self.of_track(track) for track in tracks}
        if state == KEPT:
            chosen = {track: old for track, old in chosen.items() if old.state != REJECTED} or chosen
        labels_differ = bool(state) and len({old.label for old in chosen.values()}) > 1
        return self._store(
            {
                track: Verdict(state, old.label if label is None or (labels_differ and old.label) else label)
                for track, old in chosen.items()
            }
        )

    def _is_lost(self, ruling: Ruling, covered: Indices) -> bool:
        """Whether a ruling from an earlier run has no effect, although no later one has taken its place."""
        if not ruling.verdict or any(
            self._rulings[holder] is not ruling for holder in np.unique(self._holders[covered])
        ):
            return False
        return not any(self.of_track(track).state for track in np.unique(self._run.sightings.track[covered]))

    def _judge_span(self, span_s: Sequence[float], state: str, label: str | None) -> str:
        start_s, end_s = map(float, span_s)
        if not len(rows := self._occupied_rows(start_s, end_s)):
            raise ValueError(f'This run has no event from {start_s} to {end_s} s.')
        label = self.of_event((), start_s, end_s).label if label is None else label
        ruling = Ruling(state, label, span_s=[start_s, end_s], traces=self._matcher.traces_within(rows))
        return add_entry(self._run.folder, self._matcher.origin, [ruling])

    def _check(self, tracks: Sequence[int], state: str) -> None:
        if state not in STATES:
            raise ValueError(f'A verdict is {KEPT}, {REJECTED} or empty, not {state!r}.')
        if not tracks or any(track not in self._matcher.tracks for track in tracks):
            raise ValueError('This run has no such animal.')

    def _store(self, verdicts: dict[int, Verdict]) -> str:
        rulings = [Ruling(*new, int(track), traces=[self._matcher.trace_of(track)]) for track, new in verdicts.items()]
        return add_entry(self._run.folder, self._matcher.origin, rulings)

    def _covered(self, ruling: Ruling, origin: Origin, key: tuple[str, int]) -> Indices:
        matcher, nothing = self._matcher, np.empty(0, np.intp)
        is_ours = matcher.is_same_recording(origin)
        if not self._run.has_tracks:
            return self._occupied_rows(*ruling.span_s) if is_ours and ruling.span_s else nothing
        if origin == matcher.origin and ruling.track in matcher.tracks:
            return matcher.tracks[ruling.track]
        if key not in self._matches:
            found = (matcher.sightings_of(trace, origin) for trace in ruling.traces if is_ours)
            self._matches[key] = np.concatenate([nothing, *found])
        self._foreign[origin.sightings, ruling.track, str(ruling.span_s)] = ruling, self._matches[key]
        return self._matches[key]

    def _occupied_rows(self, start_s: float, end_s: float) -> Indices:
        frames = self._run.frames
        first, stop = np.searchsorted(frames.offset_s, (start_s - _ROUNDING_S, end_s - _ROUNDING_S))
        return first + np.flatnonzero(frames.count[first:stop])

    def _prevailing(self, parts: Indices, least_share: float) -> Verdict:
        """The verdict that holds for at least that share of the parts, if hardly any has another."""
        votes: Counter[Verdict] = Counter()
        for holder, count in zip(*np.unique(self._holders[parts], return_counts=True), strict=True):
            if holder != _NO_RULING and self._rulings[holder].verdict:
                votes[Verdict(self._rulings[holder].verdict, self._rulings[holder].label)] += count
        for verdict, count in votes.most_common(1):
            if count >= least_share * len(parts) and votes.total() - count <= _DISSENT_SHARE * len(parts):
                return verdict
        return Verdict()


def read_verdicts(run: StoredRun) -> Verdicts:
    return Verdicts(run)


def clean_label(label: str) -> str:
    """One line with single spaces, and one spelling of each accent, so that labels which look alike count together."""
    cleaned = unicodedata.normalize('NFC', ' '.join(label.split()))
    if len(cleaned) > LONGEST_LABEL:
        raise ValueError(f'A label has at most {LONGEST_LABEL} characters, not {len(cleaned)}.')
    if any(unicodedata.category(letter) in ('Cc', 'Cs') for letter in cleaned):
        raise ValueError('A label cannot hold control characters.')
    return cleaned
