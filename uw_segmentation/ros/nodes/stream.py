"""`stream_node`. Live video from the network goes in; `image_raw`, `camera_info` and diagnostics come out.

Pictures are decoded and published on a thread of their own, so that diagnostics stay prompt under any load.
"""

import statistics
import threading
import time
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import CameraInfo
from sensor_msgs.msg import Image as RawImage

from ...core.clock import SECOND_NS
from ...media.live.activity import Event
from ...media.live.address import without_password
from ...media.live.calibration import Calibration, read_calibration
from ...media.live.decoding import Picture
from ...media.live.diagnosis import Level, diagnose
from ...media.live.settings import LiveSettings
from ...media.live.stream import LiveStream
from ..messages import IMAGE_DEPTH, header_at, raw_message
from ..transport import shared_memory_shortage
from .base import LOG_INTERVAL_S, BaseNode
from .optics import camera_info_topic

_REPORT_INTERVAL_S = 1.0
_LEVELS = {'ok': DiagnosticStatus.OK, 'warn': DiagnosticStatus.WARN, 'error': DiagnosticStatus.ERROR}
_TOTALS: dict[str, Event] = {
    'received_frames': 'frame',
    'published_frames': 'picture',
    'dropped_frames': 'dropped',
    'bad_frames': 'bad',
    'received_packets': 'packet',
    'lost_packets': 'lost_packet',
}
_RATES: dict[str, Event] = {'input_rate_hz': 'frame', 'output_rate_hz': 'picture'}
_BYTES_PER_PIXEL = 3


class StreamNode(BaseNode):
    def shown(self, name: str, value: Any) -> Any:
        """Anyone on the network can read a parameter, and bags record its events."""
        return without_password(value) if name == 'input' else value

    def run(self) -> None:
        settings = self.declare_settings(LiveSettings)
        self._frame_id = settings.frame_id
        url = settings.camera_info_url
        self._calibration = read_calibration(_calibration_path(url)) if url else None
        self._stream = LiveStream(settings)
        self._images = self.publisher(RawImage, 'image_raw', IMAGE_DEPTH)
        self._infos = self.publisher(CameraInfo, camera_info_topic(self), IMAGE_DEPTH) if url else None
        self._size, self._clock_offset_ns = (0, 0), 0
        self._info: CameraInfo | None = None
        self._latencies_ms: list[float] = []
        self._reported, self._reported_at = dict(self._stream.activity.totals), time.monotonic()
        self._logged, self._logged_at = '', -LOG_INTERVAL_S
        self._publishing = threading.Lock()
        self.every(_REPORT_INTERVAL_S, self._report)
        self.get_logger().info(f'Waiting for video from {self._stream.name}.')

        with self._stream:
            self.in_thread(self._work)
            try:
                while True:
                    self.spin_once()
            finally:
                self._publishing.acquire()  # never released, so that nothing is published while the node is destroyed

    def _work(self) -> None:
        for picture in self._stream.pictures():
            with self._publishing:
                self._publish(picture)

    def _publish(self, picture: Picture) -> None:
        """The calibration goes first, so that it is there when its picture is used."""
        image = picture.image
        if (size := (image.shape[1], image.shape[0])) != self._size:
            fitted = self._calibration and self._calibration.resized(*size)
            self._info, self._size = _info_message(fitted) if fitted else None, size
            self.get_logger().info(f'Receiving {picture.codec} at {size[0]}×{size[1]}.')
        header = header_at(self._in_ros_time(picture.stamp_ns), self._frame_id)
        if self._infos and self._info:
            self._info.header = header
            self._infos.publish(self._info)
        if self._images.get_subscription_count():
            self._images.publish(raw_message(image, header))
        self._latencies_ms.append((time.monotonic_ns() - picture.stamp_ns) * 1e3 / SECOND_NS)

    def _in_ros_time(self, steady_ns: int) -> int:
        """The thread may be held up between reading the two clocks, so their offset moves only as far as it must."""
        before_ns, now_ns, after_ns = time.monotonic_ns(), self.now_ns(), time.monotonic_ns()
        self._clock_offset_ns = min(max(self._clock_offset_ns, now_ns - after_ns), now_ns - before_ns)
        return max(0, steady_ns + self._clock_offset_ns)

    def _report(self) -> None:
        level, text = self._diagnosis()
        self.diagnose(_LEVELS[level], text, self._figures(), self._stream.name)
        self._log(level, text)

    def _diagnosis(self) -> tuple[Level, str]:
        level, text = diagnose(self._stream.activity, self._stream.name)
        width, height = self._size
        if level == 'error' or not width:
            return level, text
        if shortage := shared_memory_shortage(width * height * _BYTES_PER_PIXEL):
            return 'warn', shortage
        if level == 'ok' and self._calibration and not self._info:
            shape = f'{self._calibration.width}×{self._calibration.height}'
            return 'warn', f'No camera_info: the video is {width}×{height}, but the calibration is for {shape}.'
        return level, text

    def _figures(self) -> dict[str, float]:
        totals, now = dict(self._stream.activity.totals), time.monotonic()
        values = {
            name: round((totals[event] - self._reported[event]) / (now - self._reported_at), 2)
            for name, event in _RATES.items()
        }
        values |= {name: totals[event] for name, event in _TOTALS.items()}
        values['width'], values['height'] = self._size
        latencies_ms, self._latencies_ms = self._latencies_ms, []
        if latencies_ms:
            values['latency_ms'] = round(statistics.median(latencies_ms), 2)
            values['max_latency_ms'] = round(max(latencies_ms), 2)
        self._reported, self._reported_at = totals, now
        return values

    def _log(self, level: Level, text: str) -> None:
        """Each change, but not so often that a bad link fills the log."""
        trouble = '' if level == 'ok' else text
        if trouble != self._logged and time.monotonic() - self._logged_at > LOG_INTERVAL_S:
            self._logged, self._logged_at = trouble, time.monotonic()
            if trouble:
                self.get_logger().warning(trouble)
            else:
                self.get_logger().info('Pictures are arriving.')


def _calibration_path(url: str) -> Path:
    """The file of a `camera_info_url`, as other camera drivers take it."""
    scheme, _, rest = url.partition('://')
    if not rest:
        return Path(url)
    if scheme == 'file':
        return Path(unquote(rest))
    if scheme == 'package':
        from ament_index_python.packages import get_package_share_directory

        package, _, inside = rest.partition('/')
        try:
            return Path(get_package_share_directory(package), inside)
        except KeyError as error:
            raise ValueError(f'camera_info_url names the package {package}, which is not installed.') from error
    raise ValueError(f'camera_info_url accepts a path, file:// or package://, not {without_password(url)!r}.')


def _info_message(calibration: Calibration) -> CameraInfo:
    return CameraInfo(
        width=calibration.width,
        height=calibration.height,
        distortion_model=calibration.distortion_model,
        d=calibration.distortion.tolist(),
        k=calibration.camera.ravel(),
        r=calibration.rectification.ravel(),
        p=calibration.projection.ravel(),
    )
