"""One frame's way: shrink, segment, upsample, learn, measure. A frame and its stamp go in; a `Result` comes out."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import cv2
import numpy as np

from .core.clock import Clock
from .core.kernels import read_only
from .core.motion import MOTION_METRICS
from .core.parallel_compiling import compile_in_parallel
from .core.parameters import declared, differences, resolve, revised
from .core.result import Result
from .core.stopwatch import Stopwatch
from .core.types import Confidence, Image, Segmentation, Validity, WorkingFrame, checked_frame
from .imaging.color.correction import Correction
from .imaging.cuts import CutDetector
from .imaging.drawing import as_bgr
from .imaging.exposure import exposure
from .imaging.ignore_mask import IgnoreMask
from .imaging.planar import PlanarFrame
from .imaging.regions import MASK_METRICS, Regions, default_min_area, measure
from .imaging.resampling import shrink, shrink_factor, upsample
from .imaging.visibility import Loss, Visibility
from .methods.registry import METHODS, find_method
from .methods.settings import PipelineSettings
from .tracking import tracker
from .tracking.refinement import Sightings
from .tracking.tracker import Tracker

# A mask with this share of foreground reports whatever covers the lens, and so does not call the view clear.
_COVER_SHARE = 0.5
_WARM_UP_WIDTH, _WARM_UP_FACTOR = 192, 3
# This method has no kernels of its own, and so is the cheapest way to those that all methods share.
_NO_KERNELS = 'otsu'
# The camera pans, and then rests. Frames are far enough apart for what a method does only now and then.
_WARM_UP_PANS, _WARM_UP_INTERVAL_S = (0, 0, 3, 6, 6, 6), 0.2


def create(method: str = 'gsm', **parameters: Any) -> 'Segmenter':
    """Make a segmenter. A wrong name or value raises `ValueError`."""
    return Segmenter(method, resolve(find_method(method).settings, parameters))


def metric_names(method: str) -> tuple[str, ...]:
    """The keys of `Result.metrics` for every frame of `method`, in order."""
    algorithm = find_method(method).load()
    motion = MOTION_METRICS if algorithm.FOLLOWS_CAMERA else ()
    names = (
        *MASK_METRICS,
        'track_count',
        'valid',
        'contrast',
        *motion,
        *algorithm.METRICS,
        'cast_factor',
        'processing_ms',
    )
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f'The method {method} declares the metric {name!r}, but that name is taken.')
    return names


class Segmenter:
    """Segments one stream of frames. Use it from one thread at a time."""

    def __init__(self, method: str, settings: PipelineSettings) -> None:
        self.method = method
        self.settings = settings
        self.metric_names = metric_names(method)
        self._ignore = IgnoreMask(settings.ignore_mask)
        self._algorithm = find_method(method).build(settings)
        self._correction = Correction(settings)
        self._clock = Clock()
        self._tracker = Tracker(needs_video=find_method(method).needs_video)
        self._cuts, self._visibility = CutDetector(), Visibility()
        self._factor = 1
        self._shape: tuple[int, ...] | None = None
        self._last_confidence: Callable[[], Confidence] | None = None

    def process(
        self, frame: Image | PlanarFrame, stamp_ns: int | None = None, on_mask: Callable[[Image], object] | None = None
    ) -> Result:
        """Segment a uint8 H×W×3 BGR or H×W grey frame, which is never written to.

        `on_mask` gets the mask as soon as it is ready, ahead of learning and measuring. Its time is not counted.
        """
        watch = Stopwatch()
        frame = frame if isinstance(frame, PlanarFrame) else read_only(checked_frame(frame))
        working = self._shrink(frame, self._advance(frame.shape, stamp_ns))
        watch.lap('shrink')
        found = self._segment(working)
        watch.lap('segment')
        mask = self._upsample(found.mask, working, frame)
        watch.lap('upsample')
        if on_mask:
            on_mask(mask)
            watch.skip()
        self._algorithm.learn()
        watch.lap('learn')
        color = self._correction.metrics()
        watch.lap('color')
        regions = measure(mask, self.settings.min_area or default_min_area(mask.size))
        watch.lap('measure')
        sightings = self._tracker.update(working, found, working.is_cut, regions.runs, self._factor, self.settings)
        watch.lap('track')
        return self._result(mask, found, regions, sightings, color, watch)

    def configure(self, settings: PipelineSettings | None = None, **parameters: Any) -> None:
        """Change parameters, keeping what was learned where that is possible. On an error nothing changes.

        With a new preset, each parameter that has the old preset's value takes the new one's, unless it is named here.
        """
        settings = revised(self.settings, settings, parameters)
        changed = differences(self.settings, settings).keys()
        ignore = IgnoreMask(settings.ignore_mask) if 'ignore_mask' in changed else self._ignore
        if changed & set(self._algorithm.RELEARN):
            self._algorithm = find_method(self.method).build(settings)
        self._ignore = ignore
        self.settings = self._algorithm.settings = self._correction.settings = settings

    def reset(self) -> None:
        """Forget the stream so far."""
        self._clock = Clock()
        self._forget_scene()

    def corrected(self, frame: Image) -> Image:
        """A BGR picture of any size, colour corrected as the last frame was."""
        return self._correction.apply(read_only(as_bgr(read_only(checked_frame(frame)))))

    def confidence(self) -> Confidence | None:
        """The last frame's confidence at the working resolution, or None for a method without one."""
        return self._last_confidence() if self._last_confidence else None

    def background(self) -> Image | None:
        """The learned background as BGR at the input's size, or None for a method without one."""
        picture = self._algorithm.background()
        if picture is None or self._shape is None:
            return None
        height, width = self._shape[:2]
        return np.ascontiguousarray(cv2.resize(picture, None, fx=self._factor, fy=self._factor)[:height, :width])

    def _forget_scene(self) -> None:
        self._algorithm.reset()
        self._correction.reset()
        self._tracker.reset()
        self._visibility = Visibility()
        self._last_confidence = None

    def _advance(self, shape: tuple[int, ...], stamp_ns: int | None) -> float:
        """Return the seconds since the last frame. A break in time, or a new size, starts afresh."""
        factor = shrink_factor(shape[0], shape[1], self.settings.working_size)
        least_height, least_width = self._algorithm.least_shape
        factor = max(1, min(factor, shape[0] // least_height, shape[1] // least_width))
        dt, broke_off = self._clock.advance(stamp_ns, self.settings)
        if broke_off or (factor, shape) != (self._factor, self._shape):
            self._factor, self._shape = factor, shape
            self._forget_scene()
        return dt

    def _shrink(self, frame: Image | PlanarFrame, dt: float) -> WorkingFrame:
        factor, threads = self._factor, self.settings.threads
        small = frame.shrunk(factor, threads) if isinstance(frame, PlanarFrame) else shrink(frame, factor, threads)
        small = read_only(as_bgr(small))
        ignored = self._ignore.at(*small.shape[:2])
        is_cut = self._cuts.is_cut(small)
        self._correction.observe(small, dt, is_cut)
        return WorkingFrame(small, dt, ignored, *exposure(small, ignored), self._correct_working, is_cut)

    def _correct_working(self, small: Image) -> Image:
        return read_only(self._correction.apply(small))

    def _segment(self, working: WorkingFrame) -> Segmentation:
        found = self._algorithm.segment(working)
        loss = self._visibility.observe(working.raw, working.ignored, working.dt, working.is_cut)
        if not working.validity:  # a camera that cannot see is the first thing to report
            found.validity = working.validity
        elif loss is Loss.FADED or (loss is Loss.COVERED and not _is_covered(found.mask, working.ignored)):
            found.validity = Validity.OBSCURED
        self._last_confidence = found.confidence
        return found

    def _upsample(self, small_mask: Image, working: WorkingFrame, frame: Image | PlanarFrame) -> Image:
        pixels = frame.along_outline(small_mask, self._factor) if isinstance(frame, PlanarFrame) else frame
        mask = upsample(small_mask, working.raw, pixels, self._factor, self.settings.threads)
        return cv2.subtract(mask, self._ignore.at(*mask.shape)) if self._ignore.given else mask

    def _result(
        self,
        mask: Image,
        found: Segmentation,
        regions: Regions,
        sightings: Sightings,
        color: dict[str, float],
        watch: Stopwatch,
    ) -> Result:
        """Bring what the stages found to the input's pixels, and spell it out as metrics."""
        motion = found.camera_motion.scaled(self._factor) if found.camera_motion else None
        metrics = {
            **regions.metrics(),
            'track_count': len(sightings.tracks),
            'valid': int(bool(found.validity)),
            'contrast': self._visibility.contrast,
            **(motion.metrics() if motion else {}),
            **{name: value * self._factor if name.endswith('_px') else value for name, value in found.metrics.items()},
            **color,
            'processing_ms': watch.total_ms,
        }
        return Result(mask, metrics, watch.stage_ms, regions.objects, found.validity, motion, *sightings)


def _is_covered(mask: Image, ignored: Image) -> bool:
    return cv2.countNonZero(cv2.subtract(mask, ignored)) >= _COVER_SHARE * (mask.size - cv2.countNonZero(ignored))


def warm_up(method: str, settings: PipelineSettings | None = None) -> None:
    """Compile every kernel that `method` can use, by running it on a small picture that pans.

    Our methods run with each choice of each parameter. A user's own runs with `settings` alone, since it may need a
    file to start, be slow to build, or offer a choice that this computer lacks.
    """
    ours = method if method in METHODS else _NO_KERNELS
    compile_in_parallel([partial(_warm_up_algorithm, ours), _warm_up_stages, tracker.warm_up])
    segmenters = [create(ours, **parameters) for parameters in _each_choice(ours)]
    if method not in METHODS:
        segmenters.append(Segmenter(method, settings) if settings else create(method))
    for segmenter, grey in itertools.product(segmenters, (False, True)):
        for frame in _panning():
            segmenter.process(frame[..., 0] if grey else frame)
        segmenter.corrected(frame)
        segmenter.confidence()
        segmenter.background()


def _each_choice(method: str) -> Iterator[dict[str, Any]]:
    for name, declaration in declared(METHODS[method].settings).items():
        for choice in declaration.choices:
            yield {'threads': 1, 'working_size': _WARM_UP_WIDTH // _WARM_UP_FACTOR, name: choice}


def _panning() -> list[Image]:
    ground = np.random.default_rng(0).integers(256, size=(18, 26, 3), dtype=np.uint8).repeat(8, 0).repeat(8, 1)
    return [read_only(ground[:, left : left + _WARM_UP_WIDTH]) for left in _WARM_UP_PANS]


def _warm_up_algorithm(method: str) -> None:
    """Without the pipeline, whose kernels another process may be compiling."""
    pictures = [read_only(frame[::_WARM_UP_FACTOR, ::_WARM_UP_FACTOR]) for frame in _panning()]
    nothing = read_only(np.zeros(pictures[0].shape[:2], np.uint8))
    for parameters in _each_choice(method):
        algorithm = METHODS[method].build(resolve(METHODS[method].settings, parameters))
        for picture in pictures:
            algorithm.segment(WorkingFrame(picture, _WARM_UP_INTERVAL_S, nothing, 128.0, Validity.VALID, read_only))
            algorithm.learn()


def _warm_up_stages() -> None:
    """The pipeline without the tracker, which rests while the camera is blacked out."""
    segmenter = create(_NO_KERNELS, threads=1, working_size=_WARM_UP_WIDTH // _WARM_UP_FACTOR)
    segmenter.process(np.zeros_like(_panning()[0]))
