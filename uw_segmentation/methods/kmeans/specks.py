"""Clears a mask of specks: the mask and its margins over the threshold go in, and the mask is changed.

A region is judged by its *evidence*, the sum of its pixels' margins, and not by its area. So a small fish or a thin
rope of which the judge is sure stays, while a larger patch that barely passed the threshold goes.
"""

import numpy as np
from numpy.typing import NDArray

from ...core.kernels import kernel
from ...core.types import Image
from ...imaging.regions import measure
from .tile_cues import Floats


def remove_specks(mask: Image, margin: Floats, least_evidence: float) -> None:
    """Clear each region that has less evidence, in log-odds times pixels."""
    regions = measure(mask, 1)
    _clear_weak(*regions.runs, margin, np.full(len(regions.objects), least_evidence, float), mask)


@kernel
def _clear_weak(
    columns: NDArray[np.int32],
    row_starts: NDArray[np.int32],
    region_of_run: NDArray[np.int32],
    margin: Floats,
    lacking: NDArray[np.float64],
    mask: Image,
) -> None:
    """`lacking` starts as the evidence that each region needs. Summing stops for a region once it has that."""
    for y in range(len(mask)):
        for run in range(row_starts[y], row_starts[y + 1]):
            if lacking[region_of_run[run]] > 0:
                for x in range(columns[run, 0], columns[run, 1]):
                    lacking[region_of_run[run]] -= max(margin[y, x], 0.0)
    for y in range(len(mask)):
        for run in range(row_starts[y], row_starts[y + 1]):
            if lacking[region_of_run[run]] > 0:
                for x in range(columns[run, 0], columns[run, 1]):
                    mask[y, x] = 0
