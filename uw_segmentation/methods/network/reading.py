"""A model's output. Its tensor goes in; the log-odds that each place is foreground come out."""

import enum
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.parameters import list_items
from .feeding import spelled

Floats = NDArray[np.float32]

# The log-odds of a place that a model is certain of. Enlarging blends them, and larger ones would shift the outline.
_SUREST = 12.0
_LEAST_PROBABILITY = np.float32(np.exp(-_SUREST))
# An output may be coarser than the picture by this factor, and finer by that one.
_COARSEST, _FINEST = 32, 8
# The two sides of an output may differ in scale by this factor, from rounding.
_MOST_DISTORTION = 1.35
_ROUNDING = 1e-3


class Kind(enum.IntEnum):
    """What an output holds. The values of each kind could also be those of the later ones."""

    INDICES = 0
    PROBABILITIES = 1
    LOGITS = 2


class Reader:
    def __init__(
        self,
        sample: NDArray[Any],
        picture_size: tuple[int, int],
        channels_last: bool,
        kind: str,
        classes: str,
        names: Sequence[str],
    ) -> None:
        """`sample` is the model's answer to a varied picture of that width and height, which it took in that layout."""
        if not isinstance(sample, np.ndarray) or sample.dtype.kind not in 'fiub':
            raise ValueError('gives no tensor of numbers.')
        self._channels_last = _has_channels_last(sample.shape, picture_size, channels_last)
        planes = self._planes(sample)
        self._is_guessed = kind == 'auto'
        self._kind = _kind_of(planes) if self._is_guessed else Kind[kind.upper()]
        if self._kind is Kind.INDICES and len(planes) > 1:
            raise ValueError(f'gives {len(planes)} planes, but indices come in one. Change output_kind.')
        self._classes = _class_numbers(classes, names)
        count = len(names) or 2**31 if self._kind is Kind.INDICES else max(len(planes), 2)
        if any(number >= count for number in self._classes):
            raise ValueError(f'has the classes 0 to {count - 1}, so classes cannot be {classes}.')
        if len(self._classes) == count:
            raise ValueError(f'has {count} classes, and classes names them all. One must be the background.')

    def log_odds(self, output: NDArray[Any]) -> Floats:
        """At the output's size."""
        planes, kind = self._planes(output), self._kind
        if self._is_guessed and kind is not Kind.LOGITS:  # the sample may have shown a model only at its surest
            kind = max(kind, _kind_of(planes))
        if kind is Kind.INDICES:
            chosen = np.isin(planes[0], self._classes) if self._classes else planes[0] != 0
            return np.where(chosen, np.float32(_SUREST), np.float32(-_SUREST))
        with np.errstate(invalid='ignore', over='ignore'):
            odds = self._odds_of_scores(np.ascontiguousarray(planes, np.float32), kind)
        return np.fmin(np.fmax(odds, np.float32(-_SUREST)), np.float32(_SUREST))  # NaN counts as background

    def _odds_of_scores(self, planes: Floats, kind: Kind) -> Floats:
        if len(planes) == 1:
            odds = planes[0] if kind is Kind.LOGITS else _odds(planes[0], 1 - planes[0])
            return -odds if self._classes == [0] else odds
        chosen = np.zeros(len(planes), bool)
        chosen[self._classes or slice(1, None)] = True
        if kind is Kind.PROBABILITIES:  # which need not sum to 1, if each class was judged alone
            probability = planes[chosen].sum(0)
            return _odds(probability, 1 - probability)
        weights = np.exp(planes - planes.max(0))
        return _odds(weights[chosen].sum(0), weights[~chosen].sum(0))

    def _planes(self, output: NDArray[Any]) -> NDArray[Any]:
        planes = output.reshape((1, *output.shape)[-3:])
        return planes.transpose(2, 0, 1) if self._channels_last else planes


def _odds(for_it: Floats, against: Floats) -> Floats:
    return np.log(np.maximum(for_it, _LEAST_PROBABILITY) / np.maximum(against, _LEAST_PROBABILITY))


def _kind_of(planes: NDArray[Any]) -> Kind:
    """The first kind that these values can be."""
    if planes.dtype.kind != 'f':
        return Kind.INDICES if len(planes) == 1 else Kind.PROBABILITIES if planes.max() <= 1 else Kind.LOGITS
    least, most = np.fmin.reduce(planes, None), np.fmax.reduce(planes, None)
    if least < -_ROUNDING:
        return Kind.LOGITS
    if len(planes) == 1 and not (abs(planes - np.rint(planes)) > 0).any():
        return Kind.INDICES
    return Kind.LOGITS if most > 1 + _ROUNDING else Kind.PROBABILITIES


def _has_channels_last(shape: tuple[int, ...], picture_size: tuple[int, int], as_input: bool) -> bool:
    """The sides of an output are the two lengths that are in proportion to the picture's."""
    if len(shape) in (2, 3) or (len(shape) == 4 and shape[0] == 1):
        first, second, third = (1, *shape)[-3:]
        misfits = {False: _misfit(second, third, picture_size), True: _misfit(first, second, picture_size)}
        if min(misfits.values()) <= _MOST_DISTORTION and first * second * third:
            return as_input if misfits[False] == misfits[True] else misfits[True] < misfits[False]
    raise ValueError(
        f'gives {spelled(shape)} for a picture {picture_size[0]} wide and {picture_size[1]} high, which is no map '
        'of it. A segmentation model gives 1×C×H×W, 1×H×W×C or 1×H×W. Classifiers and detectors such as YOLO do not.'
    )


def _misfit(rows: int, columns: int, picture_size: tuple[int, int]) -> float:
    """The factor by which the two sides differ in scale."""
    finer, coarser = sorted((picture_size[0] / max(columns, 1), picture_size[1] / max(rows, 1)))
    return coarser / finer if finer >= 1 / _FINEST and coarser <= _COARSEST * _MOST_DISTORTION else np.inf


def _class_numbers(classes: str, names: Sequence[str]) -> list[int]:
    numbers = set()
    for item in list_items(classes):
        if item not in names and not (item.isdecimal() and len(item) < 10):
            known = f'Its classes are {", ".join(names)}.' if names else 'It names none, so give their numbers, from 0.'
            raise ValueError(f'has no class {item!r}. {known}')
        numbers.add(names.index(item) if item in names else int(item))
    return sorted(numbers)
