"""The part of the frame that never counts."""

from pathlib import Path

import cv2
import numpy as np

from ..core.kernels import read_only
from ..core.types import Image


class IgnoreMask:
    """An `ignore_mask` file, stretched to whatever size the frames have. An empty path ignores nothing."""

    def __init__(self, path: str) -> None:
        self.given = bool(path)
        self._drawn = _read(Path(path).expanduser()) if path else np.zeros((1, 1), np.uint8)
        self._sized: dict[tuple[int, int], Image] = {}

    def at(self, height: int, width: int) -> Image:
        """255 for each pixel of that size which touches the ignored part."""
        if (height, width) not in self._sized:
            if len(self._sized) > 4:  # a folder of photographs may have any number of sizes
                self._sized.clear()
            cover = cv2.resize(self._drawn, (width, height), interpolation=cv2.INTER_AREA)
            self._sized[height, width] = read_only(cv2.threshold(cover, 0, 255, cv2.THRESH_BINARY)[1])
        return self._sized[height, width]


def _read(path: Path) -> Image:
    try:
        content = np.fromfile(path, np.uint8)
    except OSError as error:
        raise ValueError(f'ignore_mask accepts an image file, but {path} cannot be read: {error.strerror}.') from error
    image = cv2.imdecode(content, cv2.IMREAD_UNCHANGED) if content.size else None
    if image is None:
        raise ValueError(f'ignore_mask accepts an image file, but {path} is not one.')
    channels = np.atleast_3d(image)
    # A layer saved from a paint program is transparent wherever nothing was painted.
    transparent = channels.shape[2] == 4 and channels[..., 3].min() < channels[..., 3].max()
    paint = channels[..., 3] if transparent else channels[..., :3].max(axis=2)
    return np.where(paint > paint.max() / 2, 255, 0).astype(np.uint8)
