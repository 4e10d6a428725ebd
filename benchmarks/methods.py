"""Every method through the API at each size, on footage and on the worst cases, beside bare MOG2."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

import uw_segmentation as uw
from uw_segmentation.core.kernels import limit_opencv_threads
from uw_segmentation.core.types import Image
from uw_segmentation.methods.registry import METHODS

from .harness import MAIN_METHODS, Options, Row, footage, looped, race, sizes

Case = tuple[str, dict[str, object]]
"""A method and its parameters."""

_MAIN: list[Case] = [(method, {}) for method in MAIN_METHODS]
_WARM_UP_FRAMES = 12
# A case has this many timed frames, or as many as hold this many pixels. A slow one has this share of them.
_MOST_FRAMES, _MOST_PIXELS, _SLOW_SHARE = 120, 130_000_000, 0.25
_NOISE_FRAMES = 8
_DOTS_ACROSS = 48


def run(options: Options) -> Iterator[Row]:
    variants: list[Case] = [('gsm', {'spatial': spatial}) for spatial in ('n2cut', 'mrf', 'none')]
    baselines: list[Case] = [(method, {}) for method in METHODS if method not in MAIN_METHODS]
    # Left to itself, `gsm` would take a flood for a cut and learn it. `otsu` stands for any method that
    # passes every speck on to the stages which all share.
    worst: list[Case] = [('gsm', {'relearn': False}), *_MAIN[1:], ('gsm', {'preset': 'paper'})]
    worst.append(('otsu', {'working_size': 320}))
    for label, size in sizes(options):
        timed = options.pick(2, min(_MOST_FRAMES, _MOST_PIXELS // (size[0] * size[1])))
        frames = footage(options, size, _WARM_UP_FRAMES + timed)
        few = frames[: _WARM_UP_FRAMES + max(2, round(_SLOW_SHARE * timed))]
        for threads, note in ((1, ''), (0, ', on all cores')):
            yield from _beside_mog2(label, note, frames, _MAIN, threads)
        yield from _beside_mog2(label, '', few, variants + baselines)
        for note, change in (('noise', _noise), ('all foreground', _flood), ('over a thousand dots', _dots)):
            yield from _beside_mog2(label, f', {note}', few[:_WARM_UP_FRAMES] + change(few[_WARM_UP_FRAMES:]), worst)


def _beside_mog2(label: str, note: str, frames: list[Image], cases: Sequence[Case], threads: int = 1) -> Iterator[Row]:
    """All take turns at each frame, so that none finds its own data in the processor's cache."""
    limit_opencv_threads(threads)
    rivals = [uw.create(method, threads=threads, **parameters).process for method, parameters in cases]
    peer = cv2.createBackgroundSubtractorMOG2(detectShadows=False)
    *spent, theirs = race([*rivals, peer.apply], frames, _WARM_UP_FRAMES)
    if cases == _MAIN:
        yield Row(f'bare MOG2{note}', theirs, column=label)
    for (method, parameters), ours in zip(cases, spent, strict=True):
        words = ' '.join([method, *(f'{name}={value}' for name, value in parameters.items())])
        yield Row(f'`{words}`{note}', ours, 'bare MOG2', theirs, column=label)


def _noise(frames: list[Image]) -> list[Image]:
    shape = min(len(frames), _NOISE_FRAMES), *frames[0].shape
    return looped(list(np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)), len(frames))


def _flood(frames: list[Image]) -> list[Image]:
    """Something of another pattern and colour fills the view."""
    return [cv2.add(cv2.flip(frame, -1), (0, 40, 140, 0)) for frame in frames]


def _dots(frames: list[Image]) -> list[Image]:
    """A lattice of bright squares drifts across the view."""
    height, width, _ = frames[0].shape
    pitch, dotted = width // _DOTS_ACROSS, [frame.copy() for frame in frames]
    for number, frame in enumerate(dotted):
        rows, columns = (np.arange(height) % pitch, (np.arange(width) + number * pitch // 4) % pitch)
        frame[np.ix_(rows < pitch / 2, columns < pitch / 2)] = 60, 160, 255
    return dotted
