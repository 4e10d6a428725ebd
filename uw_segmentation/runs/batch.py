"""Many recordings into a folder each, and one summary. What is already finished is left as it is."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ..media.discovery import Input, find_inputs
from .files import write_table
from .jobs import JobContext, Workers, explain, run_jobs
from .run_folder import RunConfig, RunFolder, is_output

SUMMARY = 'summary.csv'
_COLUMNS = (
    *('input', 'folder', 'status', 'frames', 'bad_frames', 'invalid_frames', 'clock_time', 'duration_s'),
    *('events', 'active_s', 'peak_count', 'problem'),
)
_NOT_IN_NAMES = re.compile(r'[<>:"/\\|?*\x00-\x1f]|^\.|[. ]$')
_LONGEST_NAME_BYTES = 200


@dataclass(frozen=True)
class Outcome:
    input: str
    folder: Path
    result: dict[str, Any]
    """As in run.json, or only a `status` of failed and the `problems`."""
    skipped: bool = False


def run_batch(
    paths: Sequence[str], request: RunConfig, out: Path, workers: Workers, overwrite: bool = False
) -> Iterator[Outcome]:
    """Each recording's outcome as it ends. If earlier results are in the way, `ValueError` comes before any work."""
    out = out.expanduser().absolute()
    inputs = find_inputs(paths, skip=is_output)
    if not inputs:
        raise ValueError('Previews (.LRV, .THM) and hidden files are not recordings, and nothing else was given.')
    if out.exists() and not out.is_dir():
        raise ValueError(f'--out accepts a folder, but {out} is a file.')
    summary = out / SUMMARY
    is_batch = len(inputs) > 1 or _is_summary(summary)
    if is_batch and summary.exists() and not _is_summary(summary) and not overwrite:
        raise ValueError(f'{summary} is not the summary of a run. Choose another --out, or add --overwrite.')
    earlier = _finished_in(out) if is_batch else {}
    folders = [RunFolder(path) for path in (_name_folders(inputs, out, earlier) if is_batch else [out])]
    described = [request.describe(input) for input in inputs]
    finished = [folders[place].reusable(input, described[place], overwrite) for place, input in enumerate(inputs)]

    outcomes = earlier
    for input, folder, record in zip(inputs, folders, finished, strict=True):
        if record:
            yield Outcome(str(input.path), folder.path, record['result'], skipped=True)
    todo = [place for place, record in enumerate(finished) if record is None]
    if is_batch or workers.scheduler:
        out.mkdir(parents=True, exist_ok=True)
    if is_batch and todo:
        summary.unlink(missing_ok=True)  # it would pass for this batch's, and the folders can restore it
    jobs = [partial(_job, inputs[place], request, folders[place]) for place in todo]
    for job, record_or_error in run_jobs(
        jobs, [described[place]['input']['bytes'] + 1 for place in todo], workers, out
    ):
        if isinstance(record_or_error, BaseException):
            result = {'status': 'failed', 'problems': [explain(record_or_error)]}
        else:
            result = record_or_error['result']
        input, folder = inputs[todo[job]], folders[todo[job]]
        outcomes[folder.path] = Outcome(str(input.path), folder.path, result)
        yield outcomes[folder.path]
    if is_batch:
        write_table(summary, _COLUMNS, map(_summary_row, sorted(outcomes.values(), key=lambda one: one.input)))


def _job(input: Input, request: RunConfig, folder: RunFolder, ticket: JobContext) -> dict[str, Any]:
    from .run import analyse  # only a worker needs the pipeline

    return analyse(input, request, folder, ticket)


def _is_summary(path: Path) -> bool:
    return path.is_file() and path.read_bytes().startswith(','.join(_COLUMNS[:3]).encode())


def _finished_in(out: Path) -> dict[Path, Outcome]:
    records = {folder: RunFolder(folder).record() for folder in out.glob('*')}
    return {
        folder: Outcome(record['input']['path'], folder, record['result'], skipped=True)
        for folder, record in records.items()
        if record
    }


def _name_folders(inputs: Sequence[Input], out: Path, earlier: dict[Path, Outcome]) -> list[Path]:
    """Each recording's name, after as many of its folders as tell it apart. One that has results keeps their folder."""
    known = {outcome.input: folder for folder, outcome in earlier.items()}
    taken = {SUMMARY, *(folder.name.casefold() for folder in earlier)}
    names = [_candidate_names(input) for input in inputs]
    rivals = Counter(name.casefold() for candidates in names for name in set(candidates))
    folders = []
    for input, candidates in zip(inputs, names, strict=True):
        if (folder := known.pop(str(input.path), None)) is None:
            unique = [name for name in candidates if rivals[name.casefold()] == 1]
            numbered = (f'{candidates[0]}_{number}' for number in range(1, len(inputs) + len(taken) + 1))
            folder = out / next(name for group in (unique, numbered) for name in group if name.casefold() not in taken)
            taken.add(folder.name.casefold())
        folders.append(folder)
    return folders


def _candidate_names(input: Input) -> list[str]:
    parents = input.path.parts[1:-1]
    names = ['_'.join([*parents[len(parents) - count :], input.name]) for count in range(len(parents) + 1)]
    names.append(input.path.name.replace('.', '_'))
    short = [name for name in names if len(name.encode(errors='replace')) <= _LONGEST_NAME_BYTES] or [input.kind]
    return [_NOT_IN_NAMES.sub('_', name) or input.kind for name in short]


def _summary_row(outcome: Outcome) -> dict[str, Any]:
    folder = '' if outcome.result['status'] == 'failed' else outcome.folder.name
    return outcome.result | {'input': outcome.input, 'folder': folder, 'problem': ' '.join(outcome.result['problems'])}
