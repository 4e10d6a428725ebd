"""Time the product beside its peers, and print Markdown tables."""

import argparse
import importlib
import sys
import tempfile
import time
from pathlib import Path

from .harness import Options
from .tables import markdown

SUITES = ('methods', 'peers', 'outputs', 'encodings', 'recordings', 'lifetime', 'nodes', 'live_video')


def main() -> None:
    parser = argparse.ArgumentParser(prog='python -m benchmarks', description=__doc__)
    parser.add_argument('suites', nargs='*', help=f'any of {", ".join(SUITES)} (default: all)')
    parser.add_argument('--video', type=Path, help='footage to time on (default: the demo scene)')
    length = parser.add_mutually_exclusive_group()
    length.add_argument('--quick', action='store_true', help='only show that the suites run')
    length.add_argument('--long', action='store_true', help='stream for five minutes, and give 99th percentiles')
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(SUITES):
        parser.error(f'unknown suite {min(unknown)!r}')
    for suite in arguments.suites or SUITES:
        start = time.monotonic()
        with tempfile.TemporaryDirectory() as scratch:
            options = Options(arguments.video, Path(scratch), arguments.quick, arguments.long)
            rows = list(importlib.import_module(f'.{suite}', __package__).run(options))
        print(f'### {suite}\n\n{markdown(rows)}\n', flush=True)
        print(f'The suite {suite} took {time.monotonic() - start:.0f} s.', file=sys.stderr)


if __name__ == '__main__':
    main()
