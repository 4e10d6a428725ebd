"""Fits the K-means judge to labelled photographs, and scores it on some that it has not seen."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from tqdm import trange

from ...evaluation.scores import Confusion
from ...evaluation.truth import with_truth
from ...imaging.drawing import as_bgr
from ...media.recording import Recording
from ...methods.kmeans.cues import View, resized, view_size
from ...methods.kmeans.fitted_judge import judge
from ...methods.kmeans.judge_file import load_judge
from ...methods.kmeans.network import Weights
from ...methods.kmeans.quantizer import histogram, quantize
from ...pipeline import create
from .gradients import Learner, random_weights
from .settings import FitSettings
from .variations import Example, Variations

_BATCH, _WARM_UP_STEPS = 16, 25
_RATE, _RATE_FROM_A_JUDGE = 0.01, 0.004
# The judge is to suit every likely `histogram_radius`.
_HISTOGRAM_RADII = range(3, 11)


def read_examples(images: Path, masks: Path) -> list[Example]:
    """Each picture that has a mask, at the judge's scale."""
    examples = []
    for frame, labels in with_truth(Recording(images), str(masks), needs_video=False):
        if labels is None:
            continue
        if frame.image is None:
            raise ValueError(f'{frame.file} cannot be read. {frame.problem}')
        size = view_size(*labels.shape)
        truth = cv2.inRange(labels, 255, 255)
        scored = truth | cv2.inRange(labels, 0, 50)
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
    held = min(max(round(settings.held_out * len(examples)), 1), len(examples) - 1)
    return shuffled[held:], shuffled[:held]


def fit(examples: Sequence[Example], settings: FitSettings) -> Weights:
    random = np.random.default_rng(settings.seed)
    learner = Learner(load_judge(settings.start) if settings.start else random_weights(random), random)
    variations = Variations(examples, random)
    order = np.concatenate([random.permutation(len(examples)) for _ in range(settings.epochs)])
    steps = -(-len(order) // _BATCH)
    rate = _RATE_FROM_A_JUDGE if settings.start else _RATE
    for step in trange(steps, desc='fitting', unit='step', delay=1, leave=False, disable=None):
        for index in order[step * _BATCH : (step + 1) * _BATCH]:
            example = variations.of(examples[index])
            view = View.of(example.image)
            verdict = judge(learner, view, quantize(histogram(view.grey), random.choice(_HISTOGRAM_RADII)))
            learner.learn(
                verdict, *(np.divide(plane, 255, dtype=np.float32) for plane in (example.truth, example.scored))
            )
        learner.step(rate * min((step + 1) / _WARM_UP_STEPS, 1 - step / steps))
    return learner.weights


def score(judge_name: str, examples: Sequence[Example]) -> dict[str, float]:
    """The scores of the `kmeans` method with that judge, every picture weighing the same."""
    segmenter, total = create('kmeans', judge=judge_name, color='none'), Confusion()
    for example in examples:
        segmenter.reset()
        labels = np.select([example.scored < 128, example.truth >= 128], [170, 255]).astype(np.uint8)
        total += Confusion.of(segmenter.process(example.image).mask, labels).normalised(labels.size)
    return total.scores()
