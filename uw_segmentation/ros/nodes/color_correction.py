"""`color_correction_node`."""

from typing import Any

from sensor_msgs.msg import Image as RawImage
from std_msgs.msg import Header

from ...core.types import Image
from ...imaging.color.corrector import ColorCorrector
from ...pipeline import warm_up
from ..messages import IMAGE_DEPTH, raw_message, stamp_ns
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
        warm_up('otsu')  # the least that reaches every colour mode

    def configure(self, settings: Any) -> None:
        self._corrector.configure(**{name: getattr(settings, name) for name in vars(self._corrector.settings)})

    def forget(self) -> None:
        self._corrector.reset()

    def process(self, frame: Image, header: Header) -> None:
        self._image.publish(raw_message(self._corrector.process(frame, stamp_ns(header)), header))
        self.answer(header, self._corrector.metrics)
