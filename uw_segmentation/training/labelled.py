"""Reads what a user has labelled: folders go in, and examples at a method's own scale come out."""

from collections.abc import Iterator
from pathlib import Path

import cv2

from ..core.types import Image
from ..evaluation.truth import with_truth
from ..imaging.drawing import as_bgr
from ..media.recording import Recording
from ..methods.kmeans.view import resized
from .boxes import examples_from_boxes
from .examples import FOREGROUND, SHADOW, Example
from .exports import is_export, read_export
from .fitter import Fitter


def read_examples(folder: Path, masks: Path | None, fitter: Fitter) -> list[Example]:
    """The labelled pictures, in the order of their names.

    Without `masks`, the folder holds images/ and masks/, or was written by `uw-seg export`.
    """
    if masks is not None:
        examples = list(_with_masks(folder, masks, fitter))
    elif (folder / 'images').is_dir() and (folder / 'masks').is_dir():
        examples = list(_with_masks(folder / 'images', folder / 'masks', fitter))
    elif is_export(folder):
        examples = list(examples_from_boxes(read_export(folder), fitter))
    elif not folder.is_dir():
        raise ValueError(f'{folder} is not a folder.')
    else:
        raise ValueError(
            f'{folder} needs a folder of masks after it. Without one, it must hold images/ and masks/, '
            'or come from uw-seg export with --format yolo or coco.'
        )
    if len(examples) < 2:
        raise ValueError(f'Fitting needs at least two labelled pictures, to hold one out, but {folder} has fewer.')
    if not any(example.truth.any() for example in examples):
        raise ValueError(f'The labels in {masks or folder} show no foreground. In a mask it must be white.')
    if not any((example.scored > example.truth).any() for example in examples):
        raise ValueError(f'The pictures in {folder} show no water or other background. In a mask it must be black.')
    return examples


def _with_masks(images: Path, masks: Path, fitter: Fitter) -> Iterator[Example]:
    for frame, labels in with_truth(Recording(images, threads=1), str(masks), fish_only=False):
        if labels is None:
            continue
        if frame.image is None:
            raise ValueError(f'{frame.file} cannot be read. {frame.problem}')
        truth: Image = cv2.inRange(labels, FOREGROUND, FOREGROUND)
        planes = as_bgr(frame.image), truth, truth | cv2.inRange(labels, 0, SHADOW)
        yield Example(*(resized(plane, fitter.size(*labels.shape)) for plane in planes))
