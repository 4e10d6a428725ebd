"""What every suite shares: its options, its rows, its footage and fair timing."""

import itertools
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np

from uw_segmentation.core.types import Image

Item = TypeVar('Item')

SIZES = {'320×240': (320, 240), '1080p': (1920, 1080), '4K': (3840, 2160)}


@dataclass(frozen=True)
class Options:
    video: Path | None
    """Footage to time on. Without it the demo scene serves."""
    scratch: Path
    """An empty folder, removed afterwards."""
    quick: bool
    """Only show that the suite runs: its figures mean little."""


@dataclass(frozen=True)
class Row:
    """One of our figures beside its peer's or its floor's, from the same run. Lower is better for both."""

    case: str
    ours: float
    peer_name: str = ''
    peer: float | None = None
    unit: str = 'ms'


def sizes(options: Options) -> list[tuple[str, tuple[int, int]]]:
    """`SIZES`, or only the smallest of them in a quick run."""
    return list(SIZES.items())[: 1 if options.quick else None]


def footage(options: Options, size: tuple[int, int], count: int) -> Iterator[Image]:
    """`count` BGR frames of `size` (width, height). A short video plays forwards and backwards in turn."""
    if options.video is None:
        from uw_segmentation.media.demo import DemoScene

        scene = DemoScene()
        frames = [scene.frame(index).image for index in range(count)]
    else:
        capture, frames = cv2.VideoCapture(str(options.video)), []
        while len(frames) < count and (read := capture.read())[0]:
            frames.append(read[1])
        if not frames:
            raise SystemExit(f'{options.video} holds no readable frame.')
    for frame in itertools.islice(itertools.cycle(frames + frames[-2:0:-1]), count):
        yield cv2.resize(frame, size, interpolation=cv2.INTER_AREA)


def race(rivals: Sequence[Callable[[Item], object]], items: Iterable[Item], warm_up: int) -> list[float]:
    """Each rival's mean milliseconds an item. They take turns, so that a busy machine slows all alike."""
    spent = []
    for item in items:
        for rival in rivals:
            start = time.perf_counter()
            rival(item)
            spent.append(time.perf_counter() - start)
    return list(np.reshape(spent, (-1, len(rivals)))[warm_up:].mean(axis=0) * 1e3)
