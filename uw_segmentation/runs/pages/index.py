"""How each recording of a batch fared goes in, and index.html comes out: the recordings ranked, and all events."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ..batch_folder import Outcome
from ..stored import StoredRun
from .counts import LabelCount
from .overview import overview_of
from .rendering import render_page
from .report import REPORT
from .wording import clock_text, counted, duration_text

INDEX = 'index.html'
# As in index.js, which hides the others too late to spare the browser from laying them out.
_FIRST_ROWS = 50
_OPTIONAL_EVENT_COLUMNS = {'Clock time': 'clock', 'Depth': 'depth_m', 'Review': 'state'}


@dataclass
class _Row:
    name: str
    url: str
    problems: list[str]
    remarks: list[str] = field(default_factory=list)
    counts: dict[str, Any] = field(default_factory=dict)
    """Empty for a recording that failed."""
    chart: dict[str, Any] = field(default_factory=dict)
    is_copy: bool = False

    @property
    def maxn(self) -> int | None:
        """None where nothing is known, which is not 0, and in version 1, whose objects are not animals."""
        return self.counts['maxn'] if self.counts and self.counts['has_tracks'] and self.counts['judged'] else None

    @property
    def rank(self) -> tuple[int, float, int, str]:
        return -(self.maxn or 0), -self.counts.get('active', 0), -len(self.problems), self.name


def write_index(path: Path, outcomes: Iterable[Outcome]) -> None:
    """`path` may lie in a staging folder. The links lead from the folder that holds the runs."""
    path.write_bytes(index_page(outcomes, is_review=False))


def index_page(outcomes: Iterable[Outcome], is_review: bool) -> bytes:
    in_order = sorted(outcomes, key=lambda outcome: (outcome.input['path'], outcome.folder))
    rows = list(map(_row, in_order))
    _mark_copies(rows, in_order)
    rows.sort(key=lambda row: row.rank)
    # A second copy of a recording is listed, but counting it would count its animals twice.
    counting = [row for row in rows if row.counts and not row.is_copy]
    events = [(row, event) for row in counting for event in row.counts['events']]
    events.sort(key=lambda pair: (not pair[0].counts['has_tracks'], -pair[1]['maxn']))
    return render_page(
        INDEX,
        ['index.js'],
        name=in_order[0].folder.resolve().parent.name if in_order else 'Recordings',
        is_review=is_review,
        rows=rows,
        totals=_totals(rows, counting) | {'events': len(events)},
        labels=_labels(counting),
        events=events,
        event_columns=[name for name, key in _OPTIONAL_EVENT_COLUMNS.items() if any(one[key] for _, one in events)],
        first_rows=_FIRST_ROWS,
    )


def _row(outcome: Outcome) -> _Row:
    problems = list(outcome.result['problems'])
    if outcome.result['status'] == 'failed':
        return _Row(Path(outcome.input['path']).name, '', problems)
    row = _Row(outcome.folder.name, f'{quote(os.fsencode(outcome.folder.name))}/{REPORT}', problems)
    try:
        overview = overview_of(StoredRun.open(outcome.folder))
    except ValueError as error:  # one damaged table must not cost the campaign its index
        row.problems.append(str(error))
        return row
    counts = row.counts = overview['counts']
    row.chart = overview['chart']
    row.problems += filter(None, [counts['warning']])
    row.remarks += filter(None, [clock_text(outcome.result['clock_time'])])
    if not counts['has_tracks']:
        row.remarks.append(f'version 1, without tracks: up to {counted(counts["maxn"], "object")}')
    if reviewed := counts['kept'] + counts['rejected']:
        row.remarks.append(f'{reviewed:,} of {counts["animals"] + counts["rejected"]:,} reviewed')
    return row


def _mark_copies(rows: list[_Row], outcomes: list[Outcome]) -> None:
    originals: dict[str, _Row] = {}
    for row, outcome in zip(rows, outcomes, strict=True):
        content = outcome.input.get('content')
        if content and row.counts and (original := originals.setdefault(content, row)) is not row:
            row.is_copy = True
            row.remarks.append(f'a copy of {original.name}, left out of the totals')


def _totals(rows: list[_Row], counting: list[_Row]) -> dict[str, Any]:
    seconds = sum(row.counts['length'] for row in counting if row.counts['has_times'])
    photographs = round(sum(row.counts['length'] for row in counting if not row.counts['has_times']))
    lengths = [duration_text(seconds) if seconds else '', counted(photographs, 'photograph') if photographs else '']
    return {key: sum(row.counts[key] for row in counting) for key in ('animals', 'kept', 'rejected')} | {
        'length_text': ' and '.join(filter(None, lengths)),
        'best': next((row for row in counting if row.maxn is not None), None),
        'troubled': sum(bool(row.problems) for row in rows),
    }


def _labels(rows: list[_Row]) -> list[LabelCount]:
    """Each label's animals in all recordings, and its highest MaxN in one."""
    labels: dict[str, LabelCount] = {}
    for row in rows:
        for own in (own for own in row.counts['labels'] if own['label']):
            known = labels.get(own['label'], LabelCount(own['label'], 0, 0, ''))
            place = row.name if own['maxn'] > known.maxn else known.place
            animals, maxn = known.animals + own['animals'], max(known.maxn, own['maxn'])
            labels[known.label] = LabelCount(known.label, animals, maxn, place)
    return sorted(labels.values(), key=lambda one: (-one.maxn, -one.animals, one.label))
