"""From evidence to labels, by the chosen spatial model."""

import numpy as np
from numpy.typing import NDArray

from ....core.types import Image
from .mrf import solve_mrf
from .n2cut import refine_n2cut
from .settings import SpatialSettings


def label(evidence: NDArray[np.int8], image: Image, settings: SpatialSettings) -> Image:
    """A 0/255 mask from evidence that is positive for foreground, and the read-only BGR image that it is about."""
    if settings.spatial == 'mrf':
        return solve_mrf(evidence, settings.mrf_window, settings.mrf_penalty, settings.mrf_iterations)
    mask = (evidence > 0).view(np.uint8)
    np.negative(mask, out=mask)
    if settings.spatial == 'n2cut':
        refine_n2cut(mask, image, settings.n2cut_sweeps)
    return mask
