"""Finds out how a camera sees. `camera_info` and settings go in; a `Lens`, or why there is none, comes out."""

import functools
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo

from ...tracking.bearings import Calibration, Lens, Size
from .base import BaseNode
from .polling import Unspun, poll

_TOPIC = 'camera_info'
_TRANSPORTS = ('compressed', 'ffmpeg', 'foxglove', 'h264', 'h265')
_ANY_PUBLISHER = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
_LATCHED = QoSProfile(depth=1, reliability=ReliabilityPolicy.RELIABLE, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def sibling_topic(image_topic: str) -> str:
    """Where image_transport's convention puts the `camera_info` of an image topic, given by its full name."""
    *parents, last = image_topic.split('/')
    if last in _TRANSPORTS and parents[-1].startswith(('image', 'raw')):
        parents.pop()
    return '/'.join([*parents, _TOPIC])


def camera_info_topic(node: BaseNode) -> str:
    """As the user remapped it, or else beside the node's `image_raw`."""
    topic: str = node.resolve_topic_name(_TOPIC)
    remapped = topic != node.resolve_topic_name(_TOPIC, only_expand=True)
    return topic if remapped else sibling_topic(node.resolve_topic_name('image_raw'))


class Optics:
    """Call `follow` now and then while the node is active. Any thread may ask for the `lens`."""

    def __init__(self, node: BaseNode) -> None:
        self._node, self._image_topic = node, node.resolve_topic_name('image_raw')
        self._topic = camera_info_topic(node)
        self._subscription: Any = None
        self._quality: QoSProfile | None = None
        self._calibration: Calibration | None = None

    def follow(self) -> None:
        """Subscribe in the way that suits the publishers. One that latches may never publish again."""
        offers = [info.qos_profile for info in self._node.get_publishers_info_by_topic(self._topic)]
        latched = {(offer.reliability, offer.durability) for offer in offers} == {
            (_LATCHED.reliability, _LATCHED.durability)
        }
        quality = _LATCHED if latched else _ANY_PUBLISHER
        if quality is not self._quality:
            self.close()
            self._quality = quality
            self._subscription = self._node.create_subscription(
                CameraInfo, self._topic, self._receive, quality, callback_group=Unspun()
            )

    def close(self) -> None:
        if self._subscription is not None:
            poll(self._subscription)
            self._node.destroy_subscription(self._subscription)
        self._quality = None

    def lens(self, size: Size, settings: Any) -> Lens:
        """For the camera's images of `size`. With none, this raises `ValueError` with the reason."""
        if self._subscription is not None:
            poll(self._subscription)
        named_rectified = 'image_rect' in self._image_topic
        rectified = named_rectified if settings.image_geometry == 'auto' else settings.image_geometry == 'rectified'
        lens = self._in_air(size, rectified, settings.field_of_view)
        return lens.behind_flat_port() if settings.flat_port else lens

    def _in_air(self, size: Size, rectified: bool, field_of_view: float) -> Lens:
        reason = f'nothing has arrived on {self._topic}'
        if calibration := self._calibration:
            try:
                return _calibrated_lens(calibration, size, rectified)
            except ValueError as error:
                reason = f'{self._topic} cannot serve, since {error}'
        if not field_of_view:
            raise ValueError(f'No bearing: {reason}, and field_of_view is not set.')
        return Lens.from_field_of_view(field_of_view, size)

    def _receive(self, info: CameraInfo) -> None:
        roi = info.roi
        self._calibration = Calibration(
            size=(info.width, info.height),
            k=tuple(info.k),
            distortion_model=info.distortion_model,
            d=tuple(info.d),
            r=tuple(info.r),
            p=tuple(info.p),
            binning=(info.binning_x, info.binning_y),
            roi=(roi.x_offset, roi.y_offset, roi.width, roi.height),
            do_rectify=roi.do_rectify,
        )


_calibrated_lens = functools.lru_cache(maxsize=1)(Lens.from_calibration)
