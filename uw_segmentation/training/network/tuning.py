"""Tunes an 8-bit model to a user's pictures. The model and labelled pictures go in; a model near it comes out."""

import math
from collections.abc import Iterator, Sequence

import cv2
import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from ...core.kernels import core_count
from ...core.types import Image
from ..examples import Example
from ..settings import FitSettings
from ..simulator.chance import Chance
from .descent import Descent, class_loss, progress
from .export import from_onnx, to_onnx
from .water import varied

_BATCH, _CROP = 4, (224, 160)
# Unless told otherwise, it looks at this many crops, times the root of the number of pictures.
_CROPS_PER_ROOT = 160
# Small, since with the steps it bounds how far a weight can move from its start.
_RATE = 1.5e-4
# The share of crops that are put in other water, so that the model keeps working there.
_VARIED_SHARE = 0.3


def tuned(start: bytes, examples: Sequence[Example], settings: FitSettings) -> bytes:
    torch.set_num_threads(settings.threads or core_count())
    torch.manual_seed(settings.seed)
    student = from_onnx(start).to(settings.device)
    descent = Descent(torch.optim.Adam(student.parameters(), _RATE))
    crops = _crops(examples, Chance(settings.seed))
    steps = math.ceil((settings.epochs * len(examples) or _CROPS_PER_ROOT * len(examples) ** 0.5) / _BATCH)
    for done in tqdm(progress(steps), total=steps, unit='step', leave=False, disable=None):
        planes = torch.from_numpy(np.stack([next(crops) for _ in range(_BATCH)])).to(settings.device)
        pictures, animal, scored = (planes.permute(0, 3, 1, 2) / 255).split([3, 1, 1], 1)
        pictures = torch.where(torch.rand_like(animal[..., :1, :1]) < _VARIED_SHARE, varied(pictures), pictures)
        descent.step(class_loss(_two_classes(student(pictures)), torch.cat([scored - animal, animal], 1)), done)
    return to_onnx(student, settings.notes)


def _two_classes(scores: Tensor) -> Tensor:
    """Masks do not tell water from ground."""
    return torch.stack([scores[:, :-1].logsumexp(1), scores[:, -1]], 1)


def _crops(examples: Sequence[Example], chance: Chance) -> Iterator[Image]:
    """Without end: the planes of the picture, the truth and what is scored."""
    while True:
        for index in chance.permutation(len(examples)):
            example = examples[index]
            size, zoom = np.array(example.truth.shape[::-1]), chance.scale(0.75, 1.3)
            centre = size / 2 + chance.uniform(-0.6, 0.6, 2) * abs(size - np.array(_CROP) / zoom)
            turn = cv2.getRotationMatrix2D((0, 0), chance.normal(0, 6), zoom)[:, :2] * (chance.sign(), 1)
            warp = np.column_stack([turn, np.array(_CROP) / 2 - turn @ centre])
            planes = example.image, example.truth, example.scored
            yield np.dstack([cv2.warpAffine(plane, warp, _CROP, borderMode=cv2.BORDER_REFLECT) for plane in planes])
