"""Tells a blacked-out or dazzled camera from one that sees clear water."""

from ..core.kernels import kernel
from ..core.types import Image

_BLACK, _WHITE = 24, 245
_SAMPLES_ACROSS = 80
# Hot pixels and sparks of noise are not a view.
_SEEING_SHARE = 0.001


@kernel
def exposure(image: Image, ignored: Image) -> tuple[float, bool]:
    """A BGR image's mean level, and whether next to nothing in it is brighter than black, or darker than white."""
    height, width, _ = image.shape
    step = max(1, max(height, width) // _SAMPLES_ACROSS)
    enough = _SEEING_SHARE * height * width / step**2
    lit = shaded = total = samples = 0
    for y in range(0, height, step):
        for x in range(0, width, step):
            if not ignored[y, x]:
                lit += max(image[y, x, 0], image[y, x, 1], image[y, x, 2]) > _BLACK
                shaded += min(image[y, x, 0], image[y, x, 1], image[y, x, 2]) < _WHITE
                total, samples = total + image[y, x, 1], samples + 1
    return total / max(samples, 1), min(lit, shaded) <= enough
