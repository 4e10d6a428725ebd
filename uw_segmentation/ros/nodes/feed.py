"""An image subscription that matches its publisher. A topic goes in; its messages, or why none arrive, come out."""

import functools
import importlib
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.subscription import SubscriptionEventCallbacks  # type: ignore[attr-defined]  # moved after Humble
from sensor_msgs.msg import CompressedImage
from sensor_msgs.msg import Image as RawImage

from ..transport import large_frame_advice

_RAW, _COMPRESSED = 'sensor_msgs/msg/Image', 'sensor_msgs/msg/CompressedImage'
IMAGE_TYPES = {_RAW: RawImage, _COMPRESSED: CompressedImage}
_VIDEO_TYPES = ('foxglove_msgs/msg/CompressedVideo', 'ffmpeg_image_transport_msgs/msg/FFMPEGPacket')
# Ten seconds of video, so that no packet is lost while the node is held up.
_PACKET_DEPTH = 300
# A killed publisher stays in the graph for many seconds. After this much silence, another kind gets its turn.
_PATIENCE_S = 1.5


class _Kind(NamedTuple):
    """A way of publishing or subscribing."""

    reliable: bool
    type_name: str

    def __str__(self) -> str:
        return f'{self.type_name}, {"reliable" if self.reliable else "best effort"}'


class Feed:
    """Call `follow` several times a second. With `video`, `on_message` gets the packets of video topics too."""

    def __init__(
        self, node: Node, topic: str, on_message: Callable[[Any], None], depth: int, video: bool = False
    ) -> None:
        self._node, self._topic, self._on_message, self._depth = node, topic, on_message, depth
        self._video = video
        self._accepted = (*IMAGE_TYPES, *(_VIDEO_TYPES if video else ()))
        self.name: str = node.resolve_topic_name(topic)
        self._subscription: Any = None
        self._kind: _Kind | None = None
        self._offered: list[_Kind] = []
        self._last_activity = 0.0
        """When a message last came, or the subscription last changed."""

    def follow(self, reliability: str = 'auto') -> None:
        """Subscribe in the way that suits the topic's publishers now."""

        def kind(type_name: str, reliable: bool) -> _Kind:
            return _Kind(reliable if reliability == 'auto' else reliability == 'reliable', type_name)

        # Best effort sorts first, and hears both sorts of publisher.
        usable = [each for each in self._publishers() if each.type_name in self._accepted and _load(each.type_name)]
        offered = sorted({kind(each.type_name, each.reliable) for each in usable})
        if not offered:
            # Waiting reliably loses no first frame: a best-effort publisher does not match until we have changed.
            self._subscribe(kind(_COMPRESSED if self.name.endswith('/compressed') else _RAW, reliable=True))
        elif self._kind not in offered or set(offered) - set(self._offered):
            self._subscribe(offered[0])
        elif time.monotonic() - self._last_activity > _PATIENCE_S:
            self._subscribe(offered[(offered.index(self._kind) + 1) % len(offered)])
        self._offered = offered

    def close(self) -> None:
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
        self._subscription = self._kind = None

    def explain_rivals(self) -> str:
        """A sentence if several publishers share the topic, and otherwise ''."""
        infos = self._node.get_publishers_info_by_topic(self._topic)
        if len(infos) < 2:
            return ''
        names = ', '.join(sorted(f'{info.node_namespace.rstrip("/")}/{info.node_name}' for info in infos))
        return f'There are {len(infos)} publishers on {self.name}, whose frames would mix: {names}.'

    def explain_silence(self) -> str:
        publishers = self._publishers()
        if not publishers:
            return f'No publisher on {self.name}. {self._alternatives()}'
        if not self._offered:
            type_name = publishers[0].type_name
            if type_name in self._accepted:
                package = type_name.partition('/')[0]
                return f'{self.name} is a {type_name}, but the ROS package {package} is not installed here.'
            return f'Wrong type on {self.name}: {type_name}, not {" or ".join(self._accepted)}. {self._alternatives()}'
        if self._kind and self._kind.reliable and not any(each.reliable for each in publishers):
            return f'The publisher on {self.name} is best effort, but reliability is reliable. Set it to auto.'
        return f'The publisher on {self.name} is matched but silent. {large_frame_advice()}'.rstrip()

    def _publishers(self) -> list[_Kind]:
        return [
            _Kind(info.qos_profile.reliability != ReliabilityPolicy.BEST_EFFORT, info.topic_type)
            for info in self._node.get_publishers_info_by_topic(self._topic)
        ]

    def _alternatives(self) -> str:
        own = self._node.resolve_topic_name('~') + '/'
        topics = [
            name
            for name, types in self._node.get_topic_names_and_types()
            if any(each in self._accepted for each in types)
            and not name.startswith(own)
            and name != self.name
            and self._node.count_publishers(name)
        ]
        if topics:
            return f'Image topics that exist: {", ".join(sorted(topics))}.'
        return 'No other image topic exists: is the camera driver running, with the same ROS_DOMAIN_ID?'

    def _subscribe(self, kind: _Kind) -> None:
        if kind == self._kind:
            return
        self.close()
        depth = _PACKET_DEPTH if self._video and kind.type_name != _RAW else self._depth
        policy = ReliabilityPolicy.RELIABLE if kind.reliable else ReliabilityPolicy.BEST_EFFORT
        self._subscription = self._node.create_subscription(
            _load(kind.type_name),
            self._topic,
            self._receive,
            QoSProfile(depth=depth, reliability=policy),
            # The stock warning about a mismatch would be untrue a moment later.
            event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
        )
        if time.monotonic() - self._last_activity > 2 * _PATIENCE_S or kind not in self._offered:
            self._node.get_logger().info(f'Subscribed to {self.name} ({kind}).')
        self._kind, self._last_activity = kind, time.monotonic()

    def _receive(self, message: Any) -> None:
        self._last_activity = time.monotonic()
        self._on_message(message)


@functools.cache
def _load(type_name: str) -> Any:
    """The class of a message type, or None if its package is not installed."""
    package, _, name = type_name.split('/')
    try:
        return getattr(importlib.import_module(f'{package}.msg'), name, None)
    except ImportError:
        return None
