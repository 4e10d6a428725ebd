"""Follows the camera. The background and a frame go in; the motion from one to the other comes out."""

from typing import NamedTuple

import cv2
import numpy as np

from ...core.motion import CameraMotion
from .patches import TERMS, Flow, Plane, exact_support, fit_correction, match_patches

# A smaller motion is left to add up, since each resampling blurs the background.
_NEGLIGIBLE_PX = 0.15
# A larger correction to the guess is worth a second round of matching.
_LARGE_CORRECTION_PX = 0.5
# A flow is believed if this many patches, and this share of those with texture, agree with it.
_LEAST_PATCHES, _LEAST_SHARE = 5, 0.2
# Drifting snow and ripples always suggest some motion. No motion wins with this share of that motion's support.
_STILL_SHARE = 0.6
_SEARCH_SIZE = 128, 64
_NO_FLOW = np.zeros((2, TERMS))


class Alignment(NamedTuple):
    flow: Flow
    agreeing: int
    """The number of patches that were found where the flow puts them."""
    sought: int
    """The number of patches that are in view, and have texture."""

    @property
    def confident(self) -> bool:
        return self.agreeing >= max(_LEAST_PATCHES, self.sought / 2)

    @property
    def supported(self) -> bool:
        return self.agreeing >= max(_LEAST_PATCHES, _LEAST_SHARE * self.sought)

    @property
    def lost(self) -> bool:
        return not self.supported and self.sought >= 2 * _LEAST_PATCHES

    def motion(self, size: tuple[int, int]) -> CameraMotion:
        if self.supported and moves(self.flow) and _reach(self.flow) > _NEGLIGIBLE_PX:
            return CameraMotion(self.flow, size)
        return CameraMotion.still(size, self.lost)


NOT_ALIGNED = Alignment(_NO_FLOW, 0, 0)


def align(
    background: Plane, last_frame: Plane | None, hidden: Plane, frame: Plane, guess: Flow = _NO_FLOW
) -> Alignment:
    """Find the background in the frame, by its parts where `hidden` is near 0.

    Matching the background does not drift. But parallax and a jolt both spoil it, and then the last frame serves,
    if it is given.
    """
    found = _refine(background, hidden, frame, guess)
    if found.confident or last_frame is None:
        return found
    too_plain_to_tell = found.sought < _LEAST_PATCHES
    if not (moves(guess) or moves(found.flow)) and (found.agreeing >= _LEAST_PATCHES or too_plain_to_tell):
        # A camera that was still is still while some of the ground says so. The rest is waves, or an animal.
        return found._replace(sought=found.agreeing)
    coarse = _refine_at_half_size(last_frame, hidden, frame, guess)
    if moves(coarse.flow) or moves(guess):
        found = max(found, _refine(background, hidden, frame, coarse.flow), key=_agreeing)
    if found.confident or (found.supported and not moves(found.flow)):
        return found
    found = max(found, _refine(last_frame, hidden, frame, coarse.flow), key=_agreeing)
    return coarse if coarse.supported and not found.supported else found


def moves(flow: Flow) -> bool:
    return bool(np.count_nonzero(flow))  # several times as quick as `any`


def _agreeing(alignment: Alignment) -> int:
    return alignment.agreeing


def _refine_at_half_size(before: Plane, hidden: Plane, frame: Plane, guess: Flow) -> Alignment:
    """Patches reach twice as far there. Beyond that, a search for the best shift gives them a start."""
    before, hidden, frame = (cv2.pyrDown(plane) for plane in (before, hidden, frame))
    found = _refine(before, hidden, frame, guess / 2)
    if not found.confident:
        found = max(found, _refine(before, hidden, frame, _search(before, frame)), key=_agreeing)
    return found._replace(flow=2 * found.flow)


def _refine(background: Plane, hidden: Plane, frame: Plane, guess: Flow) -> Alignment:
    for _ in range(2):
        matches, sought = match_patches(background, hidden, frame, guess)
        for_stillness = exact_support(matches, -guess) / _STILL_SHARE
        if for_stillness >= len(matches):
            return Alignment(_NO_FLOW, len(matches), sought)
        correction, agreeing = fit_correction(matches)
        if for_stillness >= exact_support(matches, correction):
            return Alignment(_NO_FLOW, agreeing, sought)
        guess = guess + correction
        if _reach(correction) < _LARGE_CORRECTION_PX:
            break
    return Alignment(guess, agreeing, sought)


def _reach(flow: Flow) -> float:
    """The furthest that a flow can move any pixel along either axis."""
    return max(sum(map(abs, terms)) for terms in flow.tolist())


def _search(background: Plane, frame: Plane) -> Flow:
    """The shift, of any size, that best lays one plane on the other."""
    small = [cv2.resize(plane, _SEARCH_SIZE) for plane in (background, frame)]
    window = cv2.createHanningWindow(_SEARCH_SIZE, cv2.CV_32F)
    shift, _ = cv2.phaseCorrelate(*(plane - plane.mean() for plane in small), window)
    flow = _NO_FLOW.copy()
    flow[:, 0] = np.multiply(shift, frame.shape[::-1]) / _SEARCH_SIZE
    return flow
