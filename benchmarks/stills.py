"""Times K-means and colour correction beside OpenCV, on one thread: footage goes in, and table rows come out."""

from collections.abc import Iterator

import cv2
import numpy as np

import uw_segmentation as uw
from uw_segmentation.core.types import Image

from .harness import SIZES, Options, Row, footage, race

_VGA = (640, 480)
_FRAMES, _QUICK_FRAMES = 8, 3
# Cases with no slow peer are timed on this many times as many frames.
_MORE_FOR_KMEANS, _MORE_FOR_COLOR = 8, 4
_PEER_ITERATIONS, _PEER_TOLERANCE = 10, 1.0
_CLAHE_LIMIT = 2.0
# GrabCut needs some sure background, and is given this share of the frame, at the top.
_WATER_AT_THE_TOP = 1 / 8


def run(options: Options) -> Iterator[Row]:
    sizes = {'160×120': (160, 120)} if options.quick else {'640×480': _VGA, '1080p': SIZES['1080p']}
    count = _QUICK_FRAMES if options.quick else _FRAMES
    cv2.setNumThreads(1)
    for name, size in sizes.items():
        frames = list(footage(options, size, count))
        paper = uw.create('kmeans', preset='paper', color='none', threads=1)
        yield _beside_kmeans(f'paper K-means before colour correction, {name}', paper, frames)
        default = uw.create('kmeans', threads=1)
        yield _beside_kmeans(f'default K-means, {name}', default, frames)

        # Timed apart, since the peers empty the cache and GrabCut takes seconds a frame.
        [ours] = race([default.process], list(footage(options, size, _MORE_FOR_KMEANS * count)), warm_up=2)
        [theirs] = race([_grabcut], frames[:1], warm_up=0)
        yield Row(f'default K-means, {name}', ours, 'cv2.grabCut, one iteration', theirs)

        for color in ('auto', 'paper'):
            corrector = uw.ColorCorrector(color=color, threads=1)
            ours, theirs = race([corrector.process, _clahe], footage(options, size, _MORE_FOR_COLOR * count), warm_up=2)
            yield Row(f'color={color}, {name}', ours, 'Lab → CLAHE → BGR', theirs)


def _beside_kmeans(case: str, segmenter: uw.Segmenter, frames: list[Image]) -> Row:
    """The peer is handed its K and its samples ready, and stops early."""
    stop = (cv2.TERM_CRITERIA_EPS + cv2.TERM_CRITERIA_MAX_ITER, _PEER_ITERATIONS, _PEER_TOLERANCE)
    ks = [int(segmenter.process(frame).metrics['k']) for frame in frames]
    samples = [cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY).reshape(-1, 1).astype(np.float32) for frame in frames]
    cv2.setRNGSeed(1)
    ours, theirs = race(
        [
            lambda index: segmenter.process(frames[index]),
            lambda index: cv2.kmeans(
                samples[index], ks[index], None, stop, attempts=1, flags=cv2.KMEANS_RANDOM_CENTERS
            ),
        ],
        range(len(frames)),
        warm_up=1,
    )
    return Row(case, ours, f'cv2.kmeans, same K (about {np.median(ks):.0f})', theirs)


def _grabcut(frame: Image) -> None:
    height, width = frame.shape[:2]
    top = int(height * _WATER_AT_THE_TOP)
    below_the_top = (0, top, width, height - top)
    cv2.grabCut(frame, np.zeros((height, width), np.uint8), below_the_top, None, None, 1, cv2.GC_INIT_WITH_RECT)


def _clahe(frame: Image) -> Image:
    lightness, a, b = cv2.split(cv2.cvtColor(frame, cv2.COLOR_BGR2Lab))
    return cv2.cvtColor(cv2.merge([cv2.createCLAHE(_CLAHE_LIMIT).apply(lightness), a, b]), cv2.COLOR_Lab2BGR)
