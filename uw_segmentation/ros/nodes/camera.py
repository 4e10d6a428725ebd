"""What the camera nodes share. Messages on `image_raw` go in; `~/metrics` for each, and diagnostics, come out.

The main thread receives every frame, so that drops are counted and services and diagnostics stay prompt under any
load. A second thread decodes, processes and publishes. While there is time to spare the main thread does that
itself, since handing a frame over would double the latency. Video packets first pass a third thread, their decoder's.
"""

import threading
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import Any, NamedTuple

from diagnostic_msgs.msg import DiagnosticArray
from std_msgs.msg import Header
from std_srvs.srv import SetBool, Trigger

from ...core.kernels import limit_opencv_threads, release_threads
from ...core.types import Image, Validity
from ...media.images import BadFrame, Decoder
from ...media.source import Capture
from ...media.topic_video import TopicVideo, codec_for
from ..messages import METRICS_DEPTH, ImageMessage, decoded, header_and_format, header_at, stamp_ns, status_message
from ..settings import CameraSettings
from ..transport import shared_memory_shortage
from .backlog import Backlog
from .base import LOG_INTERVAL_S
from .diagnosis import ERROR, OK, WARN, Fault, Output, summary
from .feed import Feed
from .health import Health
from .managed import ManagedNode, return_free_memory

_RECEIVE_DEPTH = 10
_REPORT_INTERVAL_S = 1.0


class _Arrival(NamedTuple):
    """A frame that waits to be processed."""

    header: Header
    load: Callable[[], Image]
    received_at: float


class CameraNode(ManagedNode):
    """A subclass extends `build` with its algorithm and publishers, and fills in the methods below."""

    def settings_group(self) -> type[CameraSettings]:
        """The node's parameters."""
        raise NotImplementedError

    def warm_up(self, settings: Any) -> None:
        """Compile or load every kernel, so that no frame waits for one."""
        raise NotImplementedError

    def configure(self, settings: Any) -> None:
        """Take new settings, or raise `ValueError` and change nothing."""
        raise NotImplementedError

    def forget(self) -> None:
        """Start afresh."""
        raise NotImplementedError

    def process(self, frame: Image, header: Header) -> Validity:
        """Publish the frame's outputs, `answer` it, and return whether they can be trusted."""
        raise NotImplementedError

    def largest_output_bytes(self, frame: Image) -> int:
        """The size of the largest message that the node now sends for such a frame."""
        return frame.nbytes

    def faults(self) -> list[Fault]:
        """What the subclass has to add to the diagnostics."""
        return []

    def answer(self, header: Header, values: Mapping[str, float], text: str = '', level: bytes = OK) -> None:
        """Publish the one message on `~/metrics` that each frame gets."""
        self._metrics.publish(status_message(header, self.get_name(), values, text, level))

    def run(self) -> None:
        self.busy = threading.Lock()
        """Held while a frame is processed. Whatever else touches the algorithm holds it too."""
        self.settings: Any = self.declare_settings(self.settings_group(), self._apply)
        self._warming: threading.Thread | None = None
        self._warm = False
        self._warmed = self.create_guard_condition(self.tick)
        self._report_inactive()
        self.manage(self.settings.autostart)

    def build(self, undo: ExitStack) -> None:
        limit_opencv_threads(self.settings.threads)
        undo.callback(self._release_threads)
        self._enabled = True
        self._metrics = self.publisher(DiagnosticArray, '~/metrics', METRICS_DEPTH)
        self.create_service(Trigger, '~/reset', self._reset)
        self.create_service(SetBool, '~/enable', self._enable)
        # Compiling may take a minute, in which the node must still answer and be able to stop.
        self._warming = self._warming or self.in_thread(self._warm_up)

    def start(self, undo: ExitStack) -> None:
        self._start_afresh()  # the scene has moved on while the node was inactive
        self._health = Health()
        self._last_diagnosis = self._logged = ''
        self._silence_logged = False
        self._last_codec: str | None = None
        undo.callback(self._report_inactive)
        undo.callback(self._free_frames)

        self._backlog: Backlog[_Arrival] = Backlog()
        self._backlog.max_rate = self.settings.max_rate
        undo.callback(self.in_thread(self._work).join)
        undo.callback(self._backlog.close)

        self._video_decoder = Decoder(self.settings)
        self._video = TopicVideo(self._video_decoder, self._receive_picture)
        undo.callback(self.in_thread(self._video.run).join)
        undo.callback(self._video.close)

        self._feed = Feed(self, 'image_raw', self._receive, _RECEIVE_DEPTH, video=True)
        undo.callback(self._feed.close)
        self.every(_REPORT_INTERVAL_S, self._report)
        self._warmed.trigger()

    def tick(self) -> None:
        if self.active and self._warm:
            self._feed.follow(self.settings.reliability)

    def _warm_up(self) -> None:
        self.warm_up(self.settings)
        return_free_memory()
        self._warm = True
        self._warmed.trigger()

    def _release_threads(self) -> None:
        if self._warm:  # or else the warm-up is using them
            release_threads()

    def _free_frames(self) -> None:
        del self._backlog, self._video, self._output

    def _receive(self, message: Any) -> None:
        self._health.count('received')
        header, format = header_and_format(message)
        self._last_codec = codec = codec_for(format)
        if not self._enabled:
            self._video.mark_loss()
            self.answer(header, {'skipped': 1, 'valid': 0}, 'Disabled.', WARN)
        elif codec:
            self._video.put(codec, bytes(message.data), stamp_ns(header), header.frame_id)
        elif isinstance(message, ImageMessage):
            self._offer(_Arrival(header, lambda: decoded(message, self._decoder), time.monotonic()))
        else:
            self._skip_bad_frame(header, f'The topic holds {format!r} video, not H.264, H.265, VP9 or AV1.')

    def _receive_picture(self, capture: Capture, received_at: float) -> None:
        """Called on the video decoder's thread, which must stay free for the next packet."""
        self._queue(_Arrival(header_at(capture.stamp_ns or 0, capture.frame_id), capture.load, received_at))

    def _offer(self, arrival: _Arrival) -> None:
        if self._backlog.has_time_to_spare():
            self._process_in_turn(arrival)
        else:
            self._queue(arrival)

    def _queue(self, arrival: _Arrival) -> None:
        for dropped in self._backlog.put(arrival):
            self._health.count('dropped')
            self.answer(dropped.header, {'skipped': 1}, 'Dropped for a newer frame.', WARN)

    def _work(self) -> None:
        while arrival := self._backlog.take():
            self._process_in_turn(arrival)

    def _process_in_turn(self, arrival: _Arrival) -> None:
        with self.busy:
            start = time.monotonic()
            self._process_or_skip(arrival)
            self._backlog.note_duration(time.monotonic() - start)

    def _process_or_skip(self, arrival: _Arrival) -> None:
        try:
            frame = arrival.load()
        except BadFrame as error:
            self._skip_bad_frame(arrival.header, str(error))
            return
        validity = self.process(frame, arrival.header)
        end, stamp, now = time.monotonic(), stamp_ns(arrival.header), self.now_ns()
        self._output.note(frame, validity)
        self._health.count('processed')
        self._health.note_delays((end - arrival.received_at) * 1e3, (now - stamp) / 1e6 if stamp and now else None)

    def _skip_bad_frame(self, header: Header, reason: str) -> None:
        self._output.note_bad(reason)
        self._health.count('bad')
        self.get_logger().warning(f'Skipped a bad frame. {reason}', throttle_duration_sec=LOG_INTERVAL_S)
        self.answer(header, {'skipped': 1, 'valid': 0}, reason, ERROR)

    def _apply(self, settings: CameraSettings) -> None:
        with self.busy:
            if self.configured:
                self.configure(settings)
                if settings.rotate != self.settings.rotate:
                    self.forget()
                if settings.threads != self.settings.threads:
                    limit_opencv_threads(settings.threads)
            if self.active:
                self._decoder.settings = self._video_decoder.settings = settings
                self._backlog.max_rate = settings.max_rate
            self.settings = settings

    def _start_afresh(self) -> None:
        with self.busy:
            self.forget()
            self._decoder, self._output = Decoder(self.settings), Output()

    def _reset(self, _request: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._start_afresh()
        response.success, response.message = True, 'Starting afresh.'
        return response

    def _enable(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        self._enabled = request.data
        response.success, response.message = True, 'Enabled.' if request.data else 'Disabled.'
        return response

    def _report(self) -> None:
        values, recent = self._health.report()
        level, text = summary(self._all_faults(overloaded=bool(recent['dropped']) and not self.settings.max_rate))
        self.diagnose(level, text, values, self._feed.name)
        self._log_diagnosis(level, text)

    def _log_diagnosis(self, level: bytes, text: str) -> None:
        """A fault is logged once, and only if it lasts: one that passes within a second is part of starting up."""
        silent = self._health.silent
        if self._silence_logged and not silent:
            self._silence_logged, self._logged = False, ''
            self.get_logger().info('Frames are arriving.')
        if level != OK and text == self._last_diagnosis != self._logged:
            self._silence_logged, self._logged = silent, text
            self.get_logger().warning(text)
        self._last_diagnosis = text

    def _report_inactive(self) -> None:
        """The last word until the node is active, so that no monitor is left showing OK."""
        self.diagnose(WARN, 'Inactive.', {}, self.resolve_topic_name('image_raw'))

    def _all_faults(self, overloaded: bool) -> list[Fault]:
        if not self._warm:
            return [Fault(WARN, 'Loading kernels. Compiling them is slow: `uw-seg warmup` does it in advance.')]
        if self._health.silent:
            return [Fault(ERROR, self._feed.explain_silence())]
        if not self._enabled:
            return [Fault(WARN, 'Disabled.')]
        max_rate, picture = self.settings.max_rate, self._output.last_picture
        faults = self._output.faults(max(self._health.interval_s, 1 / max_rate if max_rate else 0))
        warnings = (
            'Overloaded: dropping frames to stay on the newest.' if overloaded else '',
            self._video.trouble() if self._last_codec else '',
            self._feed.explain_rivals(),
            '' if picture is None else shared_memory_shortage(self.largest_output_bytes(picture)),
        )
        return [*faults, *(Fault(WARN, text) for text in warnings if text), *self.faults()]
