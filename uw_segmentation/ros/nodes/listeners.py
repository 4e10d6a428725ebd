"""The nodes that a replay waits for. The ROS graph goes in; a `Listener` for each node that answers frames comes out.

Our nodes answer each frame on `~/metrics`. Anyone else's answers with its mask, under the frame's stamp.
"""

import time
from collections.abc import Collection
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.node import Node
from std_msgs.msg import Header
from std_srvs.srv import Trigger

from ..messages import METRICS_DEPTH, ImageMessage, stamp_ns
from .feed import IMAGE_TYPES, Feed

_METRICS_TYPE = 'diagnostic_msgs/msg/DiagnosticArray'
# A mask may never come. Once a node has shown its pace, it gets this multiple of its slowest answer.
_FIRST_PATIENCE_S, _LEAST_PATIENCE_S, _PATIENCE_MULTIPLE = 10.0, 2.0, 10


class Listener:
    """Keeps account of the frames that one node, or one mask topic, has answered."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.unanswered: dict[int, int] = {}
        """The index of each frame that still lacks its answer, by stamp."""
        self.awaited = False
        """Whether the last frame's answer is worth waiting for."""
        self.misses_in_a_row = 0
        self._expected_stamp: int | None = None
        self._expected_at = 0.0
        self._slowest_s: float | None = None

    def expect(self, header: Header, frame_index: int) -> None:
        self._expected_stamp, self._expected_at = stamp_ns(header), time.monotonic()
        self.unanswered[self._expected_stamp] = frame_index
        self.awaited = True
        self.misses_in_a_row += 1

    @property
    def overdue(self) -> bool:
        patience_s = _FIRST_PATIENCE_S
        if self._slowest_s is not None:
            patience_s = max(_LEAST_PATIENCE_S, _PATIENCE_MULTIPLE * self._slowest_s)
        return time.monotonic() - self._expected_at > patience_s

    def _answered(self, stamp: int) -> None:
        """A late answer counts too."""
        if self.unanswered.pop(stamp, None) is not None:
            self.misses_in_a_row = 0
        if self.awaited and stamp == self._expected_stamp:
            self.awaited = False
            self._slowest_s = max(self._slowest_s or 0.0, time.monotonic() - self._expected_at)


class MetricsListener(Listener):
    """A node that answers every message on its `~/metrics`, also one that it skips."""

    def __init__(self, node: Node, name: str) -> None:
        super().__init__(name)
        self.status = DiagnosticStatus()
        """Of the last answer."""
        self.reset: Any = node.create_client(Trigger, f'{name}/reset')
        node.create_subscription(DiagnosticArray, f'{name}/metrics', self._hear, METRICS_DEPTH)

    @property
    def skipped(self) -> bool:
        return any(pair.key == 'skipped' for pair in self.status.values)

    def _hear(self, answer: DiagnosticArray) -> None:
        if stamp_ns(answer.header) in self.unanswered:
            self.status = next(iter(answer.status), DiagnosticStatus())
            self._answered(stamp_ns(answer.header))


class MaskListener(Listener):
    """A topic on which someone else's node publishes its masks."""

    def __init__(self, node: Node, topic: str) -> None:
        super().__init__(topic)
        self.feed = Feed(node, topic, self._hear, METRICS_DEPTH)
        self.feed.follow()

    def _hear(self, mask: ImageMessage) -> None:
        self._answered(stamp_ns(mask.header))


class Graph:
    """What `node` can see of the others. Nodes are known by their full names."""

    def __init__(self, node: Node) -> None:
        self._node = node

    def subscribers(self, topic: str) -> set[str]:
        return _node_names(self._node.get_subscriptions_info_by_topic(topic))

    def has_metrics(self, name: str) -> bool:
        publishers = self._node.get_publishers_info_by_topic(f'{name}/metrics')
        return any(publisher.topic_type == _METRICS_TYPE for publisher in publishers)

    def scorers(self) -> set[str]:
        """The evaluation nodes that take our truth."""
        return set(filter(self.has_metrics, self.subscribers('truth') - self.subscribers('image_raw')))

    def answers(self, name: str) -> bool:
        """Whether there is any way to tell when the node has finished with a frame."""
        return self.has_metrics(name) or bool(self._scored_topics() or self._image_topics_of(name))

    def mask_topics(self, named: Collection[str]) -> set[str]:
        """Where the nodes without metrics publish their masks.

        Those are the topics that are scored, and for each node that has none of these, its topic with "mask" in the
        name. For a node in `named`, any image topic will do.
        """
        scored = self._scored_topics()
        found = set(scored)
        for name in self.subscribers('image_raw'):
            own = self._image_topics_of(name)
            if not self.has_metrics(name) and scored.isdisjoint(own):
                masks = [topic for topic in own if 'mask' in topic.removeprefix(f'{name}/').lower()]
                found.update((masks or (own if name in named else []))[:1])
        return found

    def _scored_topics(self) -> set[str]:
        """The image topics that evaluation nodes take, without ours and those of nodes with metrics."""
        scorers = self.scorers()
        known = {self._node.resolve_topic_name('~'), *filter(self.has_metrics, self.subscribers('image_raw'))}
        topics = self._image_topics()
        return {topic for topic in topics if self.subscribers(topic) & scorers and not self._publishers(topic) & known}

    def _image_topics_of(self, name: str) -> list[str]:
        return [topic for topic in self._image_topics() if name in self._publishers(topic)]

    def _image_topics(self) -> list[str]:
        return sorted(topic for topic, types in self._node.get_topic_names_and_types() if IMAGE_TYPES.keys() & types)

    def _publishers(self, topic: str) -> set[str]:
        return _node_names(self._node.get_publishers_info_by_topic(topic))


def _node_names(endpoints: list[Any]) -> set[str]:
    # An endpoint can be discovered a moment before its node's name.
    names = {f'{endpoint.node_namespace.rstrip("/")}/{endpoint.node_name}' for endpoint in endpoints}
    return {name for name in names if not name.endswith('_UNKNOWN_')}
