"""`uw-seg run`: recordings go in; run folders come out, and a few lines are printed on each."""

import argparse
import sys
from pathlib import Path

from ..core.parameters import declared
from ..runs.settings import EventSettings, OutputSettings, RunConfig, pick
from . import options
from .printing import say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = '%(prog)s INPUT [INPUT ...] --out DIR [options]'
    parser.add_argument(
        'inputs',
        nargs='+',
        metavar='INPUT',
        help='a video, a bag, an image folder, a folder to search for them, or demo',
    )
    parser.add_argument('--out', '-o', type=Path, required=True, metavar='DIR', help='where the results go')
    options.add_jobs(parser)
    options.add_batch(parser)
    options.add_parameters(parser, 'outputs', declared(OutputSettings) | declared(EventSettings))
    options.add_segmentation(parser)


def main(arguments: argparse.Namespace) -> int:
    from ..runs.batch import run_batch
    from ..runs.batch_folder import SUMMARY
    from ..runs.jobs import Workers

    given = vars(arguments)
    events, outputs = EventSettings(**pick(EventSettings, given)), OutputSettings(**pick(OutputSettings, given))
    config = RunConfig(options.segmentation_config(arguments), events, outputs)
    workers = Workers(arguments.jobs, arguments.scheduler)
    statuses = []
    for outcome in run_batch(arguments.inputs, config, arguments.out, workers, arguments.overwrite):
        if isinstance(outcome, str):
            say(outcome)
            continue
        path, result = outcome.input['path'], outcome.result
        statuses.append(result['status'])
        if result['status'] != 'failed':
            done = 'already done, skipped' if outcome.skipped else 'done'
            say(f'{path}: {done}; frames: {result["frames"]}, events: {result["events"]}')
            for line in (*result['notes'], *outcome.remarks, str(outcome.folder / 'report.html')):
                say(f'  {line}')
        for problem in result['problems']:
            say(f'{path}: {result["status"]}: {problem}', sys.stderr)
    if len(statuses) > 1:
        counts = ', '.join(f'{statuses.count(status)} {status}' for status in ('ok', 'incomplete', 'failed'))
        say(f'{len(statuses)} recordings: {counts}. See {arguments.out / SUMMARY}')
    return int(set(statuses) != {'ok'})
