"""`uw-seg warmup`. Methods go in; their kernels end up in the cache, and the time of each is printed."""

import argparse
import time

from ..methods.registry import METHODS, find_method, method_names


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        'methods',
        nargs='*',
        metavar='METHOD',
        help=f'any of {", ".join(METHODS)}, or your own (default: all that are installed)',
    )


def main(arguments: argparse.Namespace) -> int:
    from ..pipeline import warm_up

    for method in arguments.methods:
        find_method(method)
    for method in arguments.methods or method_names():
        print(f'{method}: ', end='', flush=True)
        start = time.monotonic()
        warm_up(method)
        print(f'ready in {time.monotonic() - start:.1f} s')
    return 0
