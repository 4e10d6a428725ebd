"""`python -m uw_segmentation.training.network PHOTOGRAPHS --out FILE` trains the model in the package."""

import argparse
import logging
import math
from importlib.util import find_spec
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(prog=f'python -m {__package__}', description='Distil the model of network.')
    parser.add_argument('photographs', type=Path, help="a folder with images/ and classes/, in SUIM's class numbers")
    parser.add_argument('--out', type=Path, required=True, help='the ONNX file to write')
    parser.add_argument('--steps', type=int, default=20_000, help='steps of training; a few more follow in 8 bits')
    parser.add_argument('--batch', type=int, default=16, help='scenes in each step')
    parser.add_argument('--minutes', type=float, default=math.inf, help='take fewer steps if they would last longer')
    parser.add_argument('--hold-out', type=int, default=0, metavar='N', help='keep every Nth photograph for scoring')
    parser.add_argument('--pretrained', type=Path, metavar='DIR', help='read the encoders here, not from Hugging Face')
    parser.add_argument('--seed', type=int, default=0)
    given = parser.parse_args()
    if min(given.steps, given.batch, given.minutes) <= 0 or given.hold_out < 0 or given.hold_out == 1:
        parser.error('--steps, --batch and --minutes must be above 0, and --hold-out at least 2')
    if not all(map(find_spec, ('torch', 'timm', 'onnx'))):
        parser.error('distilling needs PyTorch and timm: pip install ".[train,distil]"')
    logging.basicConfig(format='%(asctime)s %(message)s', datefmt='%H:%M:%S')
    logging.getLogger(__package__).setLevel(logging.INFO)

    import torch

    from .distilling import Distillation, Plan
    from .pretrained import new_student, new_teacher
    from .stock import read_photographs

    torch.manual_seed(given.seed)
    torch.backends.cudnn.benchmark = True
    torch.set_flush_denormal(True)  # they are many times slower on a CPU
    plan = Plan(given.steps, given.batch, 60 * given.minutes, given.hold_out, given.seed)
    try:
        photographs = read_photographs(given.photographs)
        run = Distillation(photographs, new_teacher(given.pretrained), new_student(given.pretrained), plan, given.out)
    except ValueError as error:
        parser.error(str(error))
    run.run()


if __name__ == '__main__':
    main()
