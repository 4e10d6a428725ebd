"""Follows animals from frame to frame. What a method found in each frame goes in; that frame's tracks come out.

The tracker keeps a template of each animal. A frame's regions, here called pieces, are matched to the templates, shared
out among the animals, and learned from. All that happens in a small picture; only the boxes are measured at full size.
"""

import math
from typing import NamedTuple, cast

import numpy as np

from ..core.kernels import Array, read_only
from ..core.motion import Floats
from ..core.result import OwnedRuns, Track
from ..core.types import Confidence, Image, Segmentation, Validity, WorkingFrame
from ..imaging.regions import Runs, measure
from ..imaging.resampling import shrink_factor
from ..methods.settings import PipelineSettings
from . import fragments, lives, templates
from .matching import match
from .ownership import share_out
from .pieces import describe
from .refinement import to_tracks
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
_STILL_FLOW = read_only(np.zeros((2, 6)))
_UNKNOWN = read_only(np.empty((0, 0), np.float32))
"""The confidence of a method that has none."""
_BLANK = np.zeros(1, ANIMAL)


class Sightings(NamedTuple):
    """What the tracker found in one frame. The fields are those of `Result`."""

    tracks: list[Track]
    hidden_ids: frozenset[int] = frozenset()
    owned_runs: OwnedRuns | None = None


class Tracker:
    """Follows the animals of one stream."""

    def __init__(self, needs_video: bool) -> None:
        self._needs_video = needs_video
        self._animals, self._pieces = np.zeros(MOST_ANIMALS, ANIMAL), np.zeros(_MOST_PIECES, PIECE)
        side = templates.CELLS_ACROSS
        self._templates = np.empty((MOST_ANIMALS, side, side, templates.CHANNELS), np.float32)
        self._drifts = np.empty((MOST_ANIMALS, MOST_ANIMALS, 2), np.float32)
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
        time_lapse = frame.dt > max(_TIME_LAPSE_S, settings.track_patience)
        # A method that needs video tells of a cut by learning anew.
        if time_lapse or found.validity is Validity.LEARNING or (is_cut and not self._needs_video):
            self.reset()
        at_once, self._photograph = self._photograph or frame.dt > lives.CONFIRM_S, False
        usable = found.validity in (Validity.VALID, Validity.TRACKING_LOST) and len(runs.columns) > 0
        if not (usable or self._used):
            return Sightings([])

        step = shrink_factor(found.mask.shape[0], found.mask.shape[1], _SIZE)
        image, dt, scale = read_only(_thinned(frame.raw, step)), frame.dt, factor * step
        mask = _counted_mask(found, frame, step, settings) if usable else np.zeros(image.shape[:2], np.uint8)
        least_area = max(_LEAST_AREA, settings.min_area / scale**2 or _LEAST_AREA_SHARE * mask.size)
        confidence = _confidence(found, step) if usable else _UNKNOWN
        pieces, labels, specks = describe(measure(mask, 1), image, confidence, least_area, self._pieces)
        self._specks = max(specks, self._specks * math.exp(-dt / _SPECKS_S))

        known = self._animals[: self._used or 1]
        cover = match(known, self._templates, pieces, labels, image, _flow(found), step, dt)
        fragments.let_go(known, pieces, cover, labels, least_area, dt)
        animals = self._animals[: len(known) + len(pieces)]
        owners = share_out(animals, self._templates, pieces, cover, labels, image, least_area)
        lives.follow(animals, least_area, max(mask.shape), self._needs_video and not at_once, dt)
        fragments.join(animals, pieces, self._drifts, owners, least_area, at_once, dt)
        self._confirm_and_forget(animals, least_area, bool(found.validity), at_once, dt, settings)
        templates.learn(animals, self._templates, owners, image, dt)
        return Sightings(*to_tracks(animals, owners, scale, runs))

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


def _thinned(picture: Array, step: int) -> Array:
    return picture if step == 1 else cast(Array, picture[::step, ::step])


def _counted_mask(found: Segmentation, frame: WorkingFrame, step: int, settings: PipelineSettings) -> Image:
    mask = found.mask & ~frame.ignored if settings.ignore_mask else found.mask
    return np.ascontiguousarray(_thinned(mask, step))


def _confidence(found: Segmentation, step: int) -> Confidence:
    if not found.confidence:
        return _UNKNOWN
    confidence = np.asarray(found.confidence(), np.float32)
    if confidence.shape != found.mask.shape:  # a user's own method; the kernels check no bounds
        raise ValueError(
            f"A method's confidence must have its mask's shape {found.mask.shape}, not {confidence.shape}."
        )
    return read_only(_thinned(confidence, step))


def _flow(found: Segmentation) -> Floats:
    if not found.camera_motion:
        return _STILL_FLOW
    flow = read_only(np.asarray(found.camera_motion.flow, np.float64))
    return flow if math.isfinite(sum(map(sum, flow.tolist()))) else _STILL_FLOW


def warm_up() -> None:
    """Compile the tracker's kernels, on two shapes that meet."""
    side, tracker = 32, Tracker(needs_video=False)
    image, nothing = read_only(np.zeros((side, side, 3), np.uint8)), read_only(np.zeros((side, side), np.uint8))
    frame = WorkingFrame(image, 0.1, nothing, 0.0, Validity.VALID, read_only)
    for gap in (6, 3, 0):
        mask = nothing.copy()
        mask[4:10, 4:28] = mask[10 + gap : 16 + gap, 4:28] = 255
        tracker.update(frame, Segmentation(mask), False, measure(mask, 1).runs, 1, PipelineSettings())
