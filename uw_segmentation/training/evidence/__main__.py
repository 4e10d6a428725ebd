"""`python -m uw_segmentation.training.evidence PHOTOGRAPHS --out FILE` trains `gsm`'s network."""

import argparse
import os
from pathlib import Path

from .fitting import Plan, train


def main() -> None:
    usual = Plan()
    parser = argparse.ArgumentParser(prog=f'python -m {__package__}', description="Train gsm's network.")
    parser.add_argument('photographs', type=Path, help="a folder with images/ and classes/, in SUIM's class numbers")
    parser.add_argument('--out', type=Path, required=True, help='the ONNX file to write')
    parser.add_argument('--rounds', type=int, default=usual.rounds)
    parser.add_argument('--clips', type=int, default=usual.clips, help='new clips in each round')
    parser.add_argument('--steps', type=int, default=usual.steps, help='training steps in each round')
    parser.add_argument('--batch', type=int, default=usual.batch, help='examples in each step')
    parser.add_argument('--kept', type=int, default=usual.kept, help='examples kept in memory, at 0.6 MB each')
    parser.add_argument('--seed', type=int, default=usual.seed)
    parser.add_argument('--workers', type=int, default=os.cpu_count(), help='processes that draw and play clips')
    given = parser.parse_args()
    train(given.photographs, given.out, Plan(*(getattr(given, name) for name in Plan._fields)), given.workers)


if __name__ == '__main__':
    main()
