"""`uw-seg fit`: labelled pictures go in, and weights for a method come out, with a verdict on whether to use them."""

import argparse
import os
import pkgutil
import shlex
import shutil
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.parameters import declared
from ..runs.settings import pick
from ..training.settings import FITTERS, FitSettings
from . import options
from .printing import say

if TYPE_CHECKING:
    from ..training.examples import Example
    from ..training.fitter import Fitter


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        'images',
        type=Path,
        metavar='IMAGES',
        help='a folder of photographs; without MASKS, one that holds images/ and masks/, or the --out of uw-seg export',
    )
    parser.add_argument(
        'masks',
        type=Path,
        nargs='?',
        metavar='MASKS',
        help='a folder of masks of the same names: white for what the method should find, black for the rest',
    )
    parser.add_argument('--out', '-o', type=Path, required=True, metavar='FILE', help='the file of weights to write')
    options.add_parameters(parser, 'fitting', declared(FitSettings))


def main(arguments: argparse.Namespace) -> int:
    settings = FitSettings(**pick(FitSettings, vars(arguments)))
    if find_spec('torch') is None:
        raise ValueError('Fitting needs PyTorch, which the extra train installs: pip install ".[train]"')
    os.environ.setdefault('OPENBLAS_NUM_THREADS', '1')  # NumPy's own threads would spin beyond `threads`

    import cv2

    from ..training.labelled import read_examples

    cv2.setNumThreads(1)  # on pictures this small, its threads cost more than they save
    fitter: Fitter = pkgutil.resolve_name(FITTERS[settings.method])(settings)
    _check_device(settings.device)
    examples = read_examples(arguments.images.expanduser(), arguments.masks, fitter)
    out = arguments.out.expanduser().absolute()
    if out.is_dir():
        raise ValueError(f'--out accepts a file name, but {out} is a folder.')
    out.parent.mkdir(parents=True, exist_ok=True)
    # Made first, so that a place that cannot be written fails before the minutes of fitting.
    with tempfile.TemporaryDirectory(prefix='.fitting', dir=out.parent) as folder:
        _fit(fitter, examples, Path(folder), out)
    return 0


def _check_device(device: str) -> None:
    if device == 'cuda':
        import torch

        if not torch.cuda.is_available():
            raise ValueError('--device cuda needs a GPU and a build of PyTorch for CUDA, and this one finds none.')


def _fit(fitter: 'Fitter', examples: list['Example'], folder: Path, out: Path) -> None:
    from ..training.validation import FEWEST_TO_WIN, confusions, miou, plan_trials, wins

    settings, trials = fitter.settings, plan_trials(examples, fitter.settings)
    ours, theirs = [], []
    for number, trial in enumerate(trials, 1):
        fold = f'Fold {number} of {len(trials)}: ' if len(trials) > 1 else ''
        say(f'{fold}Fitting on {len(trial.learned)} pictures, with {len(trial.held_out)} held out.')
        fitter.fit(trial.learned, fitted := folder / f'{number}{fitter.SHIPPED.suffix}')
        ours += confusions(fitter, fitted, trial.held_out)
        theirs += confusions(fitter, fitter.baseline, trial.held_out)
    rival = f'the {fitter.PARAMETER} in {"the package" if fitter.baseline == fitter.SHIPPED else fitter.baseline}'
    say(f'Held-out mIoU: {miou(ours):.3f} ({rival}: {miou(theirs):.3f})')

    if not (has_won := wins(ours, theirs)):
        advice = f'It takes at least {FEWEST_TO_WIN} pictures to tell. ' * (len(ours) < FEWEST_TO_WIN)
        outcome = 'made it worse' if miou(ours) < miou(theirs) else 'brought no clear gain'
        say(f'Fitting {outcome}. {advice}Keep {rival}.')
    if has_won or settings.keep_loser:
        if len(trials) > 1:
            say(f'Fitting on all {len(examples)} pictures.')
            fitter.fit(examples, fitted)
        fitted.replace(out)
        use = f'--method {settings.method} --{fitter.PARAMETER} {shlex.quote(str(out))}'
        say(f'The fit wins. Wrote {out}. Use it with {use}' if has_won else f'Wrote {out}, as --keep-loser asks.')
    elif out.exists():
        say(f'{out} is left as it was. --keep-loser writes the fit all the same.')
    else:  # a script that goes on to use the file gets the better weights
        shutil.copyfile(fitter.baseline, out)
        say(f'{out} is a copy of that one. --keep-loser writes the fit instead.')
