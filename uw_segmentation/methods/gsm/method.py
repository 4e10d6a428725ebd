"""The `gsm` method. A working frame goes to the published model or to ours, and its evidence to a spatial model."""

from collections.abc import Callable

import numpy as np

from ...core.motion import CameraMotion
from ...core.types import Confidence, Image, Segmentation, Validity, WorkingFrame
from ..algorithm import Algorithm
from .network import EvidenceNetwork, shipped_network
from .published import PublishedModel
from .scene import Scene
from .settings import GsmSettings
from .spatial.labelling import Evidence, label, probability_of

# A blind frame this many grey levels from the last one learned is a blackout, and not simply black water.
_BLACKOUT_LEVELS = 12
# Darkness that follows so much foreground is that foreground, at the lens.
_LOOMING_SHARE = 0.2


class Gsm(Algorithm[GsmSettings]):
    METRICS = ('learning',)
    FOLLOWS_CAMERA = True
    RELEARN = ('decision',)

    def __init__(self, settings: GsmSettings, network: EvidenceNetwork | None = None) -> None:
        self._network = network
        super().__init__(settings)

    def reset(self) -> None:
        self._published: PublishedModel | None = None
        self._scene: Scene | None = None
        self._unlearned: tuple[Confidence, float] | None = None
        self._blind_seconds = 0.0
        self._last_level: float | None = None
        self._sees_corrected = self.settings.color == 'paper'

    def segment(self, frame: WorkingFrame) -> Segmentation:
        # Our own correction adds nothing that the model could use, and its changing gains would move the labels.
        if self._sees_corrected != (self.settings.color == 'paper'):
            self.reset()
        image = frame.corrected if self._sees_corrected else frame.raw
        if self.settings.decision == 'vote':
            return self._as_published(frame, image)
        height, width, _ = image.shape
        scene = self._scene = self._scene or Scene(height, width, self._network or shipped_network(height, width))
        if self.settings.relearn and self._is_blackout(frame):
            covered = scene.foreground_share > _LOOMING_SHARE and self._blind_seconds <= self.settings.rest_time
            mask = np.full(image.shape[:2], 255 * covered, np.uint8)
            return Segmentation(mask, {'learning': int(scene.learning.running)}, frame.validity, _still(image))
        evidence = scene.weigh(frame, image, self.settings)
        probability = probability_of(evidence)
        self._unlearned = probability, frame.dt
        return self._labelled(evidence, lambda: probability, image, scene.learning.running, scene.motion)

    def learn(self) -> None:
        if self._scene and self._unlearned:
            (probability, dt), self._unlearned = self._unlearned, None
            self._scene.learn(probability, dt, self.settings)

    def background(self) -> Image | None:
        model = self._scene.background if self._scene else self._published
        return model.picture() if model else None

    def _as_published(self, frame: WorkingFrame, image: Image) -> Segmentation:
        self._published = self._published or PublishedModel(image, self.settings)
        learning = self._published.learning.running
        evidence = self._published.compare_and_learn(image, frame.dt, self.settings)
        return self._labelled(evidence, lambda: probability_of(evidence), image, learning, _still(image))

    def _labelled(
        self,
        evidence: Evidence,
        confidence: Callable[[], Confidence],
        image: Image,
        learning: bool,
        motion: CameraMotion,
    ) -> Segmentation:
        validity = Validity.LEARNING if learning else Validity.TRACKING_LOST if motion.lost else Validity.VALID
        mask = label(evidence, image, self.settings, keep_sure=self.settings.decision != 'vote')
        return Segmentation(mask, {'learning': int(learning)}, validity, motion, confidence)

    def _is_blackout(self, frame: WorkingFrame) -> bool:
        if frame.blind and self._last_level is not None and abs(frame.level - self._last_level) > _BLACKOUT_LEVELS:
            self._blind_seconds += frame.dt
            return True
        self._last_level, self._blind_seconds = frame.level, 0.0
        return False


def _still(image: Image) -> CameraMotion:
    return CameraMotion.still((image.shape[1], image.shape[0]))
