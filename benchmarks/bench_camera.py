"""A camera in this process, in front of a node in another, both with our transport profile."""

import contextlib
import itertools
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from uw_segmentation.pipeline import warm_up
from uw_segmentation.ros.environment import isolate, prepare_for_ros
from uw_segmentation.ros.messages import header_at, raw_message, stamp_ns
from uw_segmentation.ros.plans import NodePlan
from uw_segmentation.ros.processes import running

from .harness import MAIN_METHODS, Options, footage, looped

PERIOD_S = 1 / 30
_PATIENCE_S = 60
_CAMERA_NUMBERS = itertools.count()


@contextlib.contextmanager
def private_ros(methods: Sequence[str]) -> Iterator[None]:
    """ROS on loopback, with the kernels of `methods` in the cache."""
    for method in methods:
        warm_up(method)
    isolate()
    prepare_for_ros()
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        yield
    finally:
        rclpy.try_shutdown()


def messages(options: Options, size: tuple[int, int], count: int) -> list[Image]:
    """Footage that can be looped without a cut."""
    made = [raw_message(frame, Header()) for frame in footage(options, size, count)]
    return looped(made, 2 * count - 2)


def percentiles(options: Options) -> dict[str, int]:
    """Those that a run has enough frames for."""
    high = options.pick(95, 95, 99)
    return {'median': 50, f'{high}th percentile': high}


class Camera:
    """Starts one of `MAIN_METHODS` or of the peer nodes, and waits for its first mask."""

    def __init__(self, stack: contextlib.ExitStack, name: str, frames: Sequence[Image]) -> None:
        self.latencies_ms: list[float] = []
        self.frames, self._last_mask_stamp = itertools.cycle(frames), 0
        namespace = f'/camera{next(_CAMERA_NUMBERS)}'
        self.node = node = rclpy.create_node('camera', namespace=namespace, start_parameter_services=False)
        stack.callback(node.destroy_node)
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(node)
        self._publisher = node.create_publisher(Image, 'image_raw', 10)
        node.create_subscription(Image, f'{name}/mask', self._on_mask, 10)

        start = time.monotonic()
        if name in MAIN_METHODS:
            self.process = stack.enter_context(running(NodePlan(f'{name}_node', name, {}), namespace))
        else:
            command = [
                sys.executable,
                '-m',
                f'{__package__}.peer_nodes',
                name,
                '--ros-args',
                '-r',
                f'__ns:={namespace}',
            ]
            self.process = stack.enter_context(subprocess.Popen(command, cwd=Path(__file__).parents[1]))
            stack.callback(self.process.terminate)
        while not self.latencies_ms:
            if time.monotonic() > start + _PATIENCE_S:
                raise SystemExit(f'The {name} node gave no mask.')
            self.play(1)
        self.first_mask_s = time.monotonic() - start

    def _on_mask(self, mask: Image) -> None:
        self._last_mask_stamp = stamp_ns(mask.header)
        self.latencies_ms.append((time.time_ns() - self._last_mask_stamp) / 1e6)

    def play(self, count: int, one_at_a_time: bool = False) -> None:
        """Publish at 30 Hz. `one_at_a_time` slows down for a slow node, so that no queue adds to its latency."""
        due = time.monotonic()
        for frame in itertools.islice(self.frames, count):
            frame.header = header_at(stamp := time.time_ns(), 'camera')
            self._publisher.publish(frame)
            due = max(due, time.monotonic() - PERIOD_S) + PERIOD_S
            while (left := due - time.monotonic()) > 0:
                self._executor.spin_once(left)
            while one_at_a_time and self._last_mask_stamp != stamp and time.monotonic() < due + 1:
                self._executor.spin_once(PERIOD_S)
