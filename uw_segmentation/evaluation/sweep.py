"""A grid of candidates and inputs goes in; a table, a ranking, a plot and the winner's parameter file come out."""

import shutil
from collections import Counter
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import yaml

from ..core.parameters import declared
from ..media.selection import Selection
from ..runs.files import write_table
from ..runs.jobs import Workers, explain, run_jobs
from ..runs.lock import locked
from .evaluation import COUNTS, LOWER_IS_BETTER, MEASURES, evaluate, overall
from .mask_figure import MOST_CANDIDATES, Column, draw_masks
from .picture_scores import PICTURE_COLUMNS, PictureScore
from .sweep_file import Candidate, Sweep
from .sweep_folder import FIGURE, PICTURES, PLOT, RANKING, TABLE, WINNER, SweepFolder
from .sweep_jobs import Job, jobs_of

Scores = dict[str, Any]
# The tables have a column for these only if the sweep lists them.
_ON_REQUEST = ('boundary_f', 'validity_sd')


@dataclass(frozen=True)
class Standings:
    ranking: list[dict[str, Any]]
    """A row for each candidate that was scored on every input that any was, best first."""
    problems: list[str]
    skipped: int
    remarks: list[str]
    """Sentences on earlier files that were kept."""


def run_sweep(sweep: Sweep, out: Path, workers: Workers, overwrite: bool = False) -> Standings:
    with locked(out):
        jobs, folder = jobs_of(sweep), SweepFolder(out)
        remarks = folder.recover()
        folder.check_free([*folder.ALWAYS, *sweep_extras(sweep)])
        finished = {} if overwrite else folder.finished_jobs(jobs, sweep.measures)
        content: dict[str, Any] = {'measures': sweep.measures, 'results': finished}
        if sweep.per_picture:
            for key in [key for key, scores in finished.items() if 'pictures' not in scores]:
                del finished[key]
        skipped = sum(job.key in finished for job in jobs)
        if skipped < len(jobs):
            remarks += folder.clear(content)
        results = _run(jobs, finished, folder, workers, sweep.per_picture)

        names = _case_names(sweep)
        per_candidate = [results[at : at + len(names)] for at in range(0, len(jobs), len(names))]
        rows = [
            {**_candidate_columns(candidate), 'input': name, **result, 'problem': ' '.join(result['problems'])}
            for candidate, own in zip(sweep.candidates, per_candidate, strict=True)
            for name, result in zip(names, own, strict=True)
        ]
        ranked = _rank(sweep, per_candidate)
        problems = [f'{row["candidate"]} on {row["input"]}: {row["problem"]}' for row in rows if row['problem']]
        with folder.staging() as staging:
            _write(staging, sweep, rows, ranked)
            if sweep.figure and ranked:
                try:
                    content['figure'] = _write_figure(staging, folder, sweep, jobs, results, ranked, workers)
                except ValueError as error:
                    problems.append(str(error))
            remarks += folder.refresh(staging, content)
    return Standings([row for _, row in ranked], problems, skipped, remarks)


def sweep_extras(sweep: Sweep) -> list[str]:
    """The names of the files that only some sweeps write."""
    return [name for name, is_wanted in ((PICTURES, sweep.per_picture), (FIGURE, sweep.figure)) if is_wanted]


def _run(
    jobs: list[Job], finished: dict[str, Scores], folder: SweepFolder, workers: Workers, per_picture: bool
) -> list[Scores]:
    """Each job's scores, or only its problems. Those that succeed join `finished`, and the folder's record."""
    to_run = list({job.key: job for job in jobs if job.key not in finished}.values())
    work = [partial(evaluate, job.case, job.config, job.boundary, per_picture=per_picture) for job in to_run]
    failed: dict[str, Scores] = {}
    with folder.saving(finished) as save:
        for index, scores in run_jobs(work, [1] * len(work), workers, folder.path):
            if isinstance(scores, BaseException):
                failed[to_run[index].key] = {'problems': [explain(scores)]}
            else:
                save(to_run[index].key, scores)
    return [finished.get(job.key) or failed[job.key] for job in jobs]


def _case_names(sweep: Sweep) -> list[str]:
    uses = Counter(case.name for case, _ in sweep.cases)
    return [
        ' '.join([str(case.input.path), *map('='.join, reading.items())]) if uses[case.name] > 1 else case.name
        for case, reading in sweep.cases
    ]


def _candidate_columns(candidate: Candidate) -> dict[str, Any]:
    return {'candidate': candidate.label, 'method': candidate.method, **candidate.values}


def _rank(sweep: Sweep, per_candidate: list[list[dict[str, Any]]]) -> list[tuple[Candidate, dict[str, Any]]]:
    """A candidate must not win by failing on the hard input, but an input that fails for all is left out."""
    measure = sweep.measures[0]
    readable = [any('frames' in result for result in results) for results in zip(*per_candidate, strict=True)]
    ranked = [
        (candidate, _candidate_columns(candidate) | overall(own))
        for candidate, own in zip(sweep.candidates, per_candidate, strict=True)
        if ['frames' in result for result in own] == readable and measure in overall(own)
    ]
    # Ties go to the one listed first: timings would make the winner differ from run to run.
    ranked.sort(key=lambda one: one[1][measure], reverse=measure not in LOWER_IS_BETTER)
    return [(candidate, row | {'rank': place}) for place, (candidate, row) in enumerate(ranked, 1)]


def _write(out: Path, sweep: Sweep, rows: list[dict[str, Any]], ranked: list[tuple[Candidate, dict[str, Any]]]) -> None:
    settings = list(dict.fromkeys(name for candidate in sweep.candidates for name in _candidate_columns(candidate)))
    scores = [*dict.fromkeys([*sweep.measures, *(name for name in MEASURES if name not in _ON_REQUEST)]), *COUNTS]
    if ranked:
        from .sweep_plot import plot

        (winner, best), ranking, measure = ranked[0], [row for _, row in ranked], sweep.measures[0]
        write_table(out / RANKING, ['rank', *settings, *scores], ranking)
        plot(out / PLOT, ranking, measure)
        values = {name: value for name, value in winner.values.items() if name not in declared(Selection)}
        heading = f'# The best of {len(ranked)} candidates, with {measure} {best[measure]:.6g}.\n'
        parameter_file = {'/**': {'ros__parameters': {'method': winner.method} | values}}
        (out / WINNER).write_text(heading + yaml.safe_dump(parameter_file))
    write_table(out / TABLE, [*settings, 'input', *scores, 'problem'], rows)
    if sweep.per_picture:
        pictures = (row | _picture_row(one) for row in rows for one in row.get('pictures', ()))
        write_table(out / PICTURES, [*settings, 'input', *PICTURE_COLUMNS], pictures)


def _picture_row(stored: list[Any]) -> dict[str, Any]:
    """Every column is there, so that a score which the picture lacks is not taken from its input's row."""
    return dict.fromkeys(PICTURE_COLUMNS) | PictureScore(*stored).row()


def _write_figure(
    staging: Path,
    folder: SweepFolder,
    sweep: Sweep,
    jobs: list[Job],
    results: list[Scores],
    ranked: list[tuple[Candidate, dict[str, Any]]],
    workers: Workers,
) -> list[object]:
    """Return what the figure shows. If the last one showed the same, it serves again."""
    names = _case_names(sweep)
    starts = [sweep.candidates.index(candidate) * len(names) for candidate, _ in ranked[:MOST_CANDIDATES]]
    scored = {at: count for at in range(len(names)) if (count := results[starts[0] + at].get('scored_frames'))}
    columns = [
        Column(f'{row["rank"]}. {row["candidate"]}', [jobs[start + at] for at in scored])
        for start, (_, row) in zip(starts, ranked, strict=False)
    ]
    shown: list[object] = [sweep.figure, names, *([one.title, *(job.key for job in one.jobs)] for one in columns)]
    if (folder.record() or {}).get('figure') == shown and folder.is_unchanged(FIGURE):
        shutil.copy2(folder.path / FIGURE, staging)
    else:
        inputs = [(names[at], count) for at, count in scored.items()]
        draw_masks(staging / FIGURE, columns, inputs, sweep.figure, sweep.measures[0], workers)
    return shown
