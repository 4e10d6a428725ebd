"""The large network that the student learns from, DINOv2-small (Oquab et al., 2023).

Photographs go in; the features by which it describes each patch come out. It looks at each photograph only once, since
a look costs as much as training the student on about ten scenes.
"""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ...core.types import Image

FEATURE_COUNT = 96
"""The principal components that are kept of its features."""
_PATCH, _ROWS, _COLUMNS = 14, 12, 16
SIZE = _ROWS * _PATCH, _COLUMNS * _PATCH
_IMAGENET_MEAN, _IMAGENET_SPREAD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
_BATCH = 4


@torch.no_grad()
def features_of(photographs: Sequence[Image], teacher: Any, device: torch.device) -> Tensor:
    """N×`FEATURE_COUNT`×rows×columns, of unit length. `teacher` is a vision transformer of timm's, built for `SIZE`."""
    teacher, tokens = teacher.to(device).eval(), []
    for first in range(0, len(photographs), _BATCH):
        pictures = np.stack([_normalised(each) for each in photographs[first : first + _BATCH]])
        found = teacher.forward_features(torch.from_numpy(pictures).to(device).permute(0, 3, 1, 2))
        tokens.append(found[:, -_ROWS * _COLUMNS :].flatten(0, 1))
    rows = torch.cat(tokens)
    rows -= rows.mean(0)  # what all places share teaches nothing
    components = torch.linalg.eigh(rows.T @ rows).eigenvectors[:, -FEATURE_COUNT:]
    return functional.normalize(rows @ components).unflatten(0, (-1, _ROWS, _COLUMNS)).permute(0, 3, 1, 2).contiguous()


def _normalised(photograph: Image) -> np.ndarray:
    rgb = cv2.resize(photograph[..., [2, 1, 0]], SIZE[::-1], interpolation=cv2.INTER_AREA)
    return ((rgb / 255 - _IMAGENET_MEAN) / _IMAGENET_SPREAD).astype(np.float32)
