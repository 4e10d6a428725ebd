"""What every suite shares: its options, its rows, its footage and fair timing."""

import functools
import itertools
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np

from uw_segmentation.core.types import Image
from uw_segmentation.media.demo import DemoScene
from uw_segmentation.methods.registry import METHODS

Item = TypeVar('Item')

SIZES = {'320×240': (320, 240), '640×480': (640, 480), '1080p': (1920, 1080), '4K': (3840, 2160)}
MAIN_METHODS = tuple(method for method in METHODS if method in ('gsm', 'kmeans', 'network'))
"""Those that have a node of their own. The others are baselines."""
_MOST_DISTINCT_FRAMES = 120


@dataclass(frozen=True)
class Options:
    video: Path | None
    """Footage to time on. Without it the demo scene serves."""
    scratch: Path
    """An empty folder, removed afterwards."""
    quick: bool
    """Only show that the suite runs: its figures mean little."""
    long: bool
    """Take the time that rare events need: a lost frame, a slow leak."""

    def pick(self, quick: Item, usual: Item, long: Item | None = None) -> Item:
        return quick if self.quick else long if self.long and long is not None else usual


@dataclass(frozen=True)
class Row:
    """One of our figures beside its peer's or its floor's, from the same run. Lower is better for both."""

    case: str
    ours: float
    peer_name: str = ''
    peer: float | None = None
    unit: str = 'ms'
    column: str = ''
    """For a case that is timed several times, as at several sizes."""


def sizes(options: Options) -> list[tuple[str, tuple[int, int]]]:
    """`SIZES`, or only the smallest of them in a quick run."""
    return list(SIZES.items())[: 1 if options.quick else None]


def footage(options: Options, size: tuple[int, int], count: int) -> list[Image]:
    """`count` BGR frames of `size` (width, height), from the first seconds of the video."""
    distinct = min(count, _MOST_DISTINCT_FRAMES)
    if options.video is None:
        frames = [_demo_frame(index) for index in range(distinct)]
    else:
        frames = _first_frames(options.video)[:distinct]
    return looped([cv2.resize(frame, size, interpolation=cv2.INTER_AREA) for frame in frames], count)


def looped(items: list[Item], count: int) -> list[Item]:
    """Forwards and backwards in turn, so that there is no cut."""
    return list(itertools.islice(itertools.cycle(items + items[-2:0:-1]), count))


@functools.cache
def _demo_frame(index: int) -> Image:
    return _demo_scene().frame(index).image


_demo_scene = functools.cache(DemoScene)


@functools.cache
def _first_frames(video: Path) -> list[Image]:
    capture, frames = cv2.VideoCapture(str(video)), []
    while len(frames) < _MOST_DISTINCT_FRAMES and (read := capture.read())[0]:
        frames.append(read[1])
    if not frames:
        raise SystemExit(f'{video} holds no readable frame.')
    return frames


def race(rivals: Sequence[Callable[[Item], object]], items: Iterable[Item], warm_up: int) -> list[float]:
    """Each rival's mean milliseconds an item. They take turns, so that a busy machine slows all alike."""
    spent = []
    for item in items:
        for rival in rivals:
            start = time.perf_counter()
            rival(item)
            spent.append(time.perf_counter() - start)
    return list(np.reshape(spent, (-1, len(rivals)))[warm_up:].mean(axis=0) * 1e3)
