"""Clears a mask of specks and pinholes: the mask and its margins over the threshold go in, and the mask is changed.

A region is judged by its *evidence*, the sum of its pixels' margins, and not by its area. So a small fish or a thin
rope of which the judge is sure stays, while a larger patch that barely passed the threshold goes.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from ...core.kernels import kernel
from ...core.types import Image
from ...imaging.regions import measure
from .tile_cues import Floats


def remove_specks(mask: Image, margin: Floats, least_evidence: float) -> None:
    """Give each region of either class that has less evidence, in log-odds times pixels, to the class around it."""
    for label in (255, 0):
        regions = measure(mask if label else cv2.bitwise_not(mask), 1)
        if regions.foreground_fraction < 1:
            _flip_weak(*regions.runs, margin, np.full(len(regions.objects), least_evidence, float), label, mask)


@kernel
def _flip_weak(
    columns: NDArray[np.int32],
    row_starts: NDArray[np.int32],
    region_of_run: NDArray[np.int32],
    margin: Floats,
    lacking: NDArray[np.float64],
    label: int,
    mask: Image,
) -> None:
    """`lacking` starts as the evidence that each region needs. Summing stops for a region once it has that."""
    sign = 1 if label else -1
    for y in range(len(mask)):
        for run in range(row_starts[y], row_starts[y + 1]):
            if lacking[region_of_run[run]] > 0:
                for x in range(columns[run, 0], columns[run, 1]):
                    lacking[region_of_run[run]] -= max(sign * margin[y, x], 0.0)
    for y in range(len(mask)):
        for run in range(row_starts[y], row_starts[y + 1]):
            if lacking[region_of_run[run]] > 0:
                for x in range(columns[run, 0], columns[run, 1]):
                    mask[y, x] = 255 - label
