"""The `uw-seg` command: its words go in, and an exit status comes out. A user's mistake becomes one line of error.

Only the chosen subcommand is imported, so that help comes at once.
"""

import argparse
import atexit
import gc
import sys
from collections.abc import Sequence
from importlib import import_module

from .. import __version__

COMMANDS = {
    'demo': 'run the real nodes on a built-in scene, and score them',
    'run': 'find and count the animals in videos, bags and image folders',
    'report': "derive a run's events, counts and pages anew, without segmenting again",
    'review': 'keep, reject and label the animals of a run in a browser',
    'export': 'write the animals as YOLO, COCO or VIAME annotations',
    'correct': 'write colour-corrected videos and photographs',
    'evaluate': 'score a method against truth',
    'sweep': 'compare methods and parameters on a set of inputs',
    'fit': 'fit kmeans or network to your own labelled photographs (needs the extra train)',
    'warmup': 'compile the kernels ahead of a dive',
}
# What shells report for a program that Ctrl-C has stopped.
_INTERRUPTED_STATUS = 130


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(prog='uw-seg', description='Separate foreground from water in underwater footage.')
    parser.add_argument('--version', action='version', version=f'%(prog)s {__version__}')
    commands = parser.add_subparsers(required=True, metavar='COMMAND')
    for name, summary in COMMANDS.items():
        description = f'{summary[0].upper()}{summary[1:]}.'
        subparser = commands.add_parser(name, help=summary, description=description, allow_abbrev=False)
        if words[:1] == [name]:
            command = import_module(f'.{name}', __package__)
            subparser.set_defaults(words=words[1:])  # a user's own method, named in these, brings options of its own
            command.add_arguments(subparser)
    arguments = parser.parse_args(words)
    if words[:1] != ['fit']:  # PyTorch's Triton would list all that is not collected as leaked
        atexit.register(gc.freeze)  # or Python would take a third of a second to dismantle Numba, only to exit
    try:
        return int(command.main(arguments))
    except (ValueError, OSError) as error:
        print(f'uw-seg {words[0]}: {error}', file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print(f'uw-seg {words[0]}: interrupted.', file=sys.stderr)
        return _INTERRUPTED_STATUS
