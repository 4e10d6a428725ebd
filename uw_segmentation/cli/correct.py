"""`uw-seg correct`: recordings go in, and their colour-corrected copies come out."""

import argparse
import sys

from ..core.parameters import declared, resolve
from ..imaging.color.settings import CorrectorSettings
from ..media.selection import Selection
from ..media.settings import DecodeSettings
from ..runs.settings import READING, pick
from . import options
from .printing import say

_FILES_NAMED = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_inputs_and_out(parser, 'where the copies go')
    options.add_jobs(parser)
    options.add_batch(parser)
    options.add_parameters(parser, 'colour', declared(CorrectorSettings))
    options.add_parameters(parser, 'reading', READING)


def main(arguments: argparse.Namespace) -> int:
    from ..runs.correcting import CorrectionConfig
    from ..runs.corrections import correct_batch
    from ..runs.jobs import Workers

    given = vars(arguments)
    settings = resolve(CorrectorSettings, pick(CorrectorSettings, given))
    config = CorrectionConfig(
        settings, DecodeSettings(**pick(DecodeSettings, given)), Selection(**pick(Selection, given))
    )
    workers, status = Workers(arguments.jobs, arguments.scheduler), 0
    for outcome in correct_batch(arguments.inputs, config, arguments.out, workers, arguments.overwrite):
        if isinstance(outcome, str):
            say(outcome)
            continue
        if outcome.written:
            say(f'{outcome.path}: {"already done, skipped" if outcome.skipped else "done"}')
            more = [f'and {count} more'] if (count := len(outcome.written[_FILES_NAMED:])) else []
            for line in (*outcome.notes, *map(str, outcome.written[:_FILES_NAMED]), *more):
                say(f'  {line}')
        for problem in outcome.problems:
            say(f'{outcome.path}: {"incomplete" if outcome.written else "failed"}: {problem}', sys.stderr)
            status = 1
    return status
