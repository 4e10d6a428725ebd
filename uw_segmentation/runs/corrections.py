"""Paths go in, and a folder with a colour-corrected copy of each recording comes out. Finished ones stay."""

import itertools
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from ..media.discovery import Input
from .batch import find_recordings
from .batch_folder import output_filter
from .correcting import Copied, CorrectionConfig, correct_recording
from .identity import describe_input
from .jobs import Workers, explain, run_jobs
from .lock import locked
from .placement import candidate_names
from .result_folder import ResultFolder

_WORK = '.uw-seg-correcting-'


class CorrectionFolder(ResultFolder):
    """Its record lists `recordings`, each with its `path`, `content`, `parameters`, `files` and `problems`."""

    RECORD = 'corrected.json'
    REQUIRED_KEYS = ('recordings', 'outputs')


@dataclass(frozen=True)
class CorrectionOutcome:
    path: Path
    written: list[Path] = field(default_factory=list)
    """Empty for a recording that failed."""
    skipped: bool = False
    problems: Sequence[str] = ()
    notes: Sequence[str] = ()


@dataclass
class _Task:
    input: Input
    entry: dict[str, Any]
    """Its item in the record."""
    earlier: dict[str, Any] | None
    names: dict[Path, str] = field(default_factory=dict)
    """Where each of its files goes within the folder."""

    @property
    def outputs(self) -> list[str]:
        return list(dict.fromkeys(name.partition('/')[0] for name in self.names.values()))


def correct_batch(
    paths: Sequence[str], config: CorrectionConfig, out: Path, workers: Workers, overwrite: bool = False
) -> Iterator[CorrectionOutcome | str]:
    """Each recording's outcome as it ends, and sentences for the user. A `ValueError` comes before any work."""
    folder, is_output = CorrectionFolder(Path(os.path.normpath(out.expanduser().absolute()))), output_filter()
    # A run may well read corrected copies, but they are not corrected a second time.
    copies = {folder.path / name for name in (*folder.outputs(folder.record()), folder.RECORD)}
    copies.update(record.parent for record in folder.path.glob(f'kept-*/{folder.RECORD}'))
    found = find_recordings(paths, lambda path: path in copies or is_output(path))
    if found.note:
        yield found.note
    with locked(folder.path):
        yield from folder.recover()
        for left_behind in folder.path.glob(f'{_WORK}*'):
            shutil.rmtree(left_behind)
        tasks = _plan(found.inputs, config, folder)
        done = [] if overwrite else [task for task in tasks if _is_done(task, folder)]
        to_do = [task for task in tasks if not any(task is other for other in done)]
        _check_nothing_is_lost(to_do, found.inputs, folder)
        for task in done:
            assert task.earlier is not None
            written = [folder.path / name for name in task.earlier['files']]
            yield CorrectionOutcome(task.input.path, written, True, task.earlier['problems'])
        yield from _correct(to_do, config, folder, workers)


def _plan(inputs: list[Input], config: CorrectionConfig, folder: CorrectionFolder) -> list[_Task]:
    """Pair each recording with its earlier copy, by content or else by path, and give the others new names."""
    unclaimed = list((folder.record() or {}).get('recordings', []))
    taken = {name.casefold() for entry in unclaimed for name in entry['files']} | {folder.RECORD}
    entries = [{'path': str(one.path), 'content': describe_input(one)['content']} for one in inputs]
    tasks = [
        _Task(one, entry | {'parameters': config.parameters}, None) for one, entry in zip(inputs, entries, strict=True)
    ]
    for keys, task in itertools.product((('path', 'content'), ('content',), ('path',)), tasks):
        if not task.earlier:
            task.earlier = next((old for old in unclaimed if all(old[key] == task.entry[key] for key in keys)), None)
            unclaimed = [old for old in unclaimed if old is not task.earlier]
    for task in tasks:
        own = {name.casefold() for name in task.earlier['files']} if task.earlier else set()
        stems = candidate_names(task.input)
        prefixes = [stem.removesuffix(stems[0]) for stem in stems if stem.endswith(stems[0])]
        for prefix in itertools.chain(prefixes, (f'{number}_' for number in itertools.count(2))):
            task.names = _names(task.input, prefix, stems[0])
            if not {name.casefold() for name in task.outputs} & (taken - own):
                break
        taken.update(name.casefold() for name in task.outputs)
    return tasks


def _names(input: Input, prefix: str, stem: str) -> dict[Path, str]:
    if input.kind == 'video':
        return {file: f'{prefix}{file.stem}.mp4' for file in input.files}
    if input.kind == 'images':
        start = prefix if input.path in input.files else f'{prefix}{stem}/'
        return {file: f'{start}{file.name}' for file in input.files}
    return dict.fromkeys(input.files or [input.path], f'{prefix}{stem}.mp4')


def _is_done(task: _Task, folder: CorrectionFolder) -> bool:
    """Raises `ValueError` if the folder holds a copy that only --overwrite may replace."""
    if not task.earlier or not all((folder.path / name).exists() for name in task.earlier['files']):
        return False
    stored, wanted = task.earlier['parameters'], task.entry['parameters']
    if task.earlier['content'] != task.entry['content']:
        difference = 'from before that changed'
    elif name := next((name for name in wanted if stored.get(name, wanted[name]) != wanted[name]), None):
        difference = f'with {name}={stored[name]!r}, not {wanted[name]!r}'
    else:
        return True
    raise ValueError(
        f'{folder.path} holds a copy of {task.input.path} {difference}. Choose another --out, or add --overwrite.'
    )


def _check_nothing_is_lost(tasks: list[_Task], inputs: list[Input], folder: CorrectionFolder) -> None:
    names = [name for task in tasks for name in task.outputs]
    read = {path for input in inputs for file in input.files for path in (file.resolve(), file.resolve().parent)}
    replaced = [name for task in tasks if task.earlier for name in task.earlier['files']]
    if any(folder.path.resolve() / name in read for name in (*names, *replaced)):
        raise ValueError(f'The copies in {folder.path} would replace their own input. Choose another --out.')
    folder.check_free(names)


def _correct(
    tasks: list[_Task], config: CorrectionConfig, folder: CorrectionFolder, workers: Workers
) -> Iterator[CorrectionOutcome]:
    with tempfile.TemporaryDirectory(prefix=_WORK, dir=folder.path, ignore_cleanup_errors=True) as work:
        shutil.copymode(folder.path, work)  # a cluster's workers may be other users
        targets = [{file: Path(work, name) for file, name in task.names.items()} for task in tasks]
        jobs = [partial(correct_recording, task.input, config, own) for task, own in zip(tasks, targets, strict=True)]
        sizes = [1 + sum(file.stat().st_size for file in task.input.files) for task in tasks]
        for index, copied in run_jobs(jobs, sizes, workers, folder.path):
            if isinstance(copied, BaseException):
                yield CorrectionOutcome(tasks[index].input.path, problems=[explain(copied)])
            else:
                yield _publish(tasks[index], copied, Path(work), folder)


def _publish(task: _Task, copied: Copied, work: Path, folder: CorrectionFolder) -> CorrectionOutcome:
    record = folder.record()
    others = [entry for entry in (record or {}).get('recordings', []) if entry != task.earlier]
    replaced = task.earlier['files'] if task.earlier else ()
    staying = {name: digest for name, digest in folder.outputs(record).items() if name not in replaced}
    written = [name for name in task.outputs if (work / name).exists()]
    with folder.staging() as staging:
        for name in written:
            (work / name).rename(staging / name)
        entry = task.entry | {'files': written, 'problems': copied.problems}
        remarks = folder.publish(staging, {'recordings': [*others, entry]}, staying)
    paths = [folder.path / name for name in written]
    return CorrectionOutcome(task.input.path, paths, False, copied.problems, [*copied.notes, *remarks])
