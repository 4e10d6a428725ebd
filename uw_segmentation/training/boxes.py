"""Turns boxes around animals into masks: pictures with boxes go in, and examples come out.

GrabCut finds each animal's outline. The rest of its box is in doubt, and is not scored.
"""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

from ..core.types import Image
from ..imaging.drawing import as_bgr
from ..media.recording import Recording
from ..methods.kmeans.view import resized
from ..pipeline import Segmenter
from .examples import FOREGROUND, Example
from .exports import Box, Boxed
from .fitter import Fitter

# GrabCut learns the background from this many pixels around a box.
_SURROUNDINGS, _GRABCUT_ROUNDS = 8, 2
# The width and height, as shares of the box's, of an oval in its middle. It stands in for an outline that is smaller.
_CORE = 0.45
# The probability beyond which the starting weights' own verdict serves as a label.
_SURE = 0.9


def examples_from_boxes(boxed: Iterable[Boxed], fitter: Fitter) -> Iterator[Example]:
    segmenter = fitter.segmenter(fitter.baseline)
    for path, boxes in boxed:
        image = _read(path)
        image = resized(image, fitter.size(*image.shape[:2]))
        nothing = np.zeros(image.shape[:2], np.uint8)
        truth, water = _sure_parts(segmenter, image) if fitter.FINDS_GROUND else (nothing, ~nothing)
        for box in boxes:
            place = _place(box, *truth.shape)
            truth[place] |= _outline(image, place)
            water[place] = 0
        yield Example(image, truth, truth | water)


def _read(path: Path) -> Image:
    [frame] = Recording(path, threads=1).frames()
    if frame.image is None:
        raise ValueError(f'{path} cannot be read. {frame.problem}')
    return as_bgr(frame.image)


def _sure_parts(segmenter: Segmenter, image: Image) -> tuple[Image, Image]:
    """Foreground and water. Boxes say nothing of the ground, so there the method is taught to keep its own opinion."""
    segmenter.reset()
    segmenter.process(image)
    confidence = cv2.resize(segmenter.confidence(), image.shape[1::-1])
    return cv2.inRange(confidence, _SURE, 1), cv2.inRange(confidence, 0, 1 - _SURE)


def _place(box: Box, height: int, width: int) -> tuple[slice, slice]:
    """The box's rows and columns, which are at least one of each."""
    top, left = int(box.top * height), int(box.left * width)
    bottom, right = max(math.ceil(box.bottom * height), top + 1), max(math.ceil(box.right * width), left + 1)
    return slice(top, bottom), slice(left, right)


def _outline(image: Image, place: tuple[slice, slice]) -> Image:
    """The animal's mask, the size of its box."""
    height, width, _ = image[place].shape
    core = np.zeros((height, width), np.uint8)
    cv2.ellipse(core, (((width - 1) / 2, (height - 1) / 2), (_CORE * width, _CORE * height), 0), FOREGROUND, cv2.FILLED)
    guesses = np.full(image.shape[:2], cv2.GC_BGD, np.uint8)
    guesses[place] = cv2.GC_PR_FGD
    around = tuple(slice(max(side.start - _SURROUNDINGS, 0), side.stop + _SURROUNDINGS) for side in place)
    if guesses[around].size - core.size < _SURROUNDINGS or core.size < _SURROUNDINGS:  # too few to learn colours from
        return core
    cv2.setRNGSeed(0)
    guesses[around], *_ = cv2.grabCut(
        image[around], guesses[around].copy(), None, None, None, _GRABCUT_ROUNDS, cv2.GC_INIT_WITH_MASK
    )
    found: Image = cv2.inRange(guesses[place], cv2.GC_PR_FGD, cv2.GC_PR_FGD)
    return found if cv2.countNonZero(found) >= cv2.countNonZero(core) else core
