"""`uw-seg review`: a folder of results goes in, and its pages are served until Ctrl-C, with keys for verdicts."""

import argparse
import signal
import sys
import threading
import webbrowser
from pathlib import Path

from .printing import say

_HIGHEST_PORT = 65535
# Closing the terminal ends a review as Ctrl-C does. Windows has no SIGHUP.
_ENDING_SIGNALS = ('SIGINT', 'SIGTERM', 'SIGHUP')


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('folder', type=Path, metavar='DIR', help='the --out of uw-seg run')
    parser.add_argument('--labels', nargs='+', default=[], metavar='LABEL', help='the labels of the keys 1 to 9')
    parser.add_argument('--port', type=int, default=0, help='the port on 127.0.0.1 (default: any free one)')
    parser.add_argument('--no-browser', action='store_true', help='only print the address')


def main(arguments: argparse.Namespace) -> int:
    from ..runs.review.server import LOOPBACK, listen
    from ..runs.review.sitting import Sitting
    from ..runs.review.updating import Updater

    if not 0 <= arguments.port <= _HIGHEST_PORT:
        raise ValueError(f'--port accepts 0 to {_HIGHEST_PORT}, not {arguments.port}.')
    sitting = Sitting(arguments.folder.expanduser(), arguments.labels)
    updater = Updater(sitting.folder, say)
    server = listen(sitting, updater, arguments.port)
    updater.update_in_a_pause()  # the last review may have been killed
    for name in filter(vars(signal).__contains__, _ENDING_SIGNALS):
        signal.signal(getattr(signal, name), signal.default_int_handler)

    address = f'http://{LOOPBACK}:{server.port}/'
    say(f'Review at {address}')
    say('Each verdict is saved at once. Ctrl-C ends the review.')
    if sys.stdout.isatty() and not arguments.no_browser:
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
    server.serve_forever()  # returns on Ctrl-C
    if not updater.update():
        say(f'Give uw-seg report {arguments.folder} when that is settled.', sys.stderr)
        return 1
    say('The tables and pages follow the verdicts.')
    return 0
