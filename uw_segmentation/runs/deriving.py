"""Writes what follows from a run's stored tables. Its record goes in; events, tracks, excerpts and pages come out.

A new run ends with this, and `update_run` repeats it for other settings, new verdicts or a recording that has moved.
"""

import contextlib
from collections import deque
from collections.abc import Collection
from importlib import import_module
from pathlib import Path

from ..media.settings import SensorSettings
from .batch_folder import Outcome
from .exports import DERIVED, EXCERPTS, output_names
from .exports.events import write_events
from .exports.excerpts import Excerpts, cut_excerpts
from .exports.sensors import SENSOR_COLUMNS, writing_readings
from .exports.tracks import write_tracks
from .figures import figures
from .files import write_table
from .findings import Findings, derive
from .jobs import JobContext
from .pages.report import write_pages
from .rereading import reopen
from .result_folder import Record
from .review.verdicts import read_verdicts
from .run_folder import RunFolder, excerpt_key
from .settings import pick
from .stored import StoredRun


def write_derived(
    folder: RunFolder, staging: Path, record: Record, excerpts: Collection[str], job: JobContext | None
) -> tuple[Record, list[str]]:
    """Stage the derived outputs, with those of the `EXCERPTS` that are named. Returns the new record, and remarks."""
    # The digest comes first, so that a verdict which is given meanwhile shows as new to the next command.
    record = record | {'verdicts': folder.verdicts_digest()}
    run = StoredRun(folder.path, record, staging)
    verdicts = read_verdicts(run)
    findings = derive(run, verdicts)
    if excerpts:
        assert job is not None
        _write_excerpts(folder, staging, run, findings, excerpts, job)
        record['excerpts'] = record.get('excerpts', {}) | {name: excerpt_key(name, record) for name in excerpts}
        run.forget_excerpts()
        findings = derive(run, verdicts)
    record['result'] = record['result'] | figures(run, findings)
    write_events(staging / 'events.csv', run, findings)
    if run.has_tracks:
        write_tracks(staging / 'tracks.csv', run, findings)
    write_pages(staging, run, findings)
    remarks = verdicts.remarks()
    if 'clips' in excerpts and run.independent:
        remarks.append('Separate photographs have no clips. Add --sequence if they are frames of one video.')
    return record, remarks


def update_run(folder: RunFolder, changes: Record, excerpts: Collection[str], job: JobContext | None = None) -> Outcome:
    """Derive a finished run anew, with `changes` to its `input` and `parameters`. What is the same stays."""
    earlier = StoredRun.open(folder.path).record
    record = earlier | {key: earlier[key] | values for key, values in changes.items()}
    folder.check_free(set(output_names(dict.fromkeys(excerpts, True))).intersection(DERIVED))
    with folder.staging() as staging:
        if job and record['input']['kind'] == 'bag' and _sensors_of(record) != _sensors_of(earlier):
            folder.check_free(['sensors.csv'])
            record = _read_sensors_again(StoredRun(folder.path, record), staging, job)
        record, remarks = write_derived(folder, staging, record, excerpts, job)
        remarks += folder.revise(staging, record)
    return Outcome(record['input'], folder.path, record['result'], True, tuple(remarks), updated=True)


def _sensors_of(record: Record) -> SensorSettings:
    return SensorSettings(**pick(SensorSettings, record['parameters']))


def _read_sensors_again(run: StoredRun, staging: Path, job: JobContext) -> Record:
    """Stage sensors.csv, and return the record with the new note on it."""
    from ..media.bags.sensors import NOTE_START

    record = run.record
    recording = reopen(run.recording(), record, record['parameters']['start'], _sensors_of(record))
    recording.on_progress = job.report
    with writing_readings(staging / 'sensors.csv', recording):
        deque(recording.frames(only=()), maxlen=0)
    if not (staging / 'sensors.csv').exists():  # an empty table takes the place of the earlier one
        write_table(staging / 'sensors.csv', SENSOR_COLUMNS, ())
    notes = [note for note in record['result']['notes'] if not note.startswith(NOTE_START)]
    notes += [note for note in recording.source.notes if note.startswith(NOTE_START)]
    return record | {'result': record['result'] | {'notes': notes}}


def _write_excerpts(
    folder: RunFolder, staging: Path, run: StoredRun, findings: Findings, names: Collection[str], job: JobContext
) -> None:
    is_update = not (staging / 'frames.csv').exists()
    with contextlib.ExitStack() as stack:
        writers: list[Excerpts] = []
        for name in filter(names.__contains__, EXCERPTS):
            kind = getattr(import_module(f'.exports.{name}', __package__), name.capitalize())  # PyAV is slow to load
            earlier = folder.path / name if is_update and folder.is_unchanged(name) else None
            writers.append(stack.enter_context(kind(staging / name, earlier, run, findings, job.threads)))
        cut_excerpts(run, writers, job.report)
