"""One frame's way: shrink, segment, upsample, learn, measure. Colour is corrected for whoever asks."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from time import perf_counter
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from .core.clock import Clock
from .core.kernels import read_only
from .core.parameters import declared, resolve
from .core.types import Image, WorkingFrame
from .imaging.color.correction import Correction
from .imaging.color.settings import CorrectorSettings
from .imaging.drawing import as_bgr
from .imaging.exposure import exposure
from .imaging.ignore_mask import IgnoreMask
from .imaging.regions import Object, measure, to_objects
from .imaging.resampling import shrink, shrink_factor, upsample
from .methods.registry import find_method
from .methods.settings import PipelineSettings

_STAGES = ('shrink', 'segment', 'upsample', 'learn', 'color', 'measure')


@dataclass(frozen=True, eq=False)
class Result:
    """What was found in one frame. Later frames leave it alone."""

    mask: Image
    """H×W: 255 foreground, 0 background."""
    metrics: dict[str, float]
    """The same names for every frame of a method."""
    stage_ms: dict[str, float]
    """`processing_ms`, split by stage."""
    _object_table: NDArray[np.float64] = field(repr=False)

    @cached_property
    def objects(self) -> list[Object]:
        """The mask's regions of at least `min_area`, largest first."""
        return to_objects(self._object_table)


def create(method: str = 'gsm', **parameters: Any) -> 'Segmenter':
    """Make a segmenter. A wrong name or value raises `ValueError`."""
    return Segmenter(method, resolve(find_method(method).settings, parameters))


class Segmenter:
    """Segments one stream of frames. Use it from one thread at a time."""

    def __init__(self, method: str, settings: PipelineSettings) -> None:
        self.method = method
        self.settings = settings
        self._ignore = IgnoreMask(settings.ignore_mask)
        self._algorithm = find_method(method).build(settings)
        self._correction = Correction(settings)
        self._clock = Clock()
        self._geometry: tuple[int, ...] | None = None

    def configure(self, settings: PipelineSettings) -> None:
        """Change settings, keeping what was learned where that is possible. On an error nothing changes."""
        changed = {name for name, value in vars(settings).items() if value != getattr(self.settings, name)}
        ignore = IgnoreMask(settings.ignore_mask) if 'ignore_mask' in changed else self._ignore
        if changed.intersection(self._algorithm.RELEARN):
            self._algorithm = find_method(self.method).build(settings)
        self._ignore = ignore
        self.settings = self._algorithm.settings = self._correction.settings = settings

    def reset(self) -> None:
        """Forget the stream so far."""
        self._clock = Clock()
        self._forget_scene()

    def _forget_scene(self) -> None:
        self._algorithm.reset()
        self._correction.reset()

    def process(
        self, frame: Image, stamp_ns: int | None = None, on_mask: Callable[[Image], object] | None = None
    ) -> Result:
        """Segment a uint8 H×W×3 BGR or H×W grey frame, which is never written to.

        `on_mask` gets the mask as soon as it is ready, ahead of learning and measuring. Its time is not counted.
        """
        marks = [perf_counter()]
        frame, settings = _checked(frame), self.settings
        height, width = frame.shape[:2]
        factor = shrink_factor(height, width, settings.working_size)
        dt, broke_off = self._clock.advance(stamp_ns, settings)
        if broke_off or self._geometry != (factor, *frame.shape):
            self._geometry = (factor, *frame.shape)
            self._forget_scene()

        small = read_only(as_bgr(shrink(frame, factor, settings.threads)))
        ignored = self._ignore.at(*small.shape[:2])
        working = WorkingFrame(small, dt, ignored, *exposure(small, ignored), self._correct_working)
        self._correction.observe(small, dt)
        marks.append(perf_counter())
        found = self._algorithm.segment(working)
        marks.append(perf_counter())
        mask = upsample(found.mask, small, frame, factor, settings.threads)
        if self._ignore.given:
            mask = cv2.subtract(mask, self._ignore.at(height, width))
        marks.append(perf_counter())
        if on_mask:
            on_mask(mask)
            away = perf_counter() - marks[-1]
            marks = [mark + away for mark in marks]

        self._algorithm.learn()
        marks.append(perf_counter())
        color_metrics = self._correction.metrics()
        marks.append(perf_counter())
        table, metrics = measure(mask, settings.min_area)

        metrics['valid'] = int(found.valid and not working.blind)
        metrics |= {name: value * factor if name.endswith('_px') else value for name, value in found.metrics.items()}
        metrics |= color_metrics
        marks.append(perf_counter())
        metrics['processing_ms'] = (marks[-1] - marks[0]) * 1e3
        return Result(mask, metrics, {name: (marks[i + 1] - marks[i]) * 1e3 for i, name in enumerate(_STAGES)}, table)

    def _correct_working(self, small: Image) -> Image:
        return read_only(self._correction.apply(small))

    def corrected(self, frame: Image) -> Image:
        """A BGR picture of any size, colour corrected as the last frame was."""
        return self._correction.apply(read_only(as_bgr(_checked(frame))))

    def background(self) -> Image | None:
        """The learned background as BGR at the input's size, or None for a method without one."""
        picture = self._algorithm.background()
        if picture is None or self._geometry is None:
            return None
        factor, height, width = self._geometry[:3]
        return np.ascontiguousarray(cv2.resize(picture, None, fx=factor, fy=factor)[:height, :width])


class ColorCorrector:
    """Corrects the colour of one stream of frames."""

    def __init__(self, **parameters: Any) -> None:
        self.settings = resolve(CorrectorSettings, parameters)
        self.metrics: dict[str, float] = {}
        """Those of the last frame."""
        self._correction = Correction(self.settings)
        self._clock = Clock()
        self._shape: tuple[int, ...] | None = None

    def configure(self, settings: CorrectorSettings) -> None:
        """Change settings."""
        self.settings = self._correction.settings = settings

    def reset(self) -> None:
        """Forget the stream so far."""
        self._clock = Clock()
        self._correction.reset()

    def process(self, frame: Image, stamp_ns: int | None = None) -> Image:
        """Return a corrected copy of a uint8 H×W×3 BGR or H×W grey frame."""
        start = perf_counter()
        frame = _checked(frame)
        dt, broke_off = self._clock.advance(stamp_ns, self.settings)
        if broke_off or frame.shape != self._shape:
            self._shape = frame.shape
            self._correction.reset()
        bgr = read_only(as_bgr(frame))
        self._correction.observe(bgr, dt)
        corrected = self._correction.apply(bgr)
        if frame.ndim == 2:
            corrected = cv2.cvtColor(corrected, cv2.COLOR_BGR2GRAY)
        self.metrics = self._correction.metrics() | {'processing_ms': (perf_counter() - start) * 1e3}
        return corrected.copy() if corrected is bgr else corrected


def warm_up(method: str) -> None:
    """Reach every kernel that `method` can use, whatever its settings become."""
    parameters = declared(find_method(method).settings)
    trials = [{name: choice} for name, parameter in parameters.items() for choice in parameter.choices]
    ground = np.random.default_rng(0).integers(256, size=(18, 26, 3), dtype=np.uint8).repeat(8, 0).repeat(8, 1)
    for trial, picture in itertools.product(trials, (ground, ground[..., 0])):
        segmenter = create(method, threads=1, **{'working_size': 64} | trial)
        for shift in (0, 0, 3, 6):
            frame = picture[:, shift : shift + 192]
            segmenter.process(frame)
        segmenter.corrected(frame)
        segmenter.background()


def _checked(frame: Image) -> Image:
    if not isinstance(frame, np.ndarray):
        raise ValueError(f'frame accepts a uint8 NumPy array, not {type(frame).__name__}.')
    if frame.dtype != np.uint8 or frame.ndim < 2 or frame.shape[2:] not in ((), (1,), (3,)) or not frame.size:
        raise ValueError(f'frame accepts uint8 H×W×3 BGR or H×W grey, not {frame.dtype} of shape {frame.shape}.')
    return read_only(frame[..., 0] if frame.shape[2:] == (1,) else frame)
