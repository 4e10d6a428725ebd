"""What is known of one scene, and a frame's way through it: align, relight, compare, refine, learn."""

from collections.abc import Callable

import cv2
import numpy as np

from ...core.kernels import in_bands, read_only
from ...core.types import Confidence, Image, WorkingFrame, confidence_from_odds
from . import gaussians
from .alignment import Camera
from .context import Blinking, ColorPrior, in_context
from .features import to_bgr, to_features
from .gaussians import AGE, MEAN, REST, Evidence, Rates
from .lighting import Lighting
from .outline import trim_outline
from .settings import GsmSettings
from .small_objects import keep_small_objects
from .spatial.labelling import label
from .switch import switch_still_regions
from .texture import discount_same_pattern

_ALPHA_RATE = 30
# The paper adds none, and then black needs only a trace to have shares of ⅓.
_HAZE = {'sum': 10.0, 'vote': 1e-3}
_RIM = np.ones((5, 5), np.uint8)
_STRIP_PIXELS = 24_000
_GOLDEN_RATIO = (5**0.5 - 1) / 2
_LEARNING_SECONDS, _LEARNING_FRAMES = 0.25, 4
# While learning, more foreground than this share is the scene's own restlessness.
_RESTLESS = 0.1
# What stays in one place but never comes to rest, such as weed that has drifted in, gets this many rest times.
_RESTLESS_REST_TIMES = 3
# What changes slowly is brought up to date only this often.
_REVIEW_SECONDS = 0.09
# The evidence of a pixel at twice its threshold, which counts as log-odds of 1.
_EVIDENCE_PER_LOG_ODDS = 16


class Scene:
    def __init__(self, height: int, width: int) -> None:
        self._frames = 0
        self._seconds = self._unreviewed_seconds = 0.0
        self.camera = Camera(height, width)
        self._lighting = Lighting(height, width)
        self._blinking, self._colors = Blinking(height, width), ColorPrior()
        self._model = np.zeros((gaussians.PLANES, height, width), np.uint16)
        self._timers = np.zeros((gaussians.TIMERS, height, width), np.float32)
        self._features = np.empty((3, height, width), np.uint16)
        self._evidence = np.empty((height, width), np.int8)
        self._evidence_in_context = self._evidence
        self._covered = np.zeros((height, width), np.uint8)
        self._lesson: tuple[Image, float, Rates | None] | None = None

    @property
    def learning(self) -> bool:
        """Whether too little has been seen to trust the next mask."""
        return self._seconds < _LEARNING_SECONDS or self._frames < _LEARNING_FRAMES

    def segment(self, frame: WorkingFrame, settings: GsmSettings) -> Image:
        steps, dither = frame.dt * _ALPHA_RATE, 0.01 + 0.98 * (self._frames * _GOLDEN_RATIO % 1)
        rates = (1 - settings.alpha**steps, 1 - settings.overall_alpha**steps, frame.dt, dither)
        # Our own correction adds nothing that the model could use, and its changing gains would move the labels.
        image = frame.corrected if settings.color == 'paper' else frame.raw
        ignored = frame.ignored if settings.ignore_mask else None
        in_strips = self._frames > 0 and settings.pixelwise and ignored is None
        if in_strips:
            self._in_bands(self._compare_and_learn_strips, settings, image, rates)
        else:
            image = self._align(image, ignored, frame.dt, settings)
            gaussians.seed_unseen(self._features, self._model, self._timers, settings.initial_variance, frame.dt)
            self._compare(0, len(image), settings)
        mask = self._refine(image, settings)
        result = trim_outline(mask, self._features, self._model) if settings.trim_outline else mask
        self._lesson = mask, frame.dt, None if in_strips else rates
        if settings.camera_motion and self.camera.moved:
            return cv2.threshold(self.camera.to_frame(result), 127, 255, cv2.THRESH_BINARY)[1]
        return result

    def learn(self, settings: GsmSettings) -> None:
        """Learn from the frame last segmented, if there is one."""
        if self._lesson:
            (mask, dt, rates), self._lesson = self._lesson, None
            held = self._held(mask, settings)
            if rates:
                self._in_bands(self._update_gaussians, settings, held, rates)
            self._remember(mask, held, dt, settings)

    def confidence(self, settings: GsmSettings) -> Confidence:
        odds = self._evidence_in_context.astype(np.float32) / _EVIDENCE_PER_LOG_ODDS
        return confidence_from_odds(
            self.camera.to_frame(odds) if settings.camera_motion and self.camera.moved else odds
        )

    def background(self, settings: GsmSettings) -> Image:
        picture = to_bgr(self._model[MEAN : MEAN + 3], _HAZE[settings.decision])
        return self.camera.to_frame(picture) if settings.camera_motion and self.camera.moved else picture

    def _in_bands(self, step: Callable[..., None], settings: GsmSettings, *arguments: object) -> None:
        in_bands(step, len(self._evidence), self._evidence.size, settings.threads, settings, *arguments)

    def _compare_and_learn_strips(
        self, first: int, end: int, settings: GsmSettings, image: Image, rates: Rates
    ) -> None:
        """Where no pixel needs another, each strip takes all its steps while it is in the cache."""
        rows = max(1, _STRIP_PIXELS // image.shape[1])
        for top in range(first, end, rows):
            bottom = min(top + rows, end)
            self._convert(top, bottom, settings, image)
            self._compare(top, bottom, settings)
            self._update_gaussians(top, bottom, settings, self._evidence, rates)

    def _convert(self, first: int, end: int, settings: GsmSettings, image: Image) -> None:
        to_features(first, end, image, _HAZE[settings.decision], self._features)

    def _align(self, image: Image, ignored: Image | None, dt: float, settings: GsmSettings) -> Image:
        """Fill the features with the frame in the model's place and light, and return it in that place."""
        self._in_bands(self._convert, settings, image)
        self._unlearn(ignored)
        if self._frames and settings.camera_motion:
            self.camera.follow(self._features[0], self._model, self._timers, self._covered, dt)
            if self.camera.moved:
                image = read_only(self.camera.to_model(image))
                self._in_bands(self._convert, settings, image)
            self._unlearn(ignored)
        if self._frames and settings.lighting:
            self._lighting.compensate(self._features, self._model, self._timers[AGE], self._covered)
        return image

    def _unlearn(self, ignored: Image | None) -> None:
        """A gripper must not be tracked. What lies behind it starts young if the camera's motion reveals it."""
        if ignored is not None:
            self._timers[AGE][(cv2.dilate(ignored, _RIM) if self.camera.moved else ignored) > 0] = 0

    def _compare(self, first: int, end: int, settings: GsmSettings) -> None:
        if settings.decision == 'vote':
            gaussians.vote(first, end, self._features, self._model, settings.beta, self._evidence)
        else:
            gaussians.sum_distances(self._features, self._model, self._blinking.rate, settings.beta, self._evidence)

    def _refine(self, image: Image, settings: GsmSettings) -> Image:
        evidence = self._evidence
        if settings.decision == 'sum' or settings.color_prior or settings.blink_feedback or settings.texture:
            evidence = in_context(evidence, self._features, self._colors.evidence, self._blinking.rate)
        if settings.texture:
            discount_same_pattern(self._features[0], self._model[MEAN], self._evidence, evidence)
        self._evidence_in_context = evidence
        mask = label(evidence, image, settings)
        if settings.small_objects:
            keep_small_objects(evidence, mask)
        return mask

    def _held(self, mask: Image, settings: GsmSettings) -> Evidence:
        """Positive where the background must not learn from this frame."""
        if settings.fast_start and self.learning and cv2.countNonZero(mask) > _RESTLESS * mask.size:
            return np.minimum(self._evidence, 0, out=self._evidence)
        return cv2.dilate(mask & 1, _RIM).view(np.int8) if settings.spatial_feedback else self._evidence

    def _update_gaussians(self, first: int, end: int, settings: GsmSettings, held: Evidence, rates: Rates) -> None:
        state = self._features, self._model, self._timers[AGE], self._evidence
        gaussians.learn(first, end, *state, held, rates, settings.fast_start, settings.rest_time == 0)

    def _remember(self, mask: Image, held: Evidence, dt: float, settings: GsmSettings) -> None:
        """Update all that depends on the refined mask."""
        if settings.camera_motion or settings.lighting:
            self._covered[:] = mask
        if settings.rest_time:
            gaussians.time_rests(self._model, mask, dt, self._timers[REST])
        self._frames += 1
        self._seconds += dt
        self._unreviewed_seconds += dt
        if self._unreviewed_seconds < _REVIEW_SECONDS:
            return
        dt, self._unreviewed_seconds = self._unreviewed_seconds, 0.0
        if settings.rest_time:
            switch_still_regions(
                self._features, self._model, self._timers, mask, settings.rest_time, settings.clear_ghosts
            )
            gaussians.forget_long_covered(mask, dt, _RESTLESS_REST_TIMES * settings.rest_time, self._timers)
        if settings.blink_feedback:
            self._blinking.update(self._evidence, held, dt)
        if settings.color_prior:
            self._colors.update(self._features, mask, dt)
