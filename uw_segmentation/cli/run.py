"""`uw-seg run`: recordings go in; run folders come out, and a few lines are printed on each."""

import argparse

from ..core.parameters import declared
from ..runs.settings import EventSettings, OutputSettings, RunConfig, pick
from . import options
from .outcomes import say_outcomes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_inputs_and_out(parser, 'where the results go')
    options.add_jobs(parser)
    options.add_batch(parser)
    options.add_parameters(parser, 'outputs', declared(OutputSettings) | declared(EventSettings))
    options.add_segmentation(parser)


def main(arguments: argparse.Namespace) -> int:
    from ..runs.batch import run_batch
    from ..runs.jobs import Workers

    given = vars(arguments)
    events, outputs = EventSettings(**pick(EventSettings, given)), OutputSettings(**pick(OutputSettings, given))
    config = RunConfig(options.segmentation_config(arguments), events, outputs, frozenset(given))
    workers = Workers(arguments.jobs, arguments.scheduler)
    outcomes = say_outcomes(run_batch(arguments.inputs, config, arguments.out, workers, arguments.overwrite))
    return int(any(outcome.error or outcome.result['status'] != 'ok' for outcome in outcomes))
