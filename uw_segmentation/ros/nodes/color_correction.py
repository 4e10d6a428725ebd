"""`color_correction_node`. Camera frames go in; corrected ones and their metrics come out."""

from contextlib import ExitStack
from typing import Any

import cv2
import numpy as np
from sensor_msgs.msg import Image as RawImage
from std_msgs.msg import Header

from ...core.clock import Clock
from ...core.kernels import read_only
from ...core.types import Image, Validity
from ...imaging.color.corrector import ColorCorrector
from ...imaging.cuts import CutDetector
from ...imaging.drawing import as_bgr
from ...imaging.exposure import exposure
from ...imaging.visibility import Loss, Visibility
from ...pipeline import warm_up
from ..messages import IMAGE_DEPTH, raw_message, stamp_ns
from ..settings import CameraSettings, ColorNodeSettings, corrector_parameters
from .camera import CameraNode

# Whether the camera sees is judged on this grid of single pixels.
_SAMPLE_SIZE = (96, 64)
_NOTHING_IGNORED = read_only(np.zeros(_SAMPLE_SIZE[::-1], np.uint8))


class ColorCorrectionNode(CameraNode):
    def settings_group(self) -> type[CameraSettings]:
        return ColorNodeSettings

    def build(self, undo: ExitStack) -> None:
        self._corrector = ColorCorrector()
        undo.callback(self.forget)
        self.configure(self.settings)
        self._image = self.publisher(RawImage, '~/image', IMAGE_DEPTH)
        super().build(undo)

    def warm_up(self, settings: Any) -> None:
        warm_up('otsu')  # the cheapest method whose warm-up runs every colour mode

    def configure(self, settings: Any) -> None:
        self._corrector.configure(**corrector_parameters(settings))

    def forget(self) -> None:
        self._corrector.reset()
        self._stamps, self._cuts, self._visibility = Clock(), CutDetector(), Visibility()

    def process(self, frame: Image, header: Header) -> Validity:
        self._image.publish(raw_message(self._corrector.process(frame, stamp_ns(header)), header))
        self.answer(header, self._corrector.metrics)
        return self._judge_view(frame, stamp_ns(header))

    def _judge_view(self, frame: Image, stamp: int) -> Validity:
        sample = read_only(as_bgr(cv2.resize(frame, _SAMPLE_SIZE, interpolation=cv2.INTER_NEAREST)))
        dt, broke_off = self._stamps.advance(stamp, self.settings)
        loss = self._visibility.observe(sample, _NOTHING_IGNORED, dt, self._cuts.is_cut(sample) or broke_off)
        _, validity = exposure(sample, _NOTHING_IGNORED)
        return Validity.OBSCURED if validity and loss is not Loss.NONE else validity
