"""`uw-seg warmup`."""

import argparse
import time

from ..methods.registry import METHODS, find_method


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('methods', nargs='*', metavar='METHOD', help=f'any of {", ".join(METHODS)} (default: all)')


def main(arguments: argparse.Namespace) -> int:
    from ..pipeline import warm_up

    for method in arguments.methods:
        find_method(method)
    for method in arguments.methods or METHODS:
        print(f'{method}: ', end='', flush=True)
        start = time.monotonic()
        warm_up(method)
        print(f'ready in {time.monotonic() - start:.1f} s')
    return 0
