"""Time the product beside its peers, and print Markdown tables."""

import argparse
import importlib
import tempfile
from pathlib import Path

from .harness import Options

SUITES = (
    'papers',
    'methods',
    'stills',
    'outputs',
    'encodings',
    'recordings',
    'lifetime',
    'nodes',
    'soak',
    'live_video',
)


def main() -> None:
    parser = argparse.ArgumentParser(prog='python -m benchmarks', description=__doc__)
    parser.add_argument('suites', nargs='*', help=f'any of {", ".join(SUITES)} (default: all)')
    parser.add_argument('--video', type=Path, help='footage to time on (default: the demo scene)')
    parser.add_argument('--quick', action='store_true', help='only show that the suites run')
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(SUITES):
        parser.error(f'unknown suite {min(unknown)!r}')
    for suite in arguments.suites or SUITES:
        print(f'\n### {suite}\n\n| case | ours | peer or floor | theirs | speed-up |\n|---|---|---|---|---|')
        with tempfile.TemporaryDirectory() as scratch:
            options = Options(arguments.video, Path(scratch), arguments.quick)
            for row in importlib.import_module(f'.{suite}', __package__).run(options):
                theirs = f'{row.peer:.2f} {row.unit}' if row.peer is not None else ''
                ratio = f'{row.peer / row.ours:.2f}x' if row.peer is not None and row.ours > 0 else ''
                print(f'| {row.case} | {row.ours:.2f} {row.unit} | {row.peer_name} | {theirs} | {ratio} |', flush=True)


if __name__ == '__main__':
    main()
