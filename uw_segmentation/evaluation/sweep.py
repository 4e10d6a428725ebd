"""Runs a grid of candidates and inputs into a table, a plot and the winner's parameter file."""

import hashlib
import itertools
import json
from collections import Counter
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import yaml

from .. import __version__
from ..core.parameters import declared
from ..media.discovery import find_inputs
from ..media.selection import Selection
from ..runs.files import read_json, whole, write_json, write_table
from ..runs.jobs import Workers, explain, run_jobs
from ..runs.run_folder import digests, fingerprint
from ..runs.settings import SegmentationConfig
from .cases import Case
from .evaluation import COUNTS, LOWER_IS_BETTER, MEASURES, evaluate, overall
from .sweep_file import Candidate, Sweep

FORMAT_VERSION = 1
TABLE, RANKING, PLOT, WINNER, RECORD = 'results.csv', 'ranking.csv', 'plot.png', 'best.yaml', 'sweep.json'


@dataclass(frozen=True)
class Standings:
    ranking: list[dict[str, Any]]
    """A row for each candidate that was scored on every input that any was, best first."""
    problems: list[str]
    skipped: int


def run_sweep(sweep: Sweep, out: Path, workers: Workers, overwrite: bool = False) -> Standings:
    grid = list(itertools.product(sweep.candidates, sweep.cases))
    # One thread, unless the file says otherwise, so that times do not depend on how many jobs run at once.
    recipes = [SegmentationConfig.of(one.method, {'threads': 1} | reading | one.values) for one, (_, reading) in grid]
    cases, boundary = [case for _, (case, _) in grid], 'boundary_f' in sweep.measures
    sources = {case: _identify(case) for case, _ in sweep.cases}
    keys = [_key(recipe, sources[case], boundary) for recipe, case in zip(recipes, cases, strict=True)]
    record = _claim(out, keys, sweep.measures, overwrite)

    results: dict[str, dict[str, Any]] = dict(record['results'])
    todo = [place for place, key in enumerate(keys) if key not in results]
    jobs = [partial(evaluate, cases[place], recipes[place], boundary) for place in todo]
    for job, result in run_jobs(jobs, [1] * len(jobs), workers, out):
        key = keys[todo[job]]
        if isinstance(result, BaseException):
            results[key] = {'problems': [explain(result)]}
        else:
            results[key] = record['results'][key] = result
            write_json(out / RECORD, record)

    names = _case_names(sweep)
    per_candidate = [[results[key] for key in keys[at : at + len(names)]] for at in range(0, len(keys), len(names))]
    rows = [
        {**_about(candidate), 'input': name, **result, 'problem': ' '.join(result['problems'])}
        for candidate, own in zip(sweep.candidates, per_candidate, strict=True)
        for name, result in zip(names, own, strict=True)
    ]
    ranked = _rank(sweep, per_candidate)
    _write(out, sweep, rows, ranked)
    problems = [f'{row["candidate"]} on {row["input"]}: {row["problem"]}' for row in rows if row['problem']]
    return Standings([row for _, row in ranked], problems, len(keys) - len(todo))


def _identify(case: Case) -> list[object]:
    truth = find_inputs([case.truth])[:1] if case.truth else []
    return [str(case.input.path), case.truth, case.truth_topic, *map(fingerprint, [case.input, *truth])]


def _key(recipe: SegmentationConfig, source: list[object], boundary: bool) -> str:
    facts = [recipe.method, recipe.parameters, digests(recipe), source, boundary]
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:16]


def _claim(out: Path, keys: list[str], measures: list[str], overwrite: bool) -> dict[str, Any]:
    """The folder's record of finished jobs. A sweep may resume or grow there, but not replace another unasked."""
    earlier = None if overwrite else read_json(out / RECORD)
    outputs = [out / name for name in (TABLE, RANKING, PLOT, WINNER)]
    if earlier:
        in_the_way = earlier['results'] and (
            not set(earlier['results']) <= set(keys) or earlier['measures'] != measures
        )
    else:
        in_the_way = not overwrite and any(path.exists() for path in (*outputs, out / RECORD))
    if in_the_way:
        raise ValueError(f'{out} holds the results of another sweep. Choose another --out, or add --overwrite.')
    out.mkdir(parents=True, exist_ok=True)
    results = earlier['results'] if earlier else {}
    if not set(keys) <= set(results):
        for path in outputs:  # they would pass for this sweep's
            path.unlink(missing_ok=True)
    record = {
        'format_version': FORMAT_VERSION,
        'package_version': __version__,
        'measures': measures,
        'results': results,
    }
    write_json(out / RECORD, record)
    return record


def _case_names(sweep: Sweep) -> list[str]:
    uses = Counter(case.name for case, _ in sweep.cases)
    return [
        ' '.join([str(case.input.path), *map('='.join, reading.items())]) if uses[case.name] > 1 else case.name
        for case, reading in sweep.cases
    ]


def _about(candidate: Candidate) -> dict[str, Any]:
    return {'candidate': candidate.label, 'method': candidate.method, **candidate.values}


def _rank(sweep: Sweep, per_candidate: list[list[dict[str, Any]]]) -> list[tuple[Candidate, dict[str, Any]]]:
    """A candidate must not win by failing on the hard input, but an input that fails for all is left out."""
    measure = sweep.measures[0]
    readable = [any('frames' in result for result in results) for results in zip(*per_candidate, strict=True)]
    ranked = [
        (candidate, _about(candidate) | overall(own))
        for candidate, own in zip(sweep.candidates, per_candidate, strict=True)
        if ['frames' in result for result in own] == readable and measure in overall(own)
    ]
    # Ties go to the one listed first: timings would make the winner differ from run to run.
    ranked.sort(key=lambda one: one[1][measure], reverse=measure not in LOWER_IS_BETTER)
    return [(candidate, row | {'rank': place}) for place, (candidate, row) in enumerate(ranked, 1)]


def _write(out: Path, sweep: Sweep, rows: list[dict[str, Any]], ranked: list[tuple[Candidate, dict[str, Any]]]) -> None:
    about = list(dict.fromkeys(name for candidate in sweep.candidates for name in _about(candidate)))
    scores = [*dict.fromkeys([*sweep.measures, *(name for name in MEASURES if name != 'boundary_f')]), *COUNTS]
    if ranked:
        from .sweep_plot import plot

        (winner, best), ranking, measure = ranked[0], [row for _, row in ranked], sweep.measures[0]
        write_table(out / RANKING, ['rank', *about, *scores], ranking)
        with whole(out / PLOT) as draft:
            plot(draft, ranking, measure)
        values = {name: value for name, value in winner.values.items() if name not in declared(Selection)}
        heading = f'# The best of {len(ranked)} candidates, with {measure} {best[measure]:.6g}.\n'
        with whole(out / WINNER) as draft:
            draft.write_text(heading + yaml.safe_dump({'/**': {'ros__parameters': {'method': winner.method} | values}}))
    write_table(out / TABLE, [*about, 'input', *scores, 'problem'], rows)
