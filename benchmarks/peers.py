"""The papers' algorithms, K-means and colour correction, each on one thread beside its like in OpenCV."""

from collections.abc import Iterator

import cv2
import numpy as np

import uw_segmentation as uw
from uw_segmentation.core.types import Image

from .harness import SIZES, Options, Row, footage, race

_PEER_ITERATIONS, _PEER_TOLERANCE = 10, 1.0
_CLAHE_LIMIT = 2.0
# GrabCut needs some sure background, and is given this share of the frame, at the top.
_WATER_AT_THE_TOP = 1 / 8
_LEARNING_FRAMES = 20


def run(options: Options) -> Iterator[Row]:
    cv2.setNumThreads(1)
    for label, size in options.pick({'80×60': (80, 60)}, {name: SIZES[name] for name in ('640×480', '1080p')}).items():
        frames = footage(options, size, _LEARNING_FRAMES + options.pick(2, 25))
        for spatial, peer_name in (('none', 'MOG2'), ('n2cut', 'MOG2'), ('mrf', 'KNN')):
            segmenter = uw.create('gsm', preset='paper', spatial=spatial, threads=1)
            peer = getattr(cv2, f'createBackgroundSubtractor{peer_name}')(detectShadows=False)
            ours, theirs = race([segmenter.process, peer.apply], frames, _LEARNING_FRAMES)
            yield Row(f'`gsm preset=paper spatial={spatial}`', ours, peer_name, theirs, column=label)

        for words, parameters in (('', {}), (' preset=paper color=none', {'preset': 'paper', 'color': 'none'})):
            ours, theirs = _beside_kmeans(uw.create('kmeans', threads=1, **parameters), frames[:3])
            yield Row(f'`kmeans{words}`', ours, '`cv2.kmeans`, same K', theirs, column=label)

        if label != '1080p' or options.long:  # GrabCut takes seconds a frame
            [ours] = race([uw.create('kmeans', threads=1).process], frames, warm_up=2)
            [theirs] = race([_grabcut], frames[:1], warm_up=0)
            yield Row('`kmeans`, on its own', ours, 'GrabCut, one iteration', theirs, column=label)

        for color in ('auto', 'paper'):
            ours, theirs = race([uw.ColorCorrector(color=color, threads=1).process, _clahe], frames[:20], warm_up=2)
            yield Row(f'`color={color}`', ours, 'Lab → CLAHE → BGR', theirs, column=label)


def _beside_kmeans(segmenter: uw.Segmenter, frames: list[Image]) -> list[float]:
    """The peer is handed its K and its samples ready, and stops early."""
    stop = (cv2.TERM_CRITERIA_EPS + cv2.TERM_CRITERIA_MAX_ITER, _PEER_ITERATIONS, _PEER_TOLERANCE)
    ks = [int(segmenter.process(frame).metrics['k']) for frame in frames]
    samples = [cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY).reshape(-1, 1).astype(np.float32) for frame in frames]
    cv2.setRNGSeed(1)
    return race(
        [
            lambda index: segmenter.process(frames[index]),
            lambda index: cv2.kmeans(
                samples[index], ks[index], None, stop, attempts=1, flags=cv2.KMEANS_RANDOM_CENTERS
            ),
        ],
        range(len(frames)),
        warm_up=1,
    )


def _grabcut(frame: Image) -> None:
    height, width = frame.shape[:2]
    top = int(height * _WATER_AT_THE_TOP)
    below_the_top = (0, top, width, height - top)
    cv2.grabCut(frame, np.zeros((height, width), np.uint8), below_the_top, None, None, 1, cv2.GC_INIT_WITH_RECT)


def _clahe(frame: Image) -> Image:
    lightness, a, b = cv2.split(cv2.cvtColor(frame, cv2.COLOR_BGR2Lab))
    return cv2.cvtColor(cv2.merge([cv2.createCLAHE(_CLAHE_LIMIT).apply(lightness), a, b]), cv2.COLOR_Lab2BGR)
