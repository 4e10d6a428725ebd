"""OpenCV's background subtractors: the frames of a video go in, and masks of what moves come out.

They have the library's defaults, but no label for shadows.
"""

from abc import abstractmethod

import cv2

from ...core.types import Image, Segmentation, Validity, WorkingFrame
from ..algorithm import Algorithm
from .settings import BaselineSettings


class _Subtractor(Algorithm[BaselineSettings]):
    learning_frames = 1
    """How many frames it must see before its masks are valid."""

    @abstractmethod
    def _new_model(self) -> 'cv2.BackgroundSubtractor': ...

    def reset(self) -> None:
        self._model = self._new_model()
        self._frames_seen = 0

    def segment(self, frame: WorkingFrame) -> Segmentation:
        self._frames_seen += 1
        validity = Validity.VALID if self._frames_seen > self.learning_frames else Validity.LEARNING
        return Segmentation(self._model.apply(frame.corrected), validity=validity)

    def background(self) -> Image | None:
        return self._model.getBackgroundImage() if self._frames_seen else None


class Mog2(_Subtractor):
    def _new_model(self) -> 'cv2.BackgroundSubtractor':
        return cv2.createBackgroundSubtractorMOG2(detectShadows=False)


class Knn(_Subtractor):
    learning_frames = 4  # until then it has too few samples, and calls everything foreground

    def _new_model(self) -> 'cv2.BackgroundSubtractor':
        return cv2.createBackgroundSubtractorKNN(detectShadows=False)

    def segment(self, frame: WorkingFrame) -> Segmentation:
        cv2.setRNGSeed(self._frames_seen + 1)  # it draws on the thread's generator, and runs must repeat
        return super().segment(frame)
