"""`uw-seg fit`: folders of photographs and masks go in, and a judge file and its score come out."""

import argparse
import os
import tempfile
from importlib.util import find_spec
from pathlib import Path

from ..core.parameters import declared
from ..runs.settings import pick
from ..training.judge.settings import FitSettings
from . import options
from .printing import cell, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('images', type=Path, metavar='IMAGES', help='a folder of photographs')
    parser.add_argument(
        'masks', type=Path, metavar='MASKS', help='a folder of masks of the same names: water black, the rest white'
    )
    parser.add_argument('--out', '-o', type=Path, required=True, metavar='FILE', help='the judge file to write (.npz)')
    options.add_parameters(parser, 'fitting', declared(FitSettings))


def main(arguments: argparse.Namespace) -> int:
    settings = FitSettings(**pick(FitSettings, vars(arguments)))
    if find_spec('torch') is None:
        raise ValueError('Fitting needs PyTorch, which the extra train installs: pip install ".[train]"')
    os.environ.setdefault('OPENBLAS_NUM_THREADS', '1')  # NumPy's own threads would spin beyond `threads`

    import cv2

    from ..methods.kmeans.judge_file import load_judge, save_judge
    from ..training.judge.examples import read_examples, score, split

    cv2.setNumThreads(1)  # on pictures this small, its threads cost more than they save
    start = load_judge(settings.start, 'start accepts fitted').weights if settings.start else None
    examples, held_out = split(read_examples(arguments.images, arguments.masks), settings)
    out = arguments.out.expanduser().absolute()
    _check_writable(out)

    from ..training.judge.fitting import fit  # PyTorch takes seconds to load, and bad input need not wait for it

    say(f'Fitting on {len(examples)} pictures, with {len(held_out)} held out.')
    save_judge(out, fit(examples, start, settings), settings.notes)
    ours, shipped = (cell(score(judge, held_out).get('miou')) for judge in (str(out), 'fitted'))
    say(f'Held-out mIoU: {ours} (the judge in the package: {shipped})')
    say(f'Wrote {out}. Give that path as the judge parameter of kmeans.')
    return 0


def _check_writable(out: Path) -> None:
    """Fail before the minutes of fitting, not after them."""
    if out.is_dir():
        raise ValueError(f'--out accepts a file name, but {out} is a folder.')
    out.parent.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=out.parent).close()
