"""From evidence to labels, by the chosen spatial model."""

import cv2
import numpy as np
from numpy.typing import NDArray

from ....core.types import Confidence, Image, confidence_from_odds
from .mrf import solve_mrf
from .n2cut import refine_n2cut
from .settings import SpatialSettings

Evidence = NDArray[np.int8]
"""Positive for foreground."""
EVIDENCE_PER_LOG_ODDS, SUREST = 16, 127
# The network has seen the edges too, so N²Cut may move only the pixels that it has left in doubt.
_DOUBTFUL = 8
# The pixels from which N²Cut takes its means over the whole picture. A smaller picture is exact.
_MANY_SAMPLES, _FEW_SAMPLES = 30_000, 2_000
_PROBABILITY_OF_BYTE = confidence_from_odds(np.arange(256).astype(np.int8) / EVIDENCE_PER_LOG_ODDS)


def label(evidence: Evidence, image: Image, settings: SpatialSettings, keep_sure: bool = False) -> Image:
    """A 0/255 mask from the evidence, and the read-only BGR image that it is about."""
    if settings.spatial == 'mrf':
        return solve_mrf(evidence, settings.mrf_window, settings.mrf_penalty, settings.mrf_iterations)
    mask = (evidence > 0).view(np.uint8)
    np.negative(mask, out=mask)
    if settings.spatial == 'n2cut':
        samples, firm_beyond = (_FEW_SAMPLES, _DOUBTFUL) if keep_sure else (_MANY_SAMPLES, SUREST)
        refine_n2cut(mask, image, settings.n2cut_sweeps, evidence, firm_beyond, samples)
    return mask


def probability_of(evidence: Evidence) -> Confidence:
    return cv2.LUT(evidence.view(np.uint8), _PROBABILITY_OF_BYTE)
