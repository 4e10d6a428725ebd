"""What the camera nodes share. Messages on `image_raw` go in; `~/metrics` for each, and diagnostics, come out.

The main thread receives every frame, so that drops are counted and services and diagnostics stay prompt under any
load. A second thread decodes, processes and publishes. While there is time to spare the main thread does that
itself, since handing a frame over would double the latency.
"""

import gc
import threading
import time
from collections import Counter
from collections.abc import Mapping
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from std_msgs.msg import Header
from std_srvs.srv import SetBool, Trigger

from ...core.kernels import limit_opencv_threads
from ...core.types import Image
from ...media.images import BadFrame, Decoder
from ..messages import METRICS_DEPTH, ImageMessage, decoded, header_at, stamp_ns, status_message
from ..settings import CameraSettings
from .backlog import Backlog
from .base import LOG_INTERVAL_S, BaseNode
from .feed import Feed
from .health import Event, Health

_RECEIVE_DEPTH = 10
_DIAGNOSTICS_DEPTH = 10
_REPORT_INTERVAL_S = 1.0


class CameraNode(BaseNode):
    def settings_group(self) -> type[CameraSettings]:
        """The node's parameters."""
        raise NotImplementedError

    def set_up(self, settings: Any) -> None:
        """Make the algorithm and the publishers."""
        raise NotImplementedError

    def warm_up(self) -> None:
        """Compile or load every kernel, so that no frame waits for one."""
        raise NotImplementedError

    def configure(self, settings: Any) -> None:
        """Take new settings, or raise `ValueError` and change nothing."""
        raise NotImplementedError

    def forget(self) -> None:
        """Start afresh."""
        raise NotImplementedError

    def process(self, message: ImageMessage) -> None:
        """`decode` the message, publish its outputs, and `answer` it."""
        raise NotImplementedError

    def decode(self, message: ImageMessage) -> Image:
        """The message's frame. A bad one raises `BadFrame`, which is answered for the subclass."""
        return decoded(message, self._decoder)

    def answer(
        self, header: Header, values: Mapping[str, float], text: str = '', level: bytes = DiagnosticStatus.OK
    ) -> None:
        """Publish the one message on `~/metrics` that each frame gets."""
        self._metrics.publish(status_message(header, self.get_name(), values, text, level))

    def run(self) -> None:
        self._settings = self.declare_settings(self.settings_group(), self._apply)
        limit_opencv_threads(self._settings.threads)
        self.set_up(self._settings)
        self._decoder = Decoder(self._settings)
        self._backlog: Backlog[tuple[ImageMessage, float]] = Backlog()
        self._backlog.max_rate = self._settings.max_rate
        self._health = Health()
        self._busy = threading.Lock()
        self._enabled, self._warm = True, False
        self._last_bad_frame = self._last_diagnosis = self._logged = ''
        self._feed = Feed(self, 'image_raw', self._receive, _RECEIVE_DEPTH)
        self._metrics = self.create_publisher(DiagnosticArray, '~/metrics', METRICS_DEPTH)
        self._diagnostics = self.create_publisher(DiagnosticArray, '/diagnostics', _DIAGNOSTICS_DEPTH)
        self.create_service(Trigger, '~/reset', self._reset)
        self.create_service(SetBool, '~/enable', self._enable)
        self.every(_REPORT_INTERVAL_S, self._report)
        self._warmed = self.create_guard_condition(self.tick)

        worker = threading.Thread(target=self._work, daemon=True)
        worker.start()
        try:
            while worker.is_alive():
                self.spin_once()
            raise ValueError('Processing stopped on the error above.')
        finally:
            self._busy.acquire()  # never released, so that no frame starts while the node is being destroyed

    def tick(self) -> None:
        if self._warm:
            self._feed.follow(self._settings.reliability)

    def _receive(self, message: ImageMessage) -> None:
        self._health.count('received')
        if not self._enabled:
            self.answer(message.header, {'skipped': 1, 'valid': 0}, 'Disabled.', DiagnosticStatus.WARN)
            return
        if self._backlog.has_time_to_spare():
            self._process_in_turn(message, time.monotonic())
            return
        for dropped, _ in self._backlog.put((message, time.monotonic())):
            self._health.count('dropped')
            self.answer(dropped.header, {'skipped': 1}, 'Dropped for a newer frame.', DiagnosticStatus.WARN)

    def _work(self) -> None:
        self.warm_up()
        gc.freeze()  # a full collection would otherwise walk all of Numba, and lose a frame or two
        self._warm = True
        self._warmed.trigger()
        while True:
            self._process_in_turn(*self._backlog.take())

    def _process_in_turn(self, message: ImageMessage, received_at: float) -> None:
        with self._busy:
            start = time.monotonic()
            self._process_or_skip(message, received_at)
            self._backlog.note_duration(time.monotonic() - start)

    def _process_or_skip(self, message: ImageMessage, received_at: float) -> None:
        try:
            self.process(message)
        except BadFrame as error:
            self._last_bad_frame = str(error)
            self._health.count('bad')
            self.get_logger().warning(f'Skipped a bad frame. {error}', throttle_duration_sec=LOG_INTERVAL_S)
            self.answer(message.header, {'skipped': 1, 'valid': 0}, self._last_bad_frame, DiagnosticStatus.ERROR)
            return
        end, stamp, now = time.monotonic(), stamp_ns(message.header), self.get_clock().now().nanoseconds
        self._health.count('processed')
        self._health.note_delays((end - received_at) * 1e3, (now - stamp) / 1e6 if stamp and now else None)

    def _apply(self, settings: CameraSettings) -> None:
        with self._busy:
            self.configure(settings)
            if settings.rotate != self._settings.rotate:
                self.forget()
            if settings.threads != self._settings.threads:
                limit_opencv_threads(settings.threads)
            self._settings = self._decoder.settings = settings
            self._backlog.max_rate = settings.max_rate

    def _reset(self, _request: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        with self._busy:
            self.forget()
            self._decoder = Decoder(self._settings)
        response.success, response.message = True, 'Starting afresh.'
        return response

    def _enable(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        self._enabled = request.data
        response.success, response.message = True, 'Enabled.' if request.data else 'Disabled.'
        return response

    def _report(self) -> None:
        values, recent = self._health.report()
        level, text = self._diagnosis(recent)
        header = header_at(self.get_clock().now().nanoseconds, '')
        message = status_message(header, self.resolve_topic_name('~')[1:], values, text, level)
        message.status[0].hardware_id = self._feed.name
        self._diagnostics.publish(message)
        if self._health.silent:
            if text == self._last_diagnosis != self._logged:  # one that passes within a second is part of starting up
                self._logged = text
                self.get_logger().warning(text)
        elif self._logged:
            self._logged = ''
            self.get_logger().info('Frames are arriving.')
        self._last_diagnosis = text

    def _diagnosis(self, recent: Counter[Event]) -> tuple[bytes, str]:
        if not self._warm:
            return DiagnosticStatus.WARN, 'Loading kernels. Compiling them is slow: `uw-seg warmup` does it in advance.'
        if self._health.silent:
            return DiagnosticStatus.ERROR, self._feed.explain_silence()
        if not self._enabled:
            return DiagnosticStatus.WARN, 'Disabled.'
        if recent['bad']:
            level = DiagnosticStatus.WARN if recent['processed'] else DiagnosticStatus.ERROR
            return level, f'Skipping bad frames. {self._last_bad_frame}'
        if recent['dropped'] and not self._settings.max_rate:
            return DiagnosticStatus.WARN, 'Overloaded: dropping frames to stay on the newest.'
        return DiagnosticStatus.OK, 'Running.'
