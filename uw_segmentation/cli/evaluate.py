"""`uw-seg evaluate`. Recordings or ready-made masks go in, with their truth; a table or JSON of scores comes out."""

import argparse
import json
import sys
from functools import partial
from pathlib import Path

from . import options
from .printing import cell, say, say_table

_COLUMNS = ('input', 'f1', 'precision', 'recall', 'miou', 'mcc', 'boundary_f', 'wrong_pixels', 'processing_ms')


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = '%(prog)s INPUT [--truth TRUTH] [options]\n       %(prog)s [INPUT] --masks FOLDER [--truth TRUTH]'
    parser.add_argument(
        'input', nargs='?', metavar='INPUT', help='a recording, demo, or a data set that holds its own truth'
    )
    parser.add_argument('--truth', default='', help='a mask folder, a mask video, a bag, or a topic of the input')
    parser.add_argument('--truth-topic', default='', metavar='TOPIC', help='the mask topic of the bag given as truth')
    parser.add_argument('--masks', type=Path, metavar='FOLDER', help='score these ready-made masks, and run no method')
    parser.add_argument('--json', action='store_true', help='print every measure as JSON')
    options.add_jobs(parser)
    options.add_segmentation(parser)


def main(arguments: argparse.Namespace) -> int:
    from ..evaluation.cases import find_cases
    from ..evaluation.evaluation import evaluate, overall
    from ..evaluation.ready_masks import evaluate_masks
    from ..runs.jobs import Workers, explain, run_jobs

    masks = arguments.masks and arguments.masks.expanduser().absolute()
    if not (arguments.input or masks):
        raise ValueError('Name an INPUT, or a folder of ready-made masks with --masks.')
    config = options.segmentation_config(arguments)
    cases = find_cases(arguments.input or str(masks), arguments.truth, arguments.truth_topic)
    if masks:
        # A case's name starts with the data set's own folder, and the masks' subfolders follow the rest of it.
        jobs = [partial(evaluate_masks, case, masks.joinpath(*case.name.split('/')[1:]), config) for case in cases]
    else:
        jobs = [partial(evaluate, case, config, True) for case in cases]
    rows, problems = [], []
    for place, result in sorted(run_jobs(jobs, [1] * len(jobs), Workers(arguments.jobs), None), key=lambda one: one[0]):
        if isinstance(result, BaseException):
            problems.append(f'{cases[place].name}: {explain(result)}')
        else:
            rows.append({'input': cases[place].name, **result})
            problems += [f'{cases[place].name}: {problem}' for problem in result['problems']]
    scores = overall(rows) if len(rows) == len(cases) else {}
    if arguments.json:
        print(json.dumps(scores | {'inputs': rows}, indent=2))
    elif len(cases) > 1:
        say_table(_COLUMNS, [*rows, scores | {'input': 'overall'}])
    else:
        for name, value in scores.items():
            say(f'{name:18} {cell(value)}')
    for problem in problems:
        say(f'uw-seg evaluate: {problem}', sys.stderr)
    return int(bool(problems))
