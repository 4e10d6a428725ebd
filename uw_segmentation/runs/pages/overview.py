"""overview.json: the little of a run that index.html shows, so that it need not read 500 runs' tables.

Findings go in, or a run. It is only a cache: one that is missing, stale or from another release is worked out anew.
"""

from dataclasses import asdict, fields
from typing import Any

from ..files import read_json
from ..findings import Findings, derive
from ..review.journal import VERDICTS
from ..review.verdicts import read_verdicts
from ..stored import StoredRun
from .axis import Axis
from .counts import Counts, count_run
from .timeline import SMALL, Timeline, draw_timeline

OVERVIEW = 'overview.json'
_FORMAT_VERSION = 1

Overview = dict[str, Any]


def make_overview(run: StoredRun, axis: Axis, findings: Findings, counts: Counts) -> Overview:
    return _validity(run) | {'counts': asdict(counts), 'chart': asdict(draw_timeline(axis, findings, SMALL))}


def overview_of(run: StoredRun) -> Overview:
    stored = read_json(run.folder / OVERVIEW)
    if stored and _validity(run).items() <= stored.items() and _has_todays_keys(stored):
        return stored
    axis, findings = Axis(run), derive(run, read_verdicts(run))
    return make_overview(run, axis, findings, count_run(run, axis, findings))


def _has_todays_keys(stored: Overview) -> bool:
    kinds = {'counts': Counts, 'chart': Timeline}
    return all(list(stored.get(key) or ()) == [field.name for field in fields(kind)] for key, kind in kinds.items())


def _validity(run: StoredRun) -> dict[str, int]:
    """The verdict file only grows, so its size tells whether there are newer verdicts."""
    verdicts = run.folder / VERDICTS
    return {'format_version': _FORMAT_VERSION, 'verdict_bytes': verdicts.stat().st_size if verdicts.exists() else 0}
