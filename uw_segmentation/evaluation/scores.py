"""Scores of masks. A mask and its truth go in; counts that can be added up, and scores from them, come out.

Foreground is the positive class, and an undefined score is left out.
"""

import math
from dataclasses import astuple, dataclass

import cv2
import numpy as np

from ..core.types import Image

# CDnet's labels: 0 and 50 (shadow) are background, 255 is foreground, 85 and 170 are not scored.
_LAST_BACKGROUND, _FOREGROUND = 50, 255
# DAVIS's tolerance for a boundary, as a share of the diagonal.
_BOUNDARY_TOLERANCE = 0.008

SCORE_NAMES = ('precision', 'recall', 'f1', 'iou', 'miou', 'mcc', 'wrong_pixels', 'validity')


def checked_labels(mask: Image, truth: Image) -> Image:
    """The truth in CDnet's labels. A pair that cannot be scored raises `ValueError`."""
    if mask.shape != truth.shape or mask.ndim != 2:
        raise ValueError(f'A mask of shape {mask.shape} cannot be scored against truth of shape {truth.shape}.')
    for picture in (mask, truth):
        if picture.dtype.kind not in 'biu':
            raise ValueError(f'Masks and truth must be booleans or integers, not {picture.dtype}: apply a threshold.')
    if _LAST_BACKGROUND <= int(truth.max(initial=0)) <= _FOREGROUND:
        return truth
    labels: Image = (truth > 0) * np.uint8(_FOREGROUND)
    return labels


@dataclass(frozen=True)
class Confusion:
    """Pixel counts. Add them up to score a sequence; add `normalised()` ones to weigh images equally."""

    true_positive: float = 0
    false_positive: float = 0
    false_negative: float = 0
    true_negative: float = 0

    @classmethod
    def of(cls, mask: Image, truth: Image) -> 'Confusion':
        """The mask is foreground where it is not 0. The truth is in CDnet's labels, booleans or object numbers."""
        truth = checked_labels(mask, truth)
        found, foreground, background = mask > 0, truth == _FOREGROUND, truth <= _LAST_BACKGROUND
        hits, alarms, positives, negatives = (
            int(np.count_nonzero(pixels)) for pixels in (found & foreground, found & background, foreground, background)
        )
        return cls(hits, alarms, positives - hits, negatives - alarms)

    def __add__(self, other: 'Confusion') -> 'Confusion':
        return Confusion(*(ours + theirs for ours, theirs in zip(astuple(self), astuple(other), strict=True)))

    def normalised(self, pixels: int) -> 'Confusion':
        """The counts as shares of an image of that many pixels."""
        return Confusion(*(count / pixels for count in astuple(self)))

    def scores(self) -> dict[str, float]:
        """Those of `SCORE_NAMES` that are defined. `miou` is the mean of both classes' IoU."""
        tp, fp, fn, tn = astuple(self)
        wrong = fp + fn
        ratios = {
            'precision': (tp, tp + fp),
            'recall': (tp, tp + fn),
            'f1': (2 * tp, 2 * tp + wrong),
            'iou': (tp, tp + wrong),
            'miou': (tp * (tn + wrong) + tn * (tp + wrong), 2 * (tp + wrong) * (tn + wrong)),
            'mcc': (tp * tn - fp * fn, math.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))),
            'validity': (100 * (tp + fn) - 200 * wrong, tp + fn),  # Chen's: 100% less twice the relative error
        }
        scores = {name: numerator / divisor for name, (numerator, divisor) in ratios.items() if divisor}
        if tp + tn + wrong:
            scores['wrong_pixels'] = wrong
        return {name: scores[name] for name in SCORE_NAMES if name in scores}


def time_per_pixel_ms(processing_ms: float, pixels: int) -> float:
    """Chen's timeliness measure."""
    return processing_ms / pixels


@dataclass(frozen=True)
class BoundaryMatch:
    """How many outline pixels of the mask lie near the truth's outline, and the reverse. Add them up too."""

    found_near: int = 0
    found: int = 0
    true_near: int = 0
    true: int = 0

    @classmethod
    def of(cls, mask: Image, truth: Image, tolerance_px: int | None = None) -> 'BoundaryMatch':
        truth = checked_labels(mask, truth)
        radius = tolerance_px or math.ceil(_BOUNDARY_TOLERANCE * math.hypot(*mask.shape))
        disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1, 2 * radius + 1))
        true_region = truth == _FOREGROUND
        # Unscored pixels count for neither side.
        found, true = _outline((mask > 0) & (true_region | (truth <= _LAST_BACKGROUND))), _outline(true_region)
        counted = (found & cv2.dilate(true, disc), found, true & cv2.dilate(found, disc), true)
        return cls(*(int(np.count_nonzero(pixels)) for pixels in counted))

    def __add__(self, other: 'BoundaryMatch') -> 'BoundaryMatch':
        return BoundaryMatch(*(ours + theirs for ours, theirs in zip(astuple(self), astuple(other), strict=True)))

    def scores(self) -> dict[str, float]:
        if not self.found + self.true:
            return {}
        precision, recall = self.found_near / max(self.found, 1), self.true_near / max(self.true, 1)
        return {'boundary_f': 2 * precision * recall / (precision + recall) if precision + recall else 0.0}


def _outline(region: 'np.typing.NDArray[np.bool_]') -> Image:
    pixels = region.astype(np.uint8)
    outline: Image = pixels - cv2.erode(pixels, np.ones((3, 3), np.uint8))
    return outline
