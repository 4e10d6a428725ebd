"""`python -m uw_segmentation.training.evidence PHOTOGRAPHS --out FILE`. trains `gsm`'s network."""

import argparse
from pathlib import Path

from .fitting import plan, train


def main() -> None:
    parser = argparse.ArgumentParser(prog=f'python -m {__package__}', description="Train gsm's network.")
    parser.add_argument('photographs', type=Path, help="a folder with images/ and classes/, in SUIM's class numbers")
    parser.add_argument('--out', type=Path, required=True, help='the ONNX file to write')
    parser.add_argument('--rounds', type=int, default=88)
    parser.add_argument('--clips', type=int, default=28, help='new clips in each round')
    parser.add_argument('--steps', type=int, default=280, help='training steps in each round')
    parser.add_argument('--last-clips', type=int, default=1000, help='new clips in one further, broad round')
    parser.add_argument('--seed', type=int, default=0)
    given = parser.parse_args()
    train(given.photographs, given.out, plan(given.rounds, given.clips, given.steps, given.last_clips), given.seed)


if __name__ == '__main__':
    main()
