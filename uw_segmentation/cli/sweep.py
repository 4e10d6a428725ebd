"""`uw-seg sweep`: a sweep file goes in; a ranking is printed, and written with its plot and winner to a folder."""

import argparse
import sys
from pathlib import Path

from . import options
from .printing import say, say_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('file', type=Path, metavar='SWEEP.yaml', help='the methods, parameters and inputs')
    parser.add_argument('--out', '-o', type=Path, metavar='DIR', help='where the results go (default: SWEEP_results)')
    parser.add_argument(
        '--input', action='append', default=[], metavar='DATA', help="a data set to use in place of the file's inputs"
    )
    options.add_jobs(parser)
    options.add_batch(parser)


def main(arguments: argparse.Namespace) -> int:
    from ..evaluation.sweep import run_sweep, sweep_extras
    from ..evaluation.sweep_file import read_sweep
    from ..evaluation.sweep_folder import PLOT, TABLE, WINNER
    from ..runs.jobs import Workers

    sweep = read_sweep(arguments.file, arguments.input)
    out = (arguments.out or Path(f'{arguments.file.stem}_results')).expanduser()
    standings = run_sweep(sweep, out.absolute(), Workers(arguments.jobs, arguments.scheduler), arguments.overwrite)
    for remark in standings.remarks:
        say(remark)
    if standings.skipped:
        say(f'Already done, skipped: {standings.skipped} of {len(sweep.candidates) * len(sweep.cases)}.')
    for problem in standings.problems:
        say(problem, sys.stderr)
    if not standings.ranking:
        raise ValueError(f'No candidate has a {sweep.measures[0]} score on every input. See {out / TABLE}')
    say_table(list(dict.fromkeys(['rank', 'candidate', *sweep.measures, 'processing_ms'])), standings.ranking)
    *files, last = (str(out / name) for name in (TABLE, *sweep_extras(sweep), PLOT))
    say(f'See {", ".join(files)} and {last}. The winner is in {out / WINNER}.')
    return int(bool(standings.problems))
