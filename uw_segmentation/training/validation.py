"""Tells whether fitting helps: examples and a fitter go in, and scores on pictures that it has not seen come out."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np

from ..evaluation.scores import Confusion
from .examples import Example
from .fitter import Fitter
from .settings import FitSettings

# A score on fewer held-out pictures is mostly luck, so then every picture is held out in turn.
_LEAST_HELD_OUT = 20
FEWEST_TO_WIN = 6
"""With fewer pictures, even a gain on every one of them is too often chance."""
# A winner gains this much mIoU, and is ahead in this share of the sets that are drawn at random from its pictures.
_LEAST_GAIN, _LEAST_SHARE_AHEAD, _DRAWS = 0.002, 0.95, 400
# In new water, a few pictures often bring most of a large gain. One lucky picture alone is in only 64% of the sets.
_LARGE_GAIN, _LEAST_SHARE_AHEAD_IF_LARGE = 0.04, 0.8


@dataclass(frozen=True)
class Trial:
    """One fit, and the pictures on which it is scored."""

    learned: list[Example]
    held_out: list[Example]


def plan_trials(examples: Sequence[Example], settings: FitSettings) -> list[Trial]:
    """One trial for a large set, and one for each fold of a small one.

    A fold is a stretch of neighbouring names. Those are often frames of one video, which would flatter each other.
    """
    count = len(examples)
    if (held_out_count := round(settings.held_out * count)) >= _LEAST_HELD_OUT:
        parts = [np.random.default_rng(settings.seed).permutation(count)[:held_out_count]]
    else:
        parts = np.array_split(np.arange(count), min(settings.folds, count))
    return [
        Trial([examples[index] for index in np.setdiff1d(range(count), part)], [examples[index] for index in part])
        for part in parts
    ]


def confusions(fitter: Fitter, weights: Path, examples: Sequence[Example]) -> list[Confusion]:
    """How the method does on each picture with those weights. Every picture weighs the same."""
    segmenter, counts = fitter.segmenter(weights), []
    for example in examples:
        segmenter.reset()
        mask = segmenter.process(example.image).mask
        counts.append(Confusion.of(mask, example.labels()).normalised(mask.size))
    return counts


def miou(counts: Sequence[Confusion]) -> float:
    """A set that shows one class alone has no mIoU if all of it is right, and then scores one."""
    return sum(counts, Confusion()).scores().get('miou', 1.0)


def wins(fitted: Sequence[Confusion], baseline: Sequence[Confusion]) -> bool:
    """Whether the fitted weights are ahead by more than the choice of pictures explains. Both list the same ones."""
    gain = miou(fitted) - miou(baseline)
    if len(fitted) < FEWEST_TO_WIN or gain < _LEAST_GAIN:
        return False
    draws = np.random.default_rng(0).integers(len(fitted), size=(_DRAWS, len(fitted)))
    ours, theirs = (np.array([astuple(one) for one in counts]) for counts in (fitted, baseline))
    ahead = sum(miou([Confusion(*ours[draw].sum(0))]) > miou([Confusion(*theirs[draw].sum(0))]) for draw in draws)
    return bool(ahead >= _DRAWS * (_LEAST_SHARE_AHEAD_IF_LARGE if gain >= _LARGE_GAIN else _LEAST_SHARE_AHEAD))
