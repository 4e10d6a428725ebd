"""A pixel that a bold object only grazes still passes the threshold, which would fatten every mask."""

import numpy as np

from ...core.kernels import kernel
from ...core.types import Image
from .features import Planes
from .gaussians import CHROMA_WEIGHT, MEAN

# Of the squared contrast: a pixel a little less than half covered.
_GRAZED = 0.2


@kernel
def trim_outline(mask: Image, features: Planes, model: Planes) -> Image:
    """The mask without outline pixels whose contrast is far below their strongest neighbour's."""
    size, width = mask.size, mask.shape[1]
    # Rows of padding stand for the neighbours beyond the top and the bottom.
    contrast, labels = np.zeros(size + 2 * width + 2, np.float32), np.full(size + 2 * width + 2, 255, np.uint8)
    own_contrast, own_labels, given = contrast[width + 1 :], labels[width + 1 :], mask.reshape(-1)
    for i in range(size):
        own_labels[i] = given[i]
    for channel in range(3):
        values, means = features[channel].reshape(-1), model[MEAN + channel].reshape(-1)
        weight = np.float32(CHROMA_WEIGHT if channel else 1)
        for i in range(size):
            own_contrast[i] += weight * (np.float32(values[i]) - np.float32(means[i])) ** 2
    strongest, interior = np.empty(size + 2, np.float32), np.empty(size + 2, np.uint8)
    middle, lower, middle_labels, lower_labels = (
        contrast[width:],
        contrast[2 * width :],
        labels[width:],
        labels[2 * width :],
    )
    for i in range(size + 2):
        strongest[i] = max(contrast[i], middle[i], lower[i])
        interior[i] = labels[i] & middle_labels[i] & lower_labels[i]
    trimmed = np.empty(size, np.uint8)
    for i in range(size):
        bold = own_contrast[i] >= np.float32(_GRAZED) * max(strongest[i], strongest[i + 1], strongest[i + 2])
        trimmed[i] = given[i] if bold else interior[i] & interior[i + 1] & interior[i + 2]
    return trimmed.reshape(mask.shape)
