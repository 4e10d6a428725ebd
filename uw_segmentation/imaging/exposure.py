"""Tells a blacked-out or dazzled camera from one that sees. A BGR image goes in; its level and validity come out."""

from ..core.kernels import kernel
from ..core.types import Image, Validity

# A pixel is black with every channel at or below the first level, and white with every channel at or above the second.
_BLACK, _WHITE = 24, 245
_SAMPLES_ACROSS = 80
# The rows are read in this many interleaved passes. For a camera that sees, the first is enough.
_PASSES = 4
# Up to this share of the pixels may differ from black or white: hot pixels and sparks of noise are not a view.
_STRAY_SHARE = 0.001


def exposure(image: Image, ignored: Image) -> tuple[float, Validity]:
    """The mean of the green channel outside `ignored`, and whether the camera can see."""
    level, black, white = _sample_exposure(image, ignored)
    return level, Validity.BLACKED_OUT if black else Validity.DAZZLED if white else Validity.VALID


@kernel
def _sample_exposure(image: Image, ignored: Image) -> tuple[float, bool, bool]:
    """The mean level, whether next to everything is black, and whether next to everything is white."""
    height, width, _ = image.shape
    step = max(1, max(height, width) // _SAMPLES_ACROSS)
    most_strays = _STRAY_SHARE * height * width / step**2
    not_black = not_white = total = samples = 0
    for number in range(_PASSES):
        for y in range((number + _PASSES // 2) % _PASSES * step, height, _PASSES * step):
            for x in range(0, width, step):
                if not ignored[y, x]:
                    blue, green, red = image[y, x, 0], image[y, x, 1], image[y, x, 2]
                    not_black += max(blue, green, red) > _BLACK
                    not_white += min(blue, green, red) < _WHITE
                    total, samples = total + green, samples + 1
        if min(not_black, not_white) > most_strays:
            break
    return total / max(samples, 1), not_black <= most_strays, not_white <= most_strays
