"""`gsm_node`, `kmeans_node` and `network_node`. Frames go in; masks, metrics, tracks and pictures come out."""

from contextlib import ExitStack
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor
from sensor_msgs.msg import CompressedImage
from sensor_msgs.msg import Image as RawImage
from std_msgs.msg import Float64, Header

from ...core.types import Image, Validity
from ...imaging.drawing import cut_out
from ...methods.registry import find_method
from ...pipeline import Segmenter, warm_up
from ..messages import IMAGE_DEPTH, METRICS_DEPTH, png_message, raw_message, stamp_ns
from ..settings import CameraSettings, segmenter_settings
from .camera import CameraNode
from .diagnosis import Fault
from .overlay import Overlay
from .tracks import TrackOutputs


class SegmentationNode(CameraNode):
    def settings_group(self) -> type[CameraSettings]:
        # Which parameters there are depends on this one.
        self._method = str(self.given.pop('method', self.default_name))
        descriptor = ParameterDescriptor(
            description='The method: one of ours, an entry point or module:Class.', read_only=True
        )
        self.redeclare('method', self._method, descriptor)
        return segmenter_settings(self._method)

    def build(self, undo: ExitStack) -> None:
        self._segmenter = Segmenter(self._method, self.settings)
        self._tracks = TrackOutputs(self, self.settings, self.busy)
        self._overlay = Overlay(self, self.settings)
        undo.callback(self._free)
        self._mask = self.publisher(RawImage, '~/mask', IMAGE_DEPTH)
        self._fraction = self.publisher(Float64, '~/foreground_fraction', METRICS_DEPTH)
        self._png = self.publisher(CompressedImage, '~/mask/compressed', IMAGE_DEPTH)
        self._foreground = self.publisher(RawImage, '~/foreground', IMAGE_DEPTH)
        has_background = find_method(self._method).needs_video
        self._background = self.publisher(RawImage, '~/background', IMAGE_DEPTH) if has_background else None
        super().build(undo)

    def start(self, undo: ExitStack) -> None:
        self._tracks.start(undo)
        self._overlay.start(undo)
        super().start(undo)

    def warm_up(self, settings: Any) -> None:
        warm_up(self._method, settings)

    def configure(self, settings: Any) -> None:
        self._segmenter.configure(**vars(settings))
        self._tracks.configure(settings)
        self._overlay.configure(settings)

    def forget(self) -> None:
        self._segmenter.reset()
        self._tracks.target.reset()

    def process(self, frame: Image, header: Header) -> Validity:
        """A frame's way from its topic to the mask's."""
        result = self._segmenter.process(
            frame, stamp_ns(header), on_mask=lambda mask: self._mask.publish(raw_message(mask, header))
        )
        target = self._tracks.publish(result, header)
        self._fraction.publish(Float64(data=float(result.metrics['foreground_fraction'])))
        metrics = result.metrics | {'target_id': self._tracks.target.id, 'target_visible': int(target is not None)}
        self.answer(header, metrics, '' if result.validity else f'Not valid: {result.validity.value}.')
        self._publish_pictures(frame, result.mask, header)
        self._overlay.offer(frame, result, target, header)
        return result.validity

    def largest_output_bytes(self, frame: Image) -> int:
        in_color = any(each and each.get_subscription_count() for each in (self._foreground, self._background))
        return int(frame.shape[0] * frame.shape[1]) * (3 if in_color else 1)

    def faults(self) -> list[Fault]:
        return self._tracks.faults()

    def _publish_pictures(self, frame: Image, mask: Image, header: Header) -> None:
        if self._png.get_subscription_count():
            self._png.publish(png_message(mask, header))
        if self._foreground.get_subscription_count():
            self._foreground.publish(raw_message(cut_out(self._segmenter.corrected(frame), mask), header))
        if self._background and self._background.get_subscription_count():
            background = self._segmenter.background()
            if background is not None:
                self._background.publish(raw_message(background, header))

    def _free(self) -> None:
        del self._segmenter, self._tracks, self._overlay
