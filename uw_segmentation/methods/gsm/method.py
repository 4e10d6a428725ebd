"""The Gaussian Switch Model as a method: when to learn a scene, when to sit out, and when to start afresh."""

import cv2
import numpy as np

from ...core.types import Image, Segmentation, Validity, WorkingFrame
from ..algorithm import Algorithm
from .scene import Scene
from .settings import GsmSettings

_DOUBT_SECONDS = 0.15
# Shares of the frame that are too much foreground to believe: in any case, once the ground's
# texture is lost, and from one frame to the next.
_FLOOD, _FLOOD_WHEN_LOST, _SUDDEN_FLOOD = 0.85, 0.1, 0.2
# A blind frame this many levels from the last one learned is a blackout, and not simply black water.
_BLACKOUT_LEVELS = 12


class Gsm(Algorithm[GsmSettings]):
    METRICS = ('learning',)
    FOLLOWS_CAMERA = True
    RELEARN = ('decision', 'color')

    def reset(self) -> None:
        self._scene: Scene | None = None
        self._doubted_seconds = self._believed_share = 0.0
        self._last_level: float | None = None

    def segment(self, frame: WorkingFrame) -> Segmentation:
        if self.settings.relearn and self._doubted_seconds >= _DOUBT_SECONDS:
            self.reset()
        scene = self._scene = self._scene or Scene(*frame.ignored.shape)
        learning, blacked_out = scene.learning, self.settings.relearn and self._is_blackout(frame)
        if blacked_out:
            mask = np.zeros(frame.ignored.shape, np.uint8)
            scene.camera.lose_sight()
        else:
            mask = scene.segment(frame, self.settings)
            if self.settings.relearn and not learning:
                self._weigh_doubt(scene, cv2.countNonZero(mask) / mask.size, frame.dt)
        validity = Validity.LEARNING if learning else frame.validity
        if self._doubted_seconds > 0:
            learning, validity = True, Validity.TRACKING_LOST if scene.camera.lost else Validity.LEARNING
        confidence = None if blacked_out else lambda: scene.confidence(self.settings)
        return Segmentation(mask, {'learning': int(learning)}, validity, scene.camera.motion(), confidence)

    def learn(self) -> None:
        if self._scene:
            self._scene.learn(self.settings)

    def background(self) -> Image | None:
        return self._scene.background(self.settings) if self._scene else None

    def _is_blackout(self, frame: WorkingFrame) -> bool:
        if frame.blind and self._last_level is not None and abs(frame.level - self._last_level) > _BLACKOUT_LEVELS:
            return True
        self._last_level = frame.level
        return False

    def _weigh_doubt(self, scene: Scene, share: float, dt: float) -> None:
        sudden = share - self._believed_share > _SUDDEN_FLOOD and not scene.camera.confident
        if sudden or share > (_FLOOD_WHEN_LOST if scene.camera.lost else _FLOOD):
            self._doubted_seconds += dt + 1e-6
        else:
            self._doubted_seconds, self._believed_share = 0.0, share
