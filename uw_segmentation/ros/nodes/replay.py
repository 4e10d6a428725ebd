"""`replay_node`: publishes a recording one frame at a time, and loses none."""

import time
from collections.abc import Callable
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.duration import Duration
from rclpy.node import Node
from sensor_msgs.msg import Image as RawImage
from std_msgs.msg import Header
from std_srvs.srv import Trigger

from ...core.types import Image
from ...evaluation.truth import with_truth
from ...media.discovery import DEMO
from ...media.recording import Frame, Recording
from ...methods.registry import METHODS
from ..messages import IMAGE_DEPTH, METRICS_DEPTH, header_at, raw_message, stamp_ns, values_of
from ..settings import ReplaySettings
from .base import BaseNode

# Seeing a node does not mean that it has seen us, or the others.
_DISCOVERY_S = 0.7
_REMINDER_S = 10.0


class _Listener:
    """A node that answers each message of a topic on its `~/metrics`."""

    def __init__(self, node: Node, name: str) -> None:
        self.name = name
        self.answer: DiagnosticArray | None = None
        self.reset: Any = node.create_client(Trigger, f'{name}/reset')
        node.create_subscription(DiagnosticArray, f'{name}/metrics', self._hear, METRICS_DEPTH)

    def _hear(self, answer: DiagnosticArray) -> None:
        self.answer = answer


class ReplayNode(BaseNode):
    def run(self) -> None:
        self._segmenters: list[_Listener] = []
        self._settings = settings = self.declare_settings(ReplaySettings)
        recording = self._open()  # before waiting, so that a wrong path shows at once
        self._images = self.create_publisher(RawImage, 'image_raw', IMAGE_DEPTH)
        self._truths = self.create_publisher(RawImage, 'truth', METRICS_DEPTH)
        self._required = [self.resolve_topic_name(name) for name in settings.wait_for.replace(',', ' ').split()]
        self._meet_listeners()
        self._play(recording)
        while settings.loop:
            self._play(self._open())
        if self._images.get_subscription_count() > len(self._segmenters):
            self._images.wait_for_all_acked(Duration(seconds=1))

    def tick(self) -> None:
        # A node that left owes no answer, unless the user asked for it by name.
        if self._segmenters:
            staying = self._subscribers('image_raw').union(self._required)
            self._segmenters[:] = [listener for listener in self._segmenters if listener.name in staying]

    def _open(self) -> Recording:
        settings = self._settings
        return Recording(settings.input, settings, settings, settings.frame_rate, other_topic=settings.truth)

    def _subscribers(self, topic: str) -> set[str]:
        infos = self.get_subscriptions_info_by_topic(topic)
        return {f'{info.node_namespace.rstrip("/")}/{info.node_name}' for info in infos}

    def _meet_listeners(self) -> None:
        def missing() -> list[str]:
            present = self._subscribers('image_raw') | self._subscribers('truth')
            absent = [name for name in self._required if name not in present or not self._answers(name)]
            return absent or ([] if self._images.get_subscription_count() else [f'a node on {self._images.topic_name}'])

        self._wait('a subscription from', missing)
        self._pause_until(time.monotonic() + _DISCOVERY_S / 2)
        self._segmenters = [_Listener(self, name) for name in self._subscribers('image_raw') if self._answers(name)]
        # Whether an evaluation node gets our masks at all is known only to a user who names it.
        self._scorers = [_Listener(self, name) for name in self._subscribers('truth') if name in self._required]
        self._pause_until(time.monotonic() + _DISCOVERY_S)

    def _answers(self, name: str) -> bool:
        return not name.endswith('_UNKNOWN_') and self.count_publishers(f'{name}/metrics') > 0

    def _needs_video(self, listener: _Listener) -> bool:
        name = listener.name.rpartition('/')[2] if self._settings.method == 'auto' else self._settings.method
        return name not in METHODS or METHODS[name].needs_video

    def _play(self, recording: Recording) -> None:
        settings = self._settings
        if settings.truth or settings.input == DEMO:
            moving = settings.method == 'auto' or METHODS[settings.method].needs_video
            pairs = with_truth(recording, settings.truth, moving and all(map(self._needs_video, self._segmenters)))
        else:
            pairs = ((frame, None) for frame in recording.frames())
        due, last_offset_s, count, bad = 0.0, 0.0, 0, 0
        for frame, truth in pairs:
            if settings.speed:
                # Time lost to a slow listener is not made up for with a burst.
                due = max(due + (frame.offset_s - last_offset_s) / settings.speed, time.monotonic())
                last_offset_s = frame.offset_s
                self._pause_until(due)
            if recording.independent:
                self._reset_still_methods()
            self._send(frame, truth)
            count, bad = count + 1, bad + (frame.image is None)
        self.get_logger().info(f'Replayed {count} frames' + (f', of which {bad} were bad.' if bad else '.'))
        if recording.source.problems:
            raise ValueError(' '.join(recording.source.problems))

    def _send(self, frame: Frame, truth: Image | None) -> None:
        header = header_at(frame.stamp_ns, frame.frame_id or 'camera')
        if frame.image is None:
            self.get_logger().warning(f'Frame {frame.index} is bad. {frame.problem}', throttle_duration_sec=5.0)
        # A bad frame goes out empty, so that it is counted and answered like any other.
        self._images.publish(RawImage(header=header) if frame.image is None else raw_message(frame.image, header))
        answers = self._answers_to(header, frame, self._segmenters)
        if truth is None or frame.image is None:
            return
        self._truths.publish(raw_message(truth, header))
        if not any('skipped' in values_of(answer) for answer in answers):
            for answer in self._answers_to(header, frame, self._scorers):
                if answer.status[0].level == DiagnosticStatus.ERROR:
                    raise ValueError(f'Frame {frame.index} cannot be scored. {answer.status[0].message}')

    def _answers_to(self, header: Header, frame: Frame, listeners: list[_Listener]) -> list[DiagnosticArray]:
        def owing() -> list[str]:
            return [
                listener.name
                for listener in listeners
                if listener.answer is None or stamp_ns(listener.answer.header) != stamp_ns(header)
            ]

        self._wait(f'an answer to frame {frame.index} from', owing)
        answers = [listener.answer for listener in listeners]
        for listener in listeners:
            listener.answer = None
        return answers

    def _reset_still_methods(self) -> None:
        for listener in self._segmenters:
            if not self._needs_video(listener):
                self._reset(listener)

    def _reset(self, listener: _Listener) -> None:
        self._wait('the reset service of', lambda: [] if listener.reset.service_is_ready() else [listener.name])
        done = listener.reset.call_async(Trigger.Request()).done
        self._wait('a reset of', lambda: [] if done() else [listener.name])

    def _wait(self, what: str, awaited: Callable[[], list[str]]) -> None:
        start = reminded = time.monotonic()
        while names := awaited():
            now = time.monotonic()
            if 0 < self._settings.timeout < now - start:
                raise ValueError(f'Waited {self._settings.timeout:g} s in vain for {what} {", ".join(names)}.')
            if now - reminded > _REMINDER_S:
                reminded = now
                self.get_logger().info(f'Waiting for {what} {", ".join(names)}.')
            self.spin_once()

    def _pause_until(self, deadline: float) -> None:
        self.spin_once(0.0)
        while (left := deadline - time.monotonic()) > 0:
            self.spin_once(left)
