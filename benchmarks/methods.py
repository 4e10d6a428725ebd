"""Every method through the API at each size, on footage and on the worst cases, beside MOG2."""

from collections.abc import Iterator

import cv2
import numpy as np

import uw_segmentation as uw
from uw_segmentation.core.kernels import limit_opencv_threads
from uw_segmentation.core.types import Image
from uw_segmentation.methods.registry import METHODS

from .harness import Options, Row, footage, race, sizes

_WARM_UP_FRAMES = 12
# A case has this many timed frames, or as many as hold this many pixels.
_MOST_FRAMES, _MOST_PIXELS = 200, 200_000_000


def run(options: Options) -> Iterator[Row]:
    for label, size in sizes(options):
        count = _WARM_UP_FRAMES + (2 if options.quick else min(_MOST_FRAMES, _MOST_PIXELS // (size[0] * size[1])))
        frames = list(footage(options, size, count))
        for method, parameters in [
            *(('gsm', {'spatial': spatial}) for spatial in ('n2cut', 'mrf', 'none')),
            *((method, {}) for method in METHODS if method != 'gsm'),
            ('gsm', {'threads': 0}),
            ('kmeans', {'threads': 0}),
        ]:
            yield _beside_mog2(label, frames, method, parameters)
        for case, worst in (('noise', _noise(size, count)), ('all foreground', _flooded(frames))):
            # Left to itself, the model would take a flood for a cut and learn it.
            for method, parameters in (('gsm', {'relearn': False}), ('gsm', {'preset': 'paper'}), ('kmeans', {})):
                yield _beside_mog2(f'{label} {case}', worst, method, parameters)


def _beside_mog2(label: str, frames: list[Image], method: str, parameters: dict[str, object]) -> Row:
    segmenter = uw.create(method, **{'threads': 1} | parameters)
    limit_opencv_threads(segmenter.settings.threads)
    peer = cv2.createBackgroundSubtractorMOG2(detectShadows=False)
    ours, theirs = race([segmenter.process, peer.apply], frames, _WARM_UP_FRAMES)
    return Row(' '.join([f'{label}, {method}', *(f'{k}={v}' for k, v in parameters.items())]), ours, 'MOG2', theirs)


def _noise(size: tuple[int, int], count: int) -> list[Image]:
    return list(np.random.default_rng(0).integers(256, size=(count, size[1], size[0], 3), dtype=np.uint8))


def _flooded(frames: list[Image]) -> list[Image]:
    """Once the scene is learned, something of another pattern and colour fills the view."""
    return frames[:_WARM_UP_FRAMES] + [
        cv2.add(cv2.flip(frame, -1), (0, 40, 140, 0)) for frame in frames[_WARM_UP_FRAMES:]
    ]
