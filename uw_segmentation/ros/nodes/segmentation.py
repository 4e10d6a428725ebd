"""`gsm_node` and `kmeans_node`. Camera frames go in; masks, metrics, the target and pictures come out."""

from typing import Any

from geometry_msgs.msg import Point, PointStamped
from rcl_interfaces.msg import ParameterDescriptor
from sensor_msgs.msg import CompressedImage
from sensor_msgs.msg import Image as RawImage
from std_msgs.msg import Float64, Header

from ...core.result import Result
from ...core.types import Image
from ...imaging.drawing import cut_out, overlay
from ...methods.registry import find_method
from ...pipeline import Segmenter, warm_up
from ..messages import IMAGE_DEPTH, METRICS_DEPTH, ImageMessage, jpeg_message, png_message, raw_message, stamp_ns
from ..settings import CameraSettings, segmenter_settings
from .camera import CameraNode
from .target import Target


class SegmentationNode(CameraNode):
    def settings_group(self) -> type[CameraSettings]:
        # Which parameters there are depends on this one.
        self._method = str(self.given.pop('method', self.default_name))
        descriptor = ParameterDescriptor(
            description='The method: one of ours, an entry point or module:Class.', read_only=True
        )
        self.redeclare('method', self._method, descriptor)
        return segmenter_settings(self._method)

    def set_up(self, settings: Any) -> None:
        self._segmenter = Segmenter(self._method, settings)
        self._target = Target()
        self._mask = self.create_publisher(RawImage, '~/mask', IMAGE_DEPTH)
        self._fraction = self.create_publisher(Float64, '~/foreground_fraction', METRICS_DEPTH)
        self._point = self.create_publisher(PointStamped, '~/target', METRICS_DEPTH)
        self._png = self.create_publisher(CompressedImage, '~/mask/compressed', IMAGE_DEPTH)
        self._overlay = self.create_publisher(CompressedImage, '~/overlay/compressed', IMAGE_DEPTH)
        self._foreground = self.create_publisher(RawImage, '~/foreground', IMAGE_DEPTH)
        has_background = find_method(self._method).needs_video
        self._background = self.create_publisher(RawImage, '~/background', IMAGE_DEPTH) if has_background else None

    def warm_up(self) -> None:
        warm_up(self._method, self._segmenter.settings)

    def configure(self, settings: Any) -> None:
        self._segmenter.configure(**vars(settings))

    def forget(self) -> None:
        self._segmenter.reset()
        self._target.release()

    def process(self, message: ImageMessage) -> None:
        """A frame's way from its topic to the mask's."""
        header = message.header
        frame = self.decode(message)
        result = self._segmenter.process(
            frame, stamp_ns(header), on_mask=lambda mask: self._mask.publish(raw_message(mask, header))
        )
        self._publish_target(result, header)
        self._fraction.publish(Float64(data=float(result.metrics['foreground_fraction'])))
        self.answer(header, result.metrics, '' if result.validity else f'Not valid: {result.validity.value}.')
        self._publish_pictures(frame, result.mask, header)

    def _publish_target(self, result: Result, header: Header) -> None:
        height, width = result.mask.shape
        if not result.validity:
            self._target.release()
        elif place := self._target.follow(result.objects, width, height):
            self._point.publish(PointStamped(header=header, point=Point(x=place[0], y=place[1])))

    def _publish_pictures(self, frame: Image, mask: Image, header: Header) -> None:
        if self._png.get_subscription_count():
            self._png.publish(png_message(mask, header))
        wants_overlay, wants_foreground = (each.get_subscription_count() for each in (self._overlay, self._foreground))
        if wants_overlay or wants_foreground:
            corrected = self._segmenter.corrected(frame)
            if wants_overlay:
                self._overlay.publish(jpeg_message(overlay(corrected, mask), header))
            if wants_foreground:
                self._foreground.publish(raw_message(cut_out(corrected, mask), header))
        if self._background and self._background.get_subscription_count():
            background = self._segmenter.background()
            if background is not None:
                self._background.publish(raw_message(background, header))
