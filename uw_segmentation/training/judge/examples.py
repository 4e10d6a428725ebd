"""The labelled pictures that a judge is fitted to and scored on: two folders go in, and examples come out."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from ...core.types import Image
from ...evaluation.scores import Confusion
from ...evaluation.truth import with_truth
from ...imaging.drawing import as_bgr
from ...media.recording import Recording
from ...methods.kmeans.view import resized, view_size
from ...pipeline import create
from .settings import FitSettings

# The values of a truth mask. Those from black up to that of a shadow are background.
_SHADOW, _NOT_SCORED, _FOREGROUND = 50, 170, 255
# Shrinking blends a mask's black and white. From this value up, a pixel was mostly white.
_MOSTLY = 128


@dataclass(frozen=True)
class Example:
    """A labelled picture at the judge's scale."""

    image: Image
    truth: Image
    """255 for foreground."""
    scored: Image
    """255 where the truth counts."""


def read_examples(images: Path, masks: Path) -> list[Example]:
    """Each picture that has a mask, at the judge's scale."""
    examples = []
    for frame, labels in with_truth(Recording(images, threads=1), str(masks), needs_video=False):
        if labels is None:
            continue
        if frame.image is None:
            raise ValueError(f'{frame.file} cannot be read. {frame.problem}')
        size = view_size(*labels.shape)
        truth = cv2.inRange(labels, _FOREGROUND, _FOREGROUND)
        scored = truth | cv2.inRange(labels, 0, _SHADOW)
        examples.append(Example(*(resized(plane, size) for plane in (as_bgr(frame.image), truth, scored))))
    if len(examples) < 2:
        raise ValueError(f'Fitting needs at least two pictures with masks, to hold one out, but {images} has one.')
    if not any(example.truth.any() for example in examples):
        raise ValueError(f'The masks in {masks} show no foreground: it must be white.')
    if not any((example.scored > example.truth).any() for example in examples):
        raise ValueError(f'The masks in {masks} show no water: it must be black.')
    return examples


def split(examples: Sequence[Example], settings: FitSettings) -> tuple[list[Example], list[Example]]:
    """Those to fit on, and those to hold out."""
    shuffled = [examples[index] for index in np.random.default_rng(settings.seed).permutation(len(examples))]
    held_out_count = min(max(round(settings.held_out * len(examples)), 1), len(examples) - 1)
    return shuffled[held_out_count:], shuffled[:held_out_count]


def score(judge_name: str, examples: Sequence[Example]) -> dict[str, float]:
    """The scores of the `kmeans` method with that judge, every picture weighing the same."""
    segmenter, total = create('kmeans', judge=judge_name, color='none', threads=1), Confusion()
    for example in examples:
        segmenter.reset()
        labels = np.select([example.scored < _MOSTLY, example.truth >= _MOSTLY], [_NOT_SCORED, _FOREGROUND])
        total += Confusion.of(segmenter.process(example.image).mask, labels.astype(np.uint8)).normalised(labels.size)
    return total.scores()
