"""`replay_node`. A recording goes in; `image_raw` and `truth` come out, each frame when the last has been answered."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from rclpy.duration import Duration
from sensor_msgs.msg import Image as RawImage
from std_msgs.msg import Header
from std_srvs.srv import Trigger

from ...core.types import Image
from ...evaluation.truth import with_truth
from ...media.discovery import DRAWN
from ...media.recording import Frame, Recording
from ...methods.registry import METHODS, Method, find_method
from ..messages import IMAGE_DEPTH, METRICS_DEPTH, header_at, raw_message
from ..settings import ReplaySettings
from .base import LOG_INTERVAL_S, BaseNode, Stopped
from .listeners import Graph, Listener, MaskListener, MetricsListener
from .score_table import FRAME_COLUMNS, GrowingTable

# Seeing a node does not mean that it has seen us, or the others.
_DISCOVERY_S = 0.7
_REMINDER_S = 10.0
# A mask topic that has missed this many frames in a row is no longer waited for.
_MOST_MISSES_IN_A_ROW = 3
_STAMP_ADVICE = "A node must answer each frame under that frame's stamp. For a very slow one, set timeout."


class ReplayNode(BaseNode):
    def run(self) -> None:
        self._segmenters: list[MetricsListener] = []
        self._masks: list[MaskListener] = []
        self._scorers: list[MetricsListener] = []
        self._graph = Graph(self)
        self._settings = settings = self.declare_settings(ReplaySettings)
        recording = self._open()  # before waiting, so that a wrong path shows at once
        self._table = GrowingTable(settings.csv, FRAME_COLUMNS) if settings.csv else None
        self._images = self.create_publisher(RawImage, 'image_raw', IMAGE_DEPTH)
        self._truths = self.create_publisher(RawImage, 'truth', METRICS_DEPTH)
        self._required = [self.resolve_topic_name(name) for name in settings.wait_for.replace(',', ' ').split()]
        self._meet_listeners()
        try:
            self._play(recording)
        except Stopped:
            if self._is_experiment:  # the scores so far must not pass for those of the whole recording
                raise ValueError('The replay was stopped before its end.') from None
            raise
        while settings.loop:
            self._reset_after_break()
            self._play(self._open())
        if self._images.get_subscription_count() > len(self._segmenters):
            self._images.wait_for_all_acked(Duration(seconds=1))

    def tick(self) -> None:
        for masks in self._masks:
            masks.feed.follow()
        # A node that left owes no answer, unless the user asked for it by name.
        if self._segmenters:
            staying = self._graph.subscribers('image_raw').union(self._required)
            self._segmenters[:] = [listener for listener in self._segmenters if listener.name in staying]

    def _open(self) -> Recording:
        settings = self._settings
        return Recording(
            settings.input,
            settings,
            settings,
            settings.frame_rate,
            other_topic=settings.truth,
            max_gap=settings.max_gap,
        )

    @property
    def _has_truth(self) -> bool:
        return bool(self._settings.truth) or self._settings.input in DRAWN

    @property
    def _is_experiment(self) -> bool:
        """Whether losing a frame is a failure. A loop stands in for a camera, which goes on regardless."""
        return bool(self._scorers or self._required) and not self._settings.loop

    def _meet_listeners(self) -> None:
        graph = self._graph

        def missing() -> list[str]:
            present = graph.subscribers('image_raw') | graph.scorers()
            absent = [name for name in self._required if name not in present]
            return absent or ([] if self._images.get_subscription_count() else [f'a node on {self._images.topic_name}'])

        self._wait('a subscription from', missing)
        self._pause_until(time.monotonic() + _DISCOVERY_S / 2)
        self._wait('masks or metrics from', lambda: [name for name in self._required if not graph.answers(name)])
        self._add_listeners()
        self._pause_until(time.monotonic() + _DISCOVERY_S)
        while self._add_listeners():
            self._pause_until(time.monotonic() + _DISCOVERY_S)

    def _add_listeners(self) -> bool:
        """Return whether there were new ones."""
        graph, known = self._graph, {each.name for each in (*self._segmenters, *self._masks, *self._scorers)}
        segmenters = set(filter(graph.has_metrics, graph.subscribers('image_raw'))) - known
        masks = graph.mask_topics(self._required) - known
        scorers = graph.scorers() - known if self._has_truth else set()
        self._segmenters += [MetricsListener(self, name) for name in segmenters]
        self._masks += [MaskListener(self, topic) for topic in masks]
        self._scorers += [MetricsListener(self, name) for name in scorers]
        return bool(segmenters or masks or scorers)

    def _method_of(self, node_name: str) -> Method:
        """A node that we do not know is taken to find what moves."""
        if self._settings.method != 'auto':
            return find_method(self._settings.method)
        return METHODS.get(node_name.rpartition('/')[2], METHODS['gsm'])

    def _frames(self, recording: Recording) -> Iterator[tuple[Frame, Image | None]]:
        if not self._has_truth:
            return ((frame, None) for frame in recording.frames())
        names = [listener.name for listener in self._segmenters] or ['']
        return with_truth(recording, self._settings.truth, all(self._method_of(name).ignores_ground for name in names))

    def _play(self, recording: Recording) -> None:
        self._skipped: Counter[str] = Counter()
        due, last_offset_s, frames, bad_frames = 0.0, 0.0, 0, 0
        for frame, truth in self._frames(recording):
            if self._settings.speed:
                # Time lost to a slow listener is not made up for with a burst.
                due = max(due + self._wait_before(frame, last_offset_s, recording), time.monotonic())
                last_offset_s = frame.offset_s
                self._pause_until(due)
            if frame.broke_off:
                self._reset_after_break()
            elif recording.independent:
                self._reset_still_methods()
            self._send(frame, truth)
            frames, bad_frames = frames + 1, bad_frames + (frame.image is None)
        self.get_logger().info(
            f'Replayed {frames} frames' + (f', of which {bad_frames} were bad.' if bad_frames else '.')
        )
        if problems := [*recording.source.problems, *self._losses(frames)]:
            raise ValueError(' '.join(problems))

    def _wait_before(self, frame: Frame, last_offset_s: float, recording: Recording) -> float:
        """The seconds between two frames. Photographs, and the frames around a pause, may be days apart."""
        settings, step_s = self._settings, frame.offset_s - last_offset_s
        if frame.broke_off or recording.input.is_photographs:
            step_s = min(step_s, settings.stride / settings.frame_rate)
        return step_s / settings.speed

    def _send(self, frame: Frame, truth: Image | None) -> None:
        header = header_at(frame.stamp_ns, frame.frame_id or 'camera')
        if frame.image is None:
            self._warn(f'Frame {frame.index} is bad. {frame.problem}')
            # It goes out empty, so that our nodes count it. That could crash anyone else's.
            if not self._masks:
                self._images.publish(RawImage(header=header))
                self._await_answers(header, frame, self._segmenters)
            return
        self._images.publish(raw_message(frame.image, header))
        all_answered = self._await_answers(header, frame, [*self._segmenters, *self._masks])
        skippers = [listener.name for listener in self._segmenters if listener.skipped]
        self._skipped.update(skippers)
        if self._table:
            self._table.add(self._row(frame, frame.image, truth is not None))
        if truth is not None:
            self._truths.publish(raw_message(truth, header))
            if all_answered and not skippers:
                self._await_scores(header, frame)

    def _row(self, frame: Frame, image: Image, has_truth: bool) -> dict[str, object]:
        """The time is that of the node in `wait_for`, or else of the only one. Among several, none is chosen."""
        named = [listener for listener in self._segmenters if listener.name in self._required]
        answers = [listener.status for listener in named or self._segmenters if not listener.awaited]
        times = [pair.value for status in answers for pair in status.values if pair.key == 'processing_ms']
        cells = frame.stamp_ns, frame.index, frame.file.name, image.shape[0] * image.shape[1], int(has_truth)
        return dict(zip(FRAME_COLUMNS, (*cells, times[0] if len(times) == 1 else ''), strict=True))

    def _await_scores(self, header: Header, frame: Frame) -> None:
        self._await_answers(header, frame, self._scorers)
        for scorer in self._scorers:
            if scorer.skipped and self._is_experiment:
                raise ValueError(f'Frame {frame.index} cannot be scored. {scorer.status.message}')

    def _await_answers(self, header: Header, frame: Frame, listeners: Sequence[Listener]) -> bool:
        """Return whether all came. Only a segmenter's metrics are sure to, so the others get limited patience."""

        def worth_waiting_for(listener: Listener) -> bool:
            if listener in self._masks or listener in self._scorers:
                return bool(self._settings.timeout) or not listener.overdue
            return self._still_owes(listener)

        for listener in listeners:
            listener.expect(header, frame.index)
        self._wait(
            f'an answer to frame {frame.index} from',
            lambda: [listener.name for listener in listeners if listener.awaited and worth_waiting_for(listener)],
        )
        silent = [listener for listener in listeners if listener.awaited]
        for listener in silent:
            self._warn(f'{listener.name} did not answer frame {frame.index}.')
            if listener.misses_in_a_row >= _MOST_MISSES_IN_A_ROW and listener not in self._segmenters:
                self._give_up_on(listener)
        return not silent

    def _still_owes(self, segmenter: Listener) -> bool:
        """Not if it has left. Nor does a loop wait for ever: a node that was restarted knows nothing of the request."""
        return segmenter in self._segmenters and not (self._settings.loop and segmenter.overdue)

    def _give_up_on(self, listener: Listener) -> None:
        text = f'{listener.name} lost {listener.misses_in_a_row} frames in a row. {_STAMP_ADVICE}'
        if self._is_experiment:
            raise ValueError(text)
        self.get_logger().warning(f'{text} Going on without it.')
        self._masks = [each for each in self._masks if each is not listener]
        self._scorers = [each for each in self._scorers if each is not listener]

    def _losses(self, frames: int) -> list[str]:
        """A sentence for each node that missed some of an experiment's frames."""
        lost = self._skipped + Counter({each.name: len(each.unanswered) for each in (*self._masks, *self._scorers)})
        losses = [f'{name} lost {count} of {frames} frames.' for name, count in lost.items() if self._is_experiment]
        if self._has_truth and not self._settings.loop:
            late = self._graph.scorers() - {scorer.name for scorer in self._scorers}
            losses += [f'{name} came after the start, and lost frames. Name it in wait_for.' for name in sorted(late)]
        return losses

    def _reset_after_break(self) -> None:
        """As `uw-seg run` does. A node alone would need some frames to tell a break from stray stamps."""
        for listener in list(self._segmenters):
            if listener.reset.service_is_ready():  # someone else's node may have none
                self._reset(listener)

    def _reset_still_methods(self) -> None:
        for listener in list(self._segmenters):
            if not self._method_of(listener.name).needs_video:
                self._reset(listener)

    def _reset(self, listener: MetricsListener) -> None:
        def wait_until(what: str, done: Callable[[], bool]) -> None:
            self._wait(what, lambda: [] if done() or not self._still_owes(listener) else [listener.name])

        wait_until('the reset service of', listener.reset.service_is_ready)
        wait_until('a reset of', listener.reset.call_async(Trigger.Request()).done)

    def _wait(self, what: str, awaited: Callable[[], list[str]]) -> None:
        """Spin until `awaited` names no node."""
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

    def _warn(self, text: str) -> None:
        self.get_logger().warning(text, throttle_duration_sec=LOG_INTERVAL_S)
