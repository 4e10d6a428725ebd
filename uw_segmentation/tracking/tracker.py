"""Follows animals from frame to frame. What a method found in each frame goes in; that frame's tracks come out.

The tracker keeps a template of each animal. A frame's regions, here called pieces, are matched to the templates, shared
out among the animals, and learned from. All that happens in a small picture; only the boxes are measured at full size.
"""

import functools
import math

import numpy as np

from ..core.kernels import read_only
from ..core.motion import CameraMotion, Floats
from ..core.types import Confidence, Image, Segmentation, Validity, WorkingFrame
from ..imaging.regions import Runs, measure
from ..imaging.resampling import shrink_factor
from ..methods.settings import PipelineSettings
from . import fragments, lives, templates
from .matching import match
from .ownership import share_out
from .pieces import describe
from .refinement import Refinement, Sightings
from .state import ANIMAL, PIECE, Animals

MOST_ANIMALS = 250
"""No more are followed at once, the hidden and the unconfirmed included. A label must fit in a byte."""
# Only so many of a frame's regions are looked at, the largest.
_MOST_PIECES = 200
# A larger working frame is thinned out to about this longer side.
_SIZE = 320
# Unless `min_area` says otherwise, a track needs this share of the frame's area, and this many times that to be
# confirmed promptly.
_LEAST_AREA_SHARE, _PROMPT_FACTOR = 0.0002, 4
# Flakes of snow clump. Among so many specks or more, a new track needs this many times the area. Their number is
# forgotten with this time constant.
_MANY_SPECKS, _SNOW_FACTOR, _SPECKS_S = 8, 4.0, 1.0
# In the tracker's pixels: the least area of a track, whatever the settings.
_LEAST_AREA = 2.0
# Frames that are further apart than this, and than the patience, have no continuity.
_TIME_LAPSE_S = 1.5
_USABLE = Validity.VALID, Validity.TRACKING_LOST
_UNKNOWN = read_only(np.empty((0, 0), np.float32))
"""The confidence of a method that has none."""
_BLANK = np.zeros(1, ANIMAL)


class Tracker:
    """Follows the animals of one stream."""

    def __init__(self, needs_video: bool) -> None:
        self._needs_video = needs_video
        self._animals, self._pieces = np.zeros(MOST_ANIMALS, ANIMAL), np.zeros(_MOST_PIECES, PIECE)
        side = templates.CELLS_ACROSS
        self._templates = np.empty((MOST_ANIMALS, side, side, templates.CHANNELS), np.float32)
        self._drifts = np.empty((MOST_ANIMALS, MOST_ANIMALS, 2), np.float32)
        self._refinement, self._flow = Refinement(MOST_ANIMALS), np.zeros((2, 6))
        self._used = self._last_id = 0
        """The number of slots up to the last one in use, and the last id that is used up."""
        self.reset()

    def reset(self) -> None:
        """Forget the animals, but not which ids are used up."""
        self._animals[: self._used] = _BLANK
        self._used, self._specks = 0, 0.0
        self._photograph = not self._needs_video
        """Whether the next frame may be a photograph: the first of its scene, for a method that needs no more."""

    def update(
        self,
        frame: WorkingFrame,
        found: Segmentation,
        is_cut: bool,
        runs: Runs,
        factor: int,
        settings: PipelineSettings,
    ) -> Sightings:
        """Take in the next frame. `runs` are those of its mask at the input's size, `factor` times the working one."""
        dt, validity = frame.dt, found.validity
        time_lapse = dt > _TIME_LAPSE_S and dt > settings.track_patience
        # A method that needs video tells of a cut by learning anew.
        if time_lapse or validity is Validity.LEARNING or (is_cut and not self._needs_video):
            self.reset()
        at_once, self._photograph = self._photograph or dt > lives.CONFIRM_S, False
        usable = validity in _USABLE and len(runs.columns) > 0
        if not (usable or self._used):
            return Sightings([])

        image, mask, confidence, step = _small_picture(frame, found, usable, settings)
        scale = factor * step
        least_area = max(_LEAST_AREA, settings.min_area / (scale * scale) or _LEAST_AREA_SHARE * mask.size)
        pieces, labels, specks = describe(measure(mask, 1), image, confidence, least_area, self._pieces)
        self._specks = max(specks, self._specks * math.exp(-dt / _SPECKS_S))

        known = self._animals[: self._used or 1]
        cover = match(known, self._templates, pieces, labels, image, self._flow_of(found.camera_motion), step, dt)
        fragments.let_go(known, pieces, cover, labels, least_area, dt)
        animals = self._animals[: len(known) + len(pieces)]
        owners = share_out(animals, self._templates, pieces, cover, labels, image, least_area)
        lives.follow(animals, least_area, max(mask.shape), self._needs_video and not at_once, dt)
        fragments.join(animals, pieces, self._drifts, owners, least_area, at_once, dt)
        self._confirm_and_forget(animals, least_area, validity is Validity.VALID, at_once, dt, settings)
        templates.learn(animals, self._templates, owners, image, dt)
        return self._refinement.to_tracks(animals, owners, scale, runs)

    def _flow_of(self, motion: CameraMotion | None) -> Floats:
        self._flow[:] = motion.flow if motion else 0.0
        for_x, for_y = self._flow.tolist()
        if not math.isfinite(sum(for_x + for_y)):
            self._flow[:] = 0.0
        return self._flow

    def _confirm_and_forget(
        self,
        animals: Animals,
        least_area: float,
        valid: bool,
        at_once: bool,
        dt: float,
        settings: PipelineSettings,
    ) -> None:
        prompt_area, score = least_area, settings.track_score
        if not settings.min_area:
            prompt_area *= _PROMPT_FACTOR
            least_area *= 1 + (_SNOW_FACTOR - 1) * min(self._specks / _MANY_SPECKS, 1)
        if valid:  # while the camera's motion is lost, known animals go on, but the ground may light up
            self._last_id = lives.confirm(animals, self._last_id, least_area, prompt_area, score, at_once, dt)
        self._used = lives.show_and_forget(animals, _BLANK, least_area, score, settings.track_patience)


def _small_picture(
    frame: WorkingFrame, found: Segmentation, usable: bool, settings: PipelineSettings
) -> tuple[Image, Image, Confidence, int]:
    """The image, the mask that counts and its confidence, and the step by which they were thinned out."""
    image, mask, confidence = frame.raw, found.mask, _UNKNOWN
    if not usable:
        mask = np.zeros(mask.shape, np.uint8)
    elif found.confidence:
        confidence = np.asarray(found.confidence(), np.float32)
        if confidence.shape != mask.shape:  # a user's own method; the kernels check no bounds
            raise ValueError(f"A method's confidence must have its mask's shape {mask.shape}, not {confidence.shape}.")
    if settings.ignore_mask:
        mask = mask & ~frame.ignored
    step = _step(mask.shape)
    if step > 1:
        image, mask, confidence = read_only(image[::step, ::step]), mask[::step, ::step], confidence[::step, ::step]
    return image, np.ascontiguousarray(mask), read_only(confidence), step


@functools.lru_cache
def _step(shape: tuple[int, ...]) -> int:
    return shrink_factor(shape[0], shape[1], _SIZE)


def warm_up() -> None:
    """Compile the tracker's kernels, on two shapes that meet."""
    side, tracker = 32, Tracker(needs_video=False)
    image, nothing = read_only(np.zeros((side, side, 3), np.uint8)), read_only(np.zeros((side, side), np.uint8))
    frame = WorkingFrame(image, 0.1, nothing, 0.0, Validity.VALID, read_only)
    for gap in (6, 3, 0):
        mask = nothing.copy()
        mask[4:10, 4:28] = mask[10 + gap : 16 + gap, 4:28] = 255
        tracker.update(frame, Segmentation(mask), False, measure(mask, 1).runs, 1, PipelineSettings())
