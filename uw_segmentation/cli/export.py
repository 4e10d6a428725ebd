"""`uw-seg export`: a folder of results goes in, and its animals come out as annotations for other tools."""

import argparse
from pathlib import Path

from ..runs.annotations.settings import FORMATS, ExportSettings
from .printing import say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('folder', type=Path, metavar='DIR', help='the --out of uw-seg run')
    parser.add_argument('--format', choices=FORMATS, required=True, help='yolo or coco to train on, viame for DIVE')
    parser.add_argument('--out', '-o', type=Path, required=True, metavar='DIR2', help='where the annotations go')
    parser.add_argument(
        '--every',
        type=float,
        default=ExportSettings.every_s,
        metavar='SECONDS',
        help='write a frame for each so many seconds with animals; 0 writes all (default: %(default)g)',
    )
    parser.add_argument('--reviewed-only', action='store_true', help='leave out the animals that have no verdict')
    parser.add_argument(
        '--negatives', action='store_true', help='add frames that show only rejected animals, without boxes'
    )


def main(arguments: argparse.Namespace) -> int:
    from ..runs.annotations.export import export

    settings = ExportSettings(arguments.format, arguments.every, arguments.reviewed_only, arguments.negatives)
    for line in export(arguments.folder.expanduser(), arguments.out.expanduser(), settings):
        say(line)
    return 0
