"""One sitting of review over a run or a batch. Requests for pages and verdicts go in, and their answers come out."""

from collections import OrderedDict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..batch_folder import BatchFolder, Outcome
from ..findings import derive
from ..pages.index import index_page
from ..pages.overview import overview_of
from ..pages.report import counts_part, review_page
from ..run_folder import RunFolder
from ..stored import StoredRun, find_runs
from .journal import read_entries, undo_entry
from .verdicts import LONGEST_LABEL, Verdict, Verdicts, clean_label, read_verdicts

# The tables of an hour's dive take tens of megabytes.
_MOST_OPEN_RUNS = 3


class StalePage(Exception):
    """The run was replaced after the page was loaded, so the page's ids may mean other animals."""


@dataclass
class _OpenRun:
    run: StoredRun
    verdicts: Verdicts
    version: object
    """Changes when the run's tables or settings do."""


class Sitting:
    """It reads the folder anew for each request, so other commands may run meanwhile. Not for several threads."""

    def __init__(self, folder: Path, labels: Sequence[str] = ()) -> None:
        """`labels` get the first number keys. Raises `ValueError` if the folder holds no run."""
        self.folder = folder.resolve()
        self._open: OrderedDict[Path, _OpenRun] = OrderedDict()
        stored = (read_entries(run.folder)[0] for run in find_runs(self.folder))
        used = [ruling.label for entries in stored for entry in entries for ruling in entry.rulings]
        self._labels = dict.fromkeys(filter(None, [*map(clean_label, labels), *used]))

    @property
    def is_batch(self) -> bool:
        return RunFolder(self.folder).record() is None

    def index(self) -> bytes:
        batch = BatchFolder(self.folder)
        outcomes = [Outcome.of(folder, record) for folder, record in batch.runs().items()]
        return index_page([*outcomes, *batch.failures()], is_review=True)

    def report(self, folder: Path) -> bytes:
        run, verdicts = self._current(folder)
        review = {
            'run': verdicts.run_key,
            'labels': list(self._labels),
            'longestLabel': LONGEST_LABEL,
            'inBatch': self.is_batch,
        }
        return review_page(run, derive(run, verdicts), verdicts.remarks(), review)

    def counts(self, folder: Path) -> bytes:
        run, verdicts = self._current(folder)
        return counts_part(run, derive(run, verdicts))

    def next_unreviewed(self, after: Path | None) -> Path | None:
        """The next run by name that has an animal or event without a verdict, going round."""
        runs = sorted(find_runs(self.folder), key=lambda run: (bool(after and run.folder <= after), run.folder))
        return next((run.folder for run in runs if _needs_review(run)), None)

    def judge(self, folder: Path, request: Mapping[str, Any]) -> dict[str, Any]:
        """Store a verdict or undo one, as review.js asks. Returns its `id`, and the `verdicts` that it asks about."""
        _, verdicts = self._current(folder)
        if request['run'] != verdicts.run_key:
            raise StalePage('This recording has been run again. Reload the page.')
        asked = request.get('report', [])
        for subject in asked:  # a faulty request must be refused before anything is stored
            _verdict_on(subject, verdicts)
        label, id = request.get('label'), None
        if not isinstance(label, str | None):
            raise ValueError('A label is text.')
        if 'undo' in request:
            undo_entry(folder, str(request['undo']))
        elif request['on'] == 'animal':
            (track,) = request['tracks']
            id = verdicts.judge_animal(track, request['verdict'], label)
        else:
            id = verdicts.judge_event(request['tracks'], request['span'], request['verdict'], label)
        if id and label and (label := clean_label(label)):
            self._labels[label] = None
        verdicts = verdicts.read_again()
        return {'id': id, 'label': label, 'verdicts': [_verdict_on(one, verdicts)._asdict() for one in asked]}

    def _current(self, folder: Path) -> tuple[StoredRun, Verdicts]:
        run, frames = StoredRun.open(folder), (folder / 'frames.csv').stat()
        version = (frames.st_ino, frames.st_mtime_ns, run.record['parameters'], run.record['input'])
        opened = self._open.pop(folder, None)
        if opened and opened.version == version:
            opened.verdicts = opened.verdicts.read_again()
        else:
            opened = _OpenRun(run, read_verdicts(run), version)
        self._open[folder] = opened
        if len(self._open) > _MOST_OPEN_RUNS:
            self._open.popitem(last=False)
        return opened.run, opened.verdicts


def _verdict_on(subject: Mapping[str, Any], verdicts: Verdicts) -> Verdict:
    if subject['on'] == 'animal':
        return verdicts.of_track(*subject['tracks'])
    return verdicts.of_event(subject['tracks'], *subject['span'])


def _needs_review(run: StoredRun) -> bool:
    try:
        counts = overview_of(run)['counts']
    except ValueError:  # the index names the damaged table
        return False
    if run.has_tracks:
        return bool(counts['animals'] > counts['kept'])
    return any(not event['state'] for event in counts['events'])
