"""A batch's folder, with a run folder for each recording. Their outcomes go in, and its summary and index come out."""

import contextlib
import csv
import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .files import from_text, read_json, write_table
from .result_folder import KEPT, STAGING, Record, ResultFolder
from .review.journal import VERDICTS
from .run_folder import RunFolder

SUMMARY, INDEX = 'summary.csv', 'index.html'
_COLUMNS = (
    *('input', 'folder', 'status', 'frames', 'bad_frames', 'invalid_frames', 'clock_time', 'duration_s'),
    *('events', 'active_s', 'peak_count', 'problem'),
    *('tracks', 'maxn', 'maxn_s', 'maxn_frame', 'maxn_file', 'maxn_offset_s'),
    *('first_arrival_s', 'first_arrival_frame', 'first_arrival_file', 'first_arrival_offset_s', 'unjudged_s'),
)
_HEADER_START = 'input,folder,status'
_LONGEST_SUMMARY = 1 << 24


@dataclass(frozen=True)
class Outcome:
    """How one recording fared."""

    input: dict[str, Any]
    """As in run.json."""
    folder: Path
    result: dict[str, Any]
    """As in run.json, or only a `status` of failed and the `problems`."""
    skipped: bool = False
    """Whether an earlier command had segmented it."""
    remarks: tuple[str, ...] = ()
    """Sentences on what this command did with the folder."""
    updated: bool = False
    """Whether this command derived a skipped run's outputs anew."""
    error: str = ''
    """Why that failed. The earlier results still stand."""

    @classmethod
    def of(cls, folder: Path, record: Record, error: str = '') -> 'Outcome':
        return cls(record['input'], folder, record['result'], skipped=True, error=error)

    @classmethod
    def failure(cls, input: dict[str, Any], folder: Path, problem: str) -> 'Outcome':
        return cls(input, folder, {'status': 'failed', 'problems': [problem]})


class BatchFolder(ResultFolder):
    RECORD = 'batch.json'
    REQUIRED_KEYS = ('outputs',)
    ALWAYS = (SUMMARY, INDEX)

    def _outputs_without_digests(self, record: Record | None) -> Iterable[str]:
        """Version 0.1.0 wrote no batch.json. Its summary shows by naming the runs beside it, or else by its header."""
        if not (self.path / SUMMARY).is_file():
            return ()
        with (self.path / SUMMARY).open(encoding='utf-8-sig', errors='replace') as file:
            summary = file.read(_LONGEST_SUMMARY)
        has_our_header, runs = summary.startswith(_HEADER_START), self.runs()
        # A spreadsheet may have changed the header. A user's own table beside a single run must not pass for ours.
        names = [folder.name if has_our_header else run['input']['path'] for folder, run in runs.items()]
        is_ours = any(name in summary for name in names) if runs else has_our_header
        return (SUMMARY,) if is_ours else ()

    def exists(self) -> bool:
        """Whether a batch was ever run into this folder."""
        return bool(self.record() or self.outputs(None))

    def run_folders(self) -> list[RunFolder]:
        """The subfolders that hold a run, or may."""
        folders = sorted(path for path in self.path.glob('*') if path.is_dir())
        return [RunFolder(path) for path in folders if not (KEPT.fullmatch(path.name) or STAGING.fullmatch(path.name))]

    def runs(self) -> dict[Path, Record]:
        """The record of each finished run, by its folder."""
        return {folder.path: record for folder in self.run_folders() if (record := folder.record())}

    def failures(self) -> list[Outcome]:
        """The recordings that could not be read when they were last tried, which have no folder."""
        record = self.record()
        failures = record.get('failures', []) if record else self._failures_in_summary()
        return [Outcome.failure({'path': path}, self.path / Path(path).name, problem) for path, problem in failures]

    def _failures_in_summary(self) -> list[tuple[str, str]]:
        """Version 0.1.0 listed them nowhere else."""
        if not self.outputs(None):
            return []
        with (self.path / SUMMARY).open(encoding='utf-8-sig', errors='replace', newline='') as file:
            rows = [row for row in csv.DictReader(file, restval='') if row.get('status') == 'failed']
        return [(from_text(row.get('input', '')), from_text(row.get('problem', ''))) for row in rows]

    def move_lone_run(self, folder: Path) -> list[str]:
        """Give a subfolder to the run that lies in the batch's own folder, from when it was the only recording."""
        notes = self.clear({'lone_run_moves_to': folder.name})
        return [*notes, *self.recover()]

    def recover(self) -> list[str]:
        notes, lone = super().recover(), RunFolder(self.path)
        if (name := (self.record() or {}).get('lone_run_moves_to')) and (record := lone.record()):
            folder = self.path / Path(name).name
            folder.mkdir(exist_ok=True)
            for output in (*lone.outputs(record), VERDICTS, lone.RECORD):
                with contextlib.suppress(FileNotFoundError):  # there is none, or it moved before a crash
                    (self.path / output).rename(folder / output)
            notes.append(f'The results of {record["input"]["path"]} moved to {folder}.')
        return notes

    def write_summary(self, outcomes: Iterable[Outcome]) -> list[str]:
        """Returns sentences on recordings that are copies of others, and on files that were kept."""
        from .pages.index import write_index  # it needs `Outcome`

        rows, notes = [], []
        outcomes = sorted(outcomes, key=lambda one: (one.input['path'], one.folder))
        originals: dict[str, Outcome] = {}
        for outcome in outcomes:
            path, failed = outcome.input['path'], outcome.result['status'] == 'failed'
            place = {'input': path, 'folder': '' if failed else outcome.folder.name}
            rows.append(outcome.result | place | {'problem': ' '.join(outcome.result['problems'])})
            content = outcome.input.get('content')
            if content and not failed and (original := originals.setdefault(content, outcome)) is not outcome:
                rows[-1]['copy_of'] = original.folder.name
                notes.append(f'{path} is a copy of {original.input["path"]}. The summary marks it under copy_of.')
        with self.staging() as staging:
            write_table(staging / SUMMARY, [*_COLUMNS, *(['copy_of'] if notes else [])], rows)
            write_index(staging / INDEX, outcomes)
            failures = [[row['input'], row['problem']] for row in rows if row['status'] == 'failed']
            return notes + self.revise(staging, {'failures': failures})


def output_filter() -> Callable[[Path], bool]:
    """A test of whether a run or a sweep wrote a path, so that one search for recordings can pass it by."""

    @functools.cache
    def outputs_in(folder: Path) -> set[str]:
        names: set[str] = set()
        for results in (RunFolder(folder), BatchFolder(folder)):
            with contextlib.suppress(ValueError, OSError):
                record = results.record()
                names.update(results.outputs(record), [results.RECORD, VERDICTS] if record else [])
        if sweep := read_json(folder / 'sweep.json'):
            names.update(sweep.get('outputs', ['plot.png']), ['sweep.json'])
        if export := read_json(folder / 'export.json'):
            names.update(export.get('outputs', ()), ['export.json'])
        return names

    def is_output(path: Path) -> bool:
        if STAGING.fullmatch(path.name):
            return any(path.glob('.*.staging')) or (path / 'frames.csv').exists()
        return path.name in outputs_in(path.parent)

    return is_output
