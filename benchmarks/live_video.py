"""1080p H.264 over RTP: frames lost, and the time from a frame's last packet to its mask.

The video is encoded beforehand and looped, so that sending costs little. The floor is the time that the same frames
take in FFmpeg's decoder alone, back to back and without conversion to BGR.
"""

import contextlib
import itertools
import socket
import struct
import time
from collections.abc import Iterator
from fractions import Fraction

import av
import numpy as np
import rclpy
from rclpy.executors import SingleThreadedExecutor
from sensor_msgs.msg import Image

from uw_segmentation.media.live.codecs import START_CODE
from uw_segmentation.ros.messages import stamp_ns
from uw_segmentation.ros.plans import NodePlan
from uw_segmentation.ros.processes import running

from .bench_camera import percentiles, private_ros
from .harness import SIZES, Options, Row, footage

_RATE = 30
_PERIOD_NS = 10**9 / _RATE
_FRAMES_ENCODED = 2 * _RATE
# About what a BlueROV2's camera sends, and what its tether carries.
_VIDEO_BITS_PER_S, _LINK_BITS_PER_S = 10e6, 80e6
_PACKETS_PER_BURST = 16
_PAYLOAD_BYTES = 1400
_RTP_VERSION_2, _PAYLOAD_TYPE, _MARKER, _RTP_TICKS_PER_FRAME = 0x80, 96, 0x80, 90_000 // _RATE
_FRAGMENT, _FIRST_FRAGMENT, _LAST_FRAGMENT = 28, 0x80, 0x40
_HOST, _NAMESPACE = '127.0.0.1', '/live'
_PATIENCE_S = 120


def run(options: Options) -> Iterator[Row]:
    label, count = options.pick('320×240', '1080p'), options.pick(5, 10 * _RATE, 300 * _RATE)
    margin = options.pick(5, _RATE)
    frames = _encoded(options, SIZES[label])
    decoding_ms = _decoding_ms(frames)
    with private_ros(['gsm']), contextlib.ExitStack() as stack:
        vehicle = _Vehicle(stack, frames)
        deadline, answered = time.monotonic() + _PATIENCE_S, []
        while not answered:
            if time.monotonic() > deadline:
                raise SystemExit('The live video gave no mask.')
            has_begun = bool(vehicle.masks_ns)
            vehicle.send(margin)  # once it has begun, the method learns the scene
            if has_begun:
                counted = range(len(vehicle.sent_ns), len(vehicle.sent_ns) + count)
                vehicle.send(count + margin)  # with time for the last masks to arrive
                answered = [number for number in counted if number in vehicle.masks_ns]
    latency_ms = np.array([vehicle.masks_ns[number] - vehicle.sent_ns[number] for number in answered]) / 1e6
    floor_ms = decoding_ms[np.array(answered) % len(frames)]
    yield Row(f'{label} frames lost of {len(counted)}', len(counted) - len(answered), unit='frames')
    yield Row(f'{label} last packet to mask, median', np.median(latency_ms), 'decoding alone', np.median(floor_ms))
    for statistic, percent in percentiles(options).items():
        yield Row(f'{label} time above decoding alone, {statistic}', np.percentile(latency_ms - floor_ms, percent))


def _encoded(options: Options, size: tuple[int, int]) -> list[bytes]:
    """With a keyframe each second and no B-frames, as cameras encode."""
    encoder = av.CodecContext.create('libx264', 'w')
    encoder.width, encoder.height = size
    encoder.pix_fmt, encoder.time_base, encoder.framerate = 'yuv420p', Fraction(1, _RATE), Fraction(_RATE)
    encoder.bit_rate, encoder.gop_size, encoder.thread_count = int(_VIDEO_BITS_PER_S), _RATE, 1
    encoder.options = {'preset': 'superfast', 'tune': 'zerolatency', 'sc_threshold': '0'}
    frames = []
    for number, image in enumerate(footage(options, size, _FRAMES_ENCODED)):
        picture = av.VideoFrame.from_ndarray(image, 'bgr24')
        picture.pts = number
        frames += map(bytes, encoder.encode(picture))
    return frames


def _decoding_ms(frames: list[bytes]) -> np.ndarray:
    """Each frame's best of three."""
    decoder = av.CodecContext.create('h264', 'r')
    decoder.thread_count = 1
    spent = []
    for frame in frames * 3:
        start = time.perf_counter()
        decoder.decode(av.Packet(frame))
        spent.append(time.perf_counter() - start)
    return np.reshape(spent, (-1, len(frames))).min(axis=0) * 1e3


def _payloads(frame: bytes) -> Iterator[bytes]:
    """As RFC 6184 packs them."""
    for unit in filter(None, (unit.rstrip(b'\0') for unit in frame.split(START_CODE))):
        if len(unit) <= _PAYLOAD_BYTES:
            yield unit
            continue
        starts = range(1, len(unit), _PAYLOAD_BYTES)
        for start in starts:
            place = _FIRST_FRAGMENT * (start == starts[0]) | _LAST_FRAGMENT * (start == starts[-1])
            yield bytes([unit[0] & 0xE0 | _FRAGMENT, unit[0] & 0x1F | place]) + unit[start : start + _PAYLOAD_BYTES]


class _Vehicle:
    """Sends to a `stream_node` in front of a `gsm_node`, and hears the masks."""

    def __init__(self, stack: contextlib.ExitStack, frames: list[bytes]) -> None:
        self.sent_ns: list[int] = []
        """When each frame's last packet left."""
        self.masks_ns: dict[int, int] = {}
        """When the masks came, by the numbers of their frames."""
        self._frames = itertools.cycle([list(_payloads(frame)) for frame in frames])
        self._sequence = itertools.count()
        with socket.socket(type=socket.SOCK_DGRAM) as probe:
            probe.bind((_HOST, 0))
            self._target = probe.getsockname()
        stream = NodePlan('stream_node', 'stream', {'input': f'rtp://{_HOST}:{self._target[1]}'})
        for plan in (stream, NodePlan('gsm_node', 'gsm', {})):
            stack.enter_context(running(plan, _NAMESPACE))
        self._socket = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        self._socket.bind((_HOST, 0))
        node = rclpy.create_node('vehicle', namespace=_NAMESPACE, start_parameter_services=False)
        stack.callback(node.destroy_node)
        node.create_subscription(Image, 'gsm/mask', self._on_mask, 10)
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(node)
        self._start_ns = time.time_ns()

    def _on_mask(self, mask: Image) -> None:
        # Stamps follow the sender's clock, so each lies just after the time at which its frame was due.
        self.masks_ns[round((stamp_ns(mask.header) - self._start_ns) / _PERIOD_NS)] = time.time_ns()

    def send(self, count: int) -> None:
        for payloads in itertools.islice(self._frames, count):
            number = len(self.sent_ns)
            for place, payload in enumerate(payloads):
                if place % _PACKETS_PER_BURST == 0:
                    on_link_ns = place * _PAYLOAD_BYTES * 8 / _LINK_BITS_PER_S * 1e9
                    self._spin_until(self._start_ns + number * _PERIOD_NS + on_link_ns)
                kind = _PAYLOAD_TYPE | _MARKER * (place == len(payloads) - 1)
                sequence, timestamp = next(self._sequence) & 0xFFFF, number * _RTP_TICKS_PER_FRAME
                header = struct.pack('>BBHII', _RTP_VERSION_2, kind, sequence, timestamp, 1)
                sent_ns = time.time_ns()
                self._socket.sendto(header + payload, self._target)
            self.sent_ns.append(sent_ns)

    def _spin_until(self, due_ns: float) -> None:
        while (left_ns := due_ns - time.time_ns()) > 0:
            self._executor.spin_once(left_ns / 1e9)
