"""Brings finished results up to date, with no recording. A folder goes in; its tables, summary and pages are rewritten.

They then follow the verdicts, the event settings that are given, and a campaign that has moved as a whole.
"""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from .batch_folder import BatchFolder, Outcome
from .deriving import update_run
from .jobs import JobContext, Workers, explain, run_jobs
from .lock import check_idle, locked
from .run_folder import RunFolder
from .stored import StoredRun, find_runs

# Fewer frames than this are derived before another process has started.
_FRAMES_WORTH_PROCESSES = 200_000


def refresh(folder: Path, only: Iterable[Path] | None = None) -> list[str]:
    """Follow the verdicts, in all runs or in those that lie in the folders `only`. Returns sentences for the user."""
    lines: list[str] = []
    for outcome in derive_again(folder, {}, Workers(jobs=1), only):
        lines += [outcome] if isinstance(outcome, str) else filter(None, (*outcome.remarks, outcome.error))
    return lines


def derive_again(
    folder: Path, event_settings: Mapping[str, Any], workers: Workers, only: Iterable[Path] | None = None
) -> Iterator[Outcome | str]:
    """Each run's outcome, and sentences for the user. A run keeps those of its settings that are not given."""
    folder = folder.expanduser().resolve()
    if not folder.is_dir():
        raise ValueError(f'{folder} is no folder. Name the --out of uw-seg run.')
    if RunFolder(folder).record() and BatchFolder(folder.parent).exists():  # its row in the summary must follow
        folder, only = folder.parent, [folder]
    chosen = None if only is None else {path.resolve() for path in only}
    with locked(folder):
        batch = BatchFolder(folder)
        yield from RunFolder(folder).recover()
        yield from batch.recover()
        for run_folder in batch.run_folders() if batch.exists() else ():
            check_idle(run_folder.path)
            yield from run_folder.recover()
        runs = find_runs(folder)
        outcomes = {run.folder: Outcome.of(run.folder, run.record) for run in runs}
        has_summary, failures = RunFolder(folder).record() is None, batch.failures()
        if has_summary:
            batch.check_free(batch.ALWAYS)
        runs = [run for run in runs if chosen is None or run.folder.resolve() in chosen]
        for run, outcome in _updated(runs, event_settings, workers):
            if isinstance(outcome, BaseException):
                outcome = Outcome.of(run.folder, run.record, error=explain(outcome))
            outcomes[run.folder] = outcome
            yield outcome
        if has_summary:
            yield from batch.write_summary([*outcomes.values(), *failures])


def _updated(
    runs: list[StoredRun], event_settings: Mapping[str, Any], workers: Workers
) -> Iterator[tuple[StoredRun, Outcome | BaseException]]:
    sizes = [run.record['result']['frames'] for run in runs]
    jobs = [partial(_update, run.folder, dict(event_settings)) for run in runs]
    if workers.jobs > 1 or (not workers.jobs and sum(sizes) > _FRAMES_WORTH_PROCESSES):
        yield from ((runs[index], outcome) for index, outcome in run_jobs(jobs, sizes, workers, None))
        return
    for run, job in zip(runs, jobs, strict=True):
        try:
            yield run, job(None)
        except (ValueError, OSError) as error:
            yield run, error


def _update(folder: Path, event_settings: dict[str, Any], job: JobContext | None) -> Outcome:
    changes = {'input': StoredRun.open(folder).whereabouts.new_place(), 'parameters': event_settings}
    return update_run(RunFolder(folder), changes, (), job)
