"""Keeps the model under a moving camera.

Resampling the model at every frame would blur it away within a second. So it follows the camera in
whole pixels, and is resampled only when roll, zoom or perspective has added up. The rest, a pixel or
two, is taken up by resampling each frame once.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from ...core.motion import CameraMotion
from ...core.types import Image
from .camera_motion import TERMS, Flow, exact_support, fit_correction, match_patches, reach, sampling_maps
from .features import Planes
from .gaussians import AGE, MEAN, REST, Floats

# In working pixels: a misalignment that is not worth resampling a frame, and one that is worth resampling the model.
_NEGLIGIBLE, _WORTH_RESAMPLING = 0.15, 2.0
_LEAST_PATCHES, _LEAST_SHARE = 5, 0.2
# Drifting snow and ripples always suggest some motion. No motion wins with this share of that motion's support.
_STILL_SHARE = 0.6
_SETTLED_SECONDS = 1.0
_SEARCH_SIZE = 128
_NO_FLOW = np.zeros((2, TERMS))


class Camera:
    def __init__(self, height: int, width: int) -> None:
        self._half_size = np.array([width, height]) / 2
        self._maps = np.zeros((2, height, width), np.float32)
        self._flow = self._velocity = _NO_FLOW
        self._still_seconds = 0.0
        self.moved = False
        """Whether the model and the last frame are far enough apart to resample."""
        self.lost = False
        """Whether the model has texture, but too little of it was found in the last frame."""
        self.confident = False
        """Whether most of it was found."""

    def motion(self) -> CameraMotion:
        """How the ground moved in the picture since the frame before."""
        _, height, width = self._maps.shape
        return CameraMotion(self._velocity, (width, height), self.lost)

    def lose_sight(self) -> None:
        """Nothing can be told of the motion."""
        self._velocity = _NO_FLOW

    def follow(self, brightness: Planes, model: Planes, timers: Floats, covered: Image, dt: float) -> None:
        """Find the model in a frame, and move it, its timers and `covered` there, in place."""

        def track(guess: Flow) -> tuple[Flow, int, int]:
            for _ in range(2):
                matches, textured = match_patches(model[MEAN], timers[AGE], brightness, guess)
                for_stillness = exact_support(matches, self._flow - guess) / _STILL_SHARE
                if for_stillness >= len(matches):
                    return self._flow, len(matches), textured
                correction, agreeing = fit_correction(matches)
                if for_stillness >= exact_support(matches, correction):
                    return self._flow, agreeing, textured
                guess = guess + correction
                if reach(correction, 0) < 0.5:
                    break
            return guess, agreeing, textured

        flow, agreeing, textured = track(self._flow + self._velocity)
        if textured >= _LEAST_PATCHES and agreeing < textured / 2:
            searched = track(_search(model[MEAN], brightness))
            if searched[1] > agreeing:
                flow, agreeing, textured = searched
        self.confident = agreeing >= max(_LEAST_PATCHES, textured / 2)
        supported = agreeing >= max(_LEAST_PATCHES, _LEAST_SHARE * textured)
        self.lost = not supported and textured >= 2 * _LEAST_PATCHES
        if not supported:
            self.lose_sight()
            return
        self._still_seconds = self._still_seconds + dt if flow is self._flow else 0.0
        self._velocity, self._flow = flow - self._flow, flow
        self.moved = reach(flow, 0) > _NEGLIGIBLE
        if self.moved:
            self._catch_up(model, timers, covered)

    def to_model(self, image: Image) -> Image:
        """A frame as the model sees it."""
        sampling_maps(self._flow, False, self._maps)
        return self._resampled(image, cv2.INTER_LINEAR)

    def to_frame(self, image: NDArray[np.generic]) -> Image:
        """The inverse of `to_model`."""
        sampling_maps(self._flow, True, self._maps)
        return self._resampled(image, cv2.INTER_LINEAR)

    def _resampled(self, image: NDArray[np.generic], method: int, border: int = cv2.BORDER_REPLICATE) -> Image:
        return cv2.remap(image, self._maps[0], self._maps[1], method, None, border)

    def _catch_up(self, model: Planes, timers: Floats, covered: Image) -> None:
        if reach(self._flow, 1) > _WORTH_RESAMPLING or self._still_seconds > _SETTLED_SECONDS:
            sampling_maps(self._flow, True, self._maps)
            for number, plane in enumerate((*model, *timers[REST:], covered)):
                plane[:] = self._resampled(plane, cv2.INTER_CUBIC if number < MEAN + 3 else cv2.INTER_LINEAR)
            timers[AGE] = self._resampled(timers[AGE], cv2.INTER_NEAREST, cv2.BORDER_CONSTANT)
            self._flow, self.moved = _NO_FLOW, False
        elif np.abs(self._flow[:, 0]).max() > 1:
            steps = self._flow[:, 0].round()
            for planes in (model, timers, covered[None]):
                _slide(planes, int(steps[0]), int(steps[1]))
            # The same flow about its new origin, less what the model has now done itself.
            u, v = (-steps / self._half_size).tolist()
            recentred = np.eye(TERMS)
            recentred[1:, 0], recentred[3:5, 1], recentred[4:, 2] = (u, v, u * u, u * v, v * v), (2 * u, v), (u, 2 * v)
            self._flow = self._flow @ recentred
            self._flow[:, 0] -= steps


def _slide(planes: NDArray[np.generic], dx: int, dy: int) -> None:
    """Move planes by whole pixels, leaving zeros behind: ground of age 0 is seeded anew."""
    _, height, width = planes.shape
    dx, dy = min(max(dx, -width), width), min(max(dy, -height), height)
    flat, offset = planes.reshape(-1), dy * width + dx
    if offset > 0:
        flat[offset:] = flat[:-offset]
    elif offset < 0:
        flat[:offset] = flat[-offset:]
    planes[:, : max(dy, 0)] = planes[:, height + min(dy, 0) :] = 0
    planes[:, :, : max(dx, 0)] = planes[:, :, width + min(dx, 0) :] = 0


def _search(model: Planes, frame: Planes) -> Flow:
    """The shift, of any size, that best lays one plane on the other."""
    height, width = model.shape
    size = _SEARCH_SIZE, _SEARCH_SIZE // 2
    small = [cv2.resize(plane.astype(np.float32), size, interpolation=cv2.INTER_AREA) for plane in (model, frame)]
    (dx, dy), _ = cv2.phaseCorrelate(
        *(plane - plane.mean() for plane in small), cv2.createHanningWindow(size, cv2.CV_32F)
    )
    flow = _NO_FLOW.copy()
    flow[:, 0] = dx * width / size[0], dy * height / size[1]
    return flow
