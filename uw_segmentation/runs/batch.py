"""Paths go in; a run folder for each recording comes out, and a summary of several. Finished runs are left alone."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ..core.parameters import declared
from ..media.discovery import Input, Skip, Survey, survey
from .batch_folder import BatchFolder, Outcome, output_filter
from .exports import output_names
from .identity import describe_input
from .jobs import JobContext, Workers, explain, run_jobs
from .lock import check_idle, locked
from .placement import Placement, input_of, name_folders, pair_with_runs
from .result_folder import Record
from .reuse import Decision, ReuseCheck, Update, current_input, needed_update
from .run_folder import RunFolder
from .settings import EventSettings, RunConfig, pick
from .whereabouts import place_of


def run_batch(
    paths: Sequence[str], config: RunConfig, out: Path, workers: Workers, overwrite: bool = False
) -> Iterator[Outcome | str]:
    """Each recording's outcome as it ends, and sentences for the user. A `ValueError` comes before any work."""
    out = out.expanduser().absolute()
    found = find_recordings(paths, output_filter())
    if found.note:
        yield found.note
    with locked(out):
        if (out.parent / BatchFolder.RECORD).exists():
            check_idle(out.parent)
        batch = _Batch(found.inputs, config, out, overwrite)
        yield from batch.plan()
        yield from batch.run(workers)


def find_recordings(paths: Sequence[str], skip: Skip) -> Survey:
    """Raises `ValueError` if there is none."""
    if not (found := survey(paths, skip)).inputs:
        raise ValueError('Previews (.LRV, .THM) and hidden files are not recordings, and nothing else was given.')
    return found


class _Batch:
    """One command's work in a locked folder. A single recording is written straight into it, with no summary."""

    def __init__(self, inputs: list[Input], config: RunConfig, out: Path, overwrite: bool) -> None:
        self._config, self._out, self._overwrite = config, out, overwrite
        self._folder = BatchFolder(out)
        self._placements = [Placement(input, describe_input(input), out) for input in inputs]
        self._outputs = output_names(vars(config.outputs))
        self._has_summary = len(inputs) > 1
        self._runs: dict[Path, Record] = {}
        self._to_run: list[Placement] = []
        self._to_update: list[tuple[Placement, Callable[[JobContext], Outcome]]] = []
        self._done: list[Outcome] = []
        self._header: Record = {}
        """What each new run.json says of this command."""

    def plan(self) -> Iterator[str]:
        """Decide what to run and where. No finished result is touched until every check has passed."""
        yield from self._read_earlier_runs()
        lone_run_folder = None
        if self._has_summary:
            self._folder.check_free(self._folder.ALWAYS)
            pair_with_runs(self._placements, self._runs, self._overwrite)
            lone_run_folder = self._name_new_folders()
        else:
            self._placements[0].earlier = self._runs.get(self._out)

        if not self._overwrite:  # a new dive joins a batch with the event settings that `report` gave it
            self._config = self._config.with_event_settings(
                pick(EventSettings, _shared_event_settings(self._runs.values()) | self._config.asked_changes())
            )
        several = len(self._placements) > 1
        check = ReuseCheck(self._config, self._runs.values() if several else ())
        decided = [(one, Decision(False) if self._overwrite else check.decide(one)) for one in self._placements]
        self._to_run = [placement for placement, decision in decided if not decision.is_segmented]
        self._check_nothing_is_lost(lone_run_folder)
        others = self._runs.keys() - {placement.folder for placement in self._placements}
        self._header = check.wanted | {'run_apart': not several or (self._overwrite and bool(others))}

        if lone_run_folder:
            yield from self._move_lone_run(lone_run_folder)
        for placement, decision in decided:
            if decision.is_segmented:
                self._reuse(placement, decision.remarks)
        new_paths = {one.described['path'] for one in self._to_run if not one.earlier}
        for folder in sorted(others & self._runs.keys()):
            if (path := self._runs[folder]['input']['path']) in new_paths:
                yield f'{path} is now another recording. The results of the one before stay in {folder}.'

    def run(self, workers: Workers) -> Iterator[Outcome | str]:
        outcomes = {folder: Outcome.of(folder, record) for folder, record in self._runs.items()}
        for outcome in self._done:
            outcomes[outcome.folder] = outcome
            yield outcome
        work = [(placement, self._job(placement)) for placement in self._to_run] + self._to_update
        failures = self._failures_of_others() if self._has_summary else []
        if self._has_summary and self._to_run:
            yield from self._folder.clear(
                {'failures': [[one.input['path'], *one.result['problems']] for one in failures]}
            )
        sizes = [placement.described['bytes'] + 1 for placement, _ in work]
        for index, outcome_or_error in run_jobs([job for _, job in work], sizes, workers, self._out):
            placement = work[index][0]
            if isinstance(outcome_or_error, BaseException):
                problem = explain(outcome_or_error)
                if index < len(self._to_run):
                    outcome_or_error = Outcome.failure(placement.described, placement.folder, problem)
                else:  # its earlier results still stand
                    outcome_or_error = replace(outcomes[placement.folder], error=problem)
            outcomes[placement.folder] = outcome_or_error
            yield outcome_or_error
        if self._has_summary:
            yield from self._folder.write_summary([*outcomes.values(), *failures])

    def _failures_of_others(self) -> list[Outcome]:
        """Those of earlier commands. An unread dive stays in the summary until it is tried again or gone."""
        tried = {path for one in self._placements for path in (one.input.path, *one.input.path.parents)}
        paths = [(one, Path(one.input['path'])) for one in self._folder.failures()]
        return [one for one, path in paths if path not in tried and os.path.lexists(path)]

    def _reuse(self, placement: Placement, remarks: tuple[str, ...]) -> None:
        assert placement.earlier is not None
        if self._config.outputs.crops and placement.earlier['format_version'] == 1:
            remarks += ('It is from a release without tracks, so it has no crops. Add --overwrite to run it again.',)
        if update := needed_update(placement, self._config):
            self._to_update.append(
                (placement, partial(_update_in_worker, RunFolder(placement.folder), update, remarks))
            )
        else:
            self._done.append(_left_alone(placement, remarks))

    def _job(self, placement: Placement) -> Callable[[JobContext], Outcome]:
        header = self._header | {'input': placement.described | place_of(placement.input, placement.folder)}
        return partial(_run_in_worker, placement.input, self._config, RunFolder(placement.folder), header)

    def _read_earlier_runs(self) -> Iterator[str]:
        lone = RunFolder(self._out)
        yield from lone.recover()
        yield from self._folder.recover()
        self._has_summary |= self._folder.exists()
        if self._has_summary:
            for folder in self._folder.run_folders():
                check_idle(folder.path)
                yield from folder.recover()
            self._runs = self._folder.runs()
        if record := lone.record():
            self._runs[self._out] = record

    def _name_new_folders(self) -> Path | None:
        """Place the new recordings. Returns a folder for the run that lies in the batch's own, if there is one."""
        inputs = [placement.input for placement in self._placements]
        taken, lone_run_folder = self._runs.keys() - {self._out}, None
        if lone_run := self._runs.get(self._out):
            owner = next((one.input for one in self._placements if one.earlier is lone_run), None)
            if owner is None and any(lone_run['input'] == self._runs[folder]['input'] for folder in taken):
                lone_run_folder = self._folder.next_kept_folder()  # version 0.1.0 ran it again, and left this behind
            else:
                existing = self._out.iterdir()
                (lone_run_folder,) = name_folders([owner or input_of(lone_run)], self._out, existing, (), inputs)
            taken.add(lone_run_folder)
        new = [placement for placement in self._placements if not placement.earlier]
        folders = name_folders([placement.input for placement in new], self._out, taken, self._outputs, inputs)
        for placement, folder in zip(new, folders, strict=True):
            placement.folder = folder
        return lone_run_folder

    def _check_nothing_is_lost(self, lone_run_folder: Path | None) -> None:
        """Refuse to write over a file that is not ours, and to replace or move an output that this command reads."""
        for placement in self._to_run:
            if not (lone_run_folder and placement.folder == self._out):
                RunFolder(placement.folder).check_free(self._outputs)
        affected = {one.folder for one in self._to_run if one.earlier} | ({self._out} if lone_run_folder else set())
        if not affected:
            return
        files = [file for placement in self._placements for file in placement.input.files]
        read = {file.resolve() for file in (*files, *self._config.segmentation.files.values())}
        read.update(*(folder.parents for folder in {file.parent for file in read}), [file.parent for file in read])
        for folder in affected:
            if any(folder.resolve() / name in read for name in RunFolder(folder).outputs(self._runs[folder])):
                raise ValueError(f'The results in {folder} would replace their own input. Choose another --out.')

    def _move_lone_run(self, folder: Path) -> Iterator[str]:
        yield from self._folder.move_lone_run(folder)
        self._runs = self._folder.runs()
        for placement in self._placements:
            if placement.folder == self._out:
                placement.folder = folder


def _left_alone(placement: Placement, remarks: tuple[str, ...]) -> Outcome:
    """The outcome of an earlier run, whose record now says where its recording is."""
    assert placement.earlier is not None
    if (current := current_input(placement)) != placement.earlier['input']:
        RunFolder(placement.folder).amend({'input': current})
    return Outcome(current, placement.folder, placement.earlier['result'], True, remarks)


def _shared_event_settings(runs: Collection[Record]) -> dict[str, Any]:
    """Those on which all runs agree."""
    values = {name: {record['parameters'].get(name) for record in runs} for name in declared(EventSettings)}
    return {name: shared.pop() for name, shared in values.items() if len(shared) == 1 and None not in shared}


def _update_in_worker(folder: RunFolder, update: Update, remarks: tuple[str, ...], job: JobContext) -> Outcome:
    from .deriving import update_run

    outcome = update_run(folder, update.changes, update.excerpts, job)
    return replace(outcome, remarks=(*remarks, *outcome.remarks))


def _run_in_worker(input: Input, config: RunConfig, folder: RunFolder, header: Record, job: JobContext) -> Outcome:
    from .run import run_recording  # a command that only resumes need not load the readers

    return run_recording(input, config, folder, header, job)
