"""The part of the frame that never counts: an image file goes in, and masks of 0 and 255 come out at any size."""

import warnings
from pathlib import Path

import cv2
import numpy as np

from ..core.kernels import read_only
from ..core.types import Image

# The limit is on the area of such a square, so that a mask painted over a 61-megapixel photograph fits.
MAX_SIDE = 8192
# A folder of photographs may have any number of sizes.
_MAX_CACHED_SIZES = 5


class IgnoreMask:
    """An `ignore_mask` file, stretched to whatever size the frames have. An empty path ignores nothing."""

    def __init__(self, path: str) -> None:
        self.given = bool(path)
        self._drawn = _read(Path(path).expanduser()) if path else np.zeros((1, 1), np.uint8)
        self._sized: dict[tuple[int, int], Image] = {}

    def at(self, height: int, width: int) -> Image:
        """255 for each pixel of that size which touches the ignored part."""
        if (height, width) not in self._sized:
            if len(self._sized) >= _MAX_CACHED_SIZES:
                self._sized.clear()
            cover = cv2.resize(self._drawn, (width, height), interpolation=cv2.INTER_AREA)
            self._sized[height, width] = read_only(cv2.threshold(cover, 0, 255, cv2.THRESH_BINARY)[1])
        return self._sized[height, width]


def _read(path: Path) -> Image:
    try:
        _check_header(path)
        content = np.fromfile(path, np.uint8)
    except OSError as error:
        reason = error.strerror or error
        raise ValueError(f'ignore_mask accepts an image file, but {path} cannot be read: {reason}.') from error
    image = cv2.imdecode(content, cv2.IMREAD_UNCHANGED)
    if image is None:
        raise ValueError(f'ignore_mask accepts an image file, but {path} is damaged.')
    channels = np.atleast_3d(image)
    # A layer saved from a paint program is transparent wherever nothing was painted.
    transparent = channels.shape[2] == 4 and channels[..., 3].min() < channels[..., 3].max()
    paint = channels[..., 3] if transparent else channels[..., :3].max(axis=2)
    return np.where(paint > paint.max() / 2, np.uint8(255), np.uint8(0))


def _check_header(path: Path) -> None:
    """Refuse an oversized image before any pixel is decoded: a file of a few kilobytes can fill gigabytes."""
    import PIL.Image  # only a node that has a mask pays for loading it

    too_large = ValueError(
        f'ignore_mask accepts at most {MAX_SIDE}×{MAX_SIDE} pixels, but {path} has more. '
        'Save it smaller: it is stretched to fit the frames.'
    )
    try:
        with warnings.catch_warnings():
            warnings.simplefilter('ignore', PIL.Image.DecompressionBombWarning)
            with PIL.Image.open(path) as header:
                if header.width * header.height > MAX_SIDE**2:
                    raise too_large
    except PIL.Image.DecompressionBombError:
        raise too_large from None
    except PIL.UnidentifiedImageError:
        raise ValueError(f'ignore_mask accepts an image file, but {path} is not one.') from None
