"""`uw-seg report`: a folder of results goes in, and its events, tracks, summary and pages are derived anew."""

import argparse
from dataclasses import asdict
from pathlib import Path

from ..core.parameters import declared
from ..runs.settings import EventSettings, pick
from . import options
from .outcomes import say_outcomes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = '%(prog)s DIR [options]'
    parser.add_argument('folder', type=Path, metavar='DIR', help='the --out of uw-seg run')
    options.add_jobs(parser)
    options.add_parameters(parser, 'events (one that is not given stays as it was)', declared(EventSettings))


def main(arguments: argparse.Namespace) -> int:
    from ..runs.jobs import Workers
    from ..runs.refresh import derive_again

    given = pick(EventSettings, vars(arguments))
    checked = {name: value for name, value in asdict(EventSettings(**given)).items() if name in given}
    outcomes = say_outcomes(derive_again(arguments.folder, checked, Workers(arguments.jobs)))
    return int(any(outcome.error for outcome in outcomes))
