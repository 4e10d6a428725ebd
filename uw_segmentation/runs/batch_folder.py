"""The folder of a batch, with a run folder for each recording. Their outcomes go in, and summary.csv comes out."""

import contextlib
import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .files import read_json, write_table
from .result_folder import KEPT, STAGING, Record, ResultFolder
from .run_folder import RunFolder

SUMMARY = 'summary.csv'
_COLUMNS = (
    *('input', 'folder', 'status', 'frames', 'bad_frames', 'invalid_frames', 'clock_time', 'duration_s'),
    *('events', 'active_s', 'peak_count', 'problem'),
)
_HEADER_START = b'input,folder,status'


@dataclass(frozen=True)
class Outcome:
    """How one recording fared."""

    input: dict[str, Any]
    """As in run.json."""
    folder: Path
    result: dict[str, Any]
    """As in run.json, or only a `status` of failed and the `problems`."""
    skipped: bool = False
    remarks: tuple[str, ...] = ()
    """Sentences on what this command did with the folder."""


class BatchFolder(ResultFolder):
    RECORD = 'batch.json'
    REQUIRED_KEYS = ('outputs',)
    ALWAYS = (SUMMARY,)

    def _outputs_without_digests(self, record: Record | None) -> Iterable[str]:
        """Version 0.1.0 wrote no batch.json. Its summary shows by its header, or by the runs beside it."""
        if not (self.path / SUMMARY).is_file():
            return ()
        with (self.path / SUMMARY).open('rb') as summary:
            has_our_header = summary.read(len(_HEADER_START)) == _HEADER_START
        return self.ALWAYS if has_our_header or self.runs() else ()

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

    def move_lone_run(self, folder: Path) -> list[str]:
        """Give a subfolder to the run that lies in the batch's own folder, from when it was the only recording."""
        notes = self.clear({'lone_run_moves_to': folder.name})
        return [*notes, *self.recover()]

    def recover(self) -> list[str]:
        notes, lone = super().recover(), RunFolder(self.path)
        if (name := (self.record() or {}).get('lone_run_moves_to')) and (record := lone.record()):
            folder = self.path / Path(name).name
            folder.mkdir(exist_ok=True)
            for output in (*lone.outputs(record), lone.RECORD):
                with contextlib.suppress(FileNotFoundError):  # it moved before a crash
                    (self.path / output).rename(folder / output)
            notes.append(f'The results of {record["input"]["path"]} moved to {folder}.')
        return notes

    def write_summary(self, outcomes: Iterable[Outcome]) -> list[str]:
        """Returns sentences on recordings that are copies of others, and on files that were kept."""
        rows, notes = [], []
        originals: dict[str, Outcome] = {}
        for outcome in sorted(outcomes, key=lambda one: (one.input['path'], one.folder)):
            path, failed = outcome.input['path'], outcome.result['status'] == 'failed'
            place = {'input': path, 'folder': '' if failed else outcome.folder.name}
            rows.append(outcome.result | place | {'problem': ' '.join(outcome.result['problems'])})
            content = outcome.input.get('content')
            if content and not failed and (original := originals.setdefault(content, outcome)) is not outcome:
                rows[-1]['copy_of'] = original.folder.name
                notes.append(f'{path} is a copy of {original.input["path"]}. The summary marks it under copy_of.')
        with self.staging() as staging:
            write_table(staging / SUMMARY, [*_COLUMNS, *(['copy_of'] if notes else [])], rows)
            return notes + self.refresh(staging, {})


def output_filter() -> Callable[[Path], bool]:
    """A test of whether a run or a sweep wrote a path, so that one search for recordings can pass it by."""

    @functools.cache
    def outputs_in(folder: Path) -> set[str]:
        names: set[str] = set()
        for results in (RunFolder(folder), BatchFolder(folder)):
            with contextlib.suppress(ValueError, OSError):
                record = results.record()
                names.update(results.outputs(record), [results.RECORD] if record else [])
        if sweep := read_json(folder / 'sweep.json'):
            names.update(sweep.get('outputs', ['plot.png']), ['sweep.json'])
        return names

    def is_output(path: Path) -> bool:
        if STAGING.fullmatch(path.name):
            return any(path.glob('.*.staging')) or (path / 'frames.csv').exists()
        return path.name in outputs_in(path.parent)

    return is_output
