"""The outcomes of a command's recordings go in, and a few lines on each are printed as it ends."""

import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

from .printing import say

if TYPE_CHECKING:
    from ..runs.batch_folder import Outcome


def say_outcomes(outcomes: 'Iterable[Outcome | str]') -> 'list[Outcome]':
    """Sentences among them are printed as they are."""
    said = []
    for outcome in outcomes:
        if isinstance(outcome, str):
            say(outcome)
        else:
            _say_outcome(outcome)
            said.append(outcome)
    if len(said) > 1:
        statuses, out = [outcome.result['status'] for outcome in said], said[0].folder.parent
        counts = ', '.join(f'{statuses.count(status)} {status}' for status in ('ok', 'incomplete', 'failed'))
        say(f'{len(said)} recordings: {counts}. See {out / "index.html"} or {out / "summary.csv"}')
    return said


def _say_outcome(outcome: 'Outcome') -> None:
    path, result = outcome.input['path'], outcome.result
    if outcome.error:
        say(f'{path}: not updated: {outcome.error}', sys.stderr)
    elif result['status'] != 'failed':
        done = 'done' if not outcome.skipped else 'already done, skipped'
        done = 'updated, segmenting skipped' if outcome.updated else done
        animals = '' if result.get('maxn') is None else f', tracks: {result["tracks"]}, MaxN: {result["maxn"]}'
        say(f'{path}: {done}; frames: {result["frames"]}, events: {result["events"]}{animals}')
        for line in (*result['notes'], *outcome.remarks, str(outcome.folder / 'report.html')):
            say(f'  {line}')
    for problem in result['problems']:
        say(f'{path}: {result["status"]}: {problem}', sys.stderr)
