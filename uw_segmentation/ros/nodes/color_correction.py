"""`color_correction_node`. Camera frames go in; corrected ones and their metrics come out."""

from typing import Any

from sensor_msgs.msg import Image as RawImage

from ...imaging.color.corrector import ColorCorrector
from ...pipeline import warm_up
from ..messages import IMAGE_DEPTH, ImageMessage, raw_message, stamp_ns
from ..settings import CameraSettings, ColorNodeSettings
from .camera import CameraNode


class ColorCorrectionNode(CameraNode):
    def settings_group(self) -> type[CameraSettings]:
        return ColorNodeSettings

    def set_up(self, settings: Any) -> None:
        self._corrector = ColorCorrector()
        self.configure(settings)
        self._image = self.create_publisher(RawImage, '~/image', IMAGE_DEPTH)

    def warm_up(self) -> None:
        warm_up('otsu')  # the cheapest method whose warm-up runs every colour mode

    def configure(self, settings: Any) -> None:
        self._corrector.configure(**{name: getattr(settings, name) for name in vars(self._corrector.settings)})

    def forget(self) -> None:
        self._corrector.reset()

    def process(self, message: ImageMessage) -> None:
        header = message.header
        corrected = self._corrector.process(self.decode(message), stamp_ns(header))
        self._image.publish(raw_message(corrected, header))
        self.answer(header, self._corrector.metrics)
