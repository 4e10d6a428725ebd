"""A node under a steady stream, with a viewer of its overlay, and at rest. What each of these costs comes out."""

import contextlib
import statistics
import time
from collections.abc import Iterator

import psutil
import rclpy
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CompressedImage

from uw_segmentation.ros.messages import header_at
from uw_segmentation.ros.plans import NodePlan
from uw_segmentation.ros.processes import running

from .bench_camera import PERIOD_S, Camera
from .harness import Options, Row

_READINGS = 5
_CLOCK_PERIOD_S = 0.001


def soak(options: Options, method: str, camera: Camera) -> Iterator[Row]:
    """The camera keeps its pace, whatever the node does."""
    between_readings = options.pick(1, round(4 / PERIOD_S / _READINGS), round(300 / PERIOD_S / _READINGS))
    sent, resident_mb, own_mb = between_readings * _READINGS, [], []
    camera.play(1, one_at_a_time=True)
    camera.latencies_ms.clear()
    for reading in range(_READINGS):
        camera.play(between_readings - 1)
        camera.play(1, one_at_a_time=reading == _READINGS - 1)
        memory = psutil.Process(camera.process.pid).memory_info()
        resident_mb.append(memory.rss / 1e6)
        own_mb.append((memory.rss - getattr(memory, 'shared', 0)) / 1e6)  # only Linux tells
    yield Row(f'`{method}`: lost of {sent:,} frames of 1080p', sent - len(camera.latencies_ms), unit='frames')
    yield Row(f'`{method}`: most resident memory, shared segments included', max(resident_mb), unit='MB')
    yield Row(f"`{method}`: the same without those and the libraries' code", max(own_mb), unit='MB')
    if options.long:
        yield Row(f'`{method}`: its growth after the first minute', resident_mb[-1] - resident_mb[0], unit='MB')


def tether(options: Options, camera: Camera) -> Iterator[Row]:
    count, overlays = options.pick(3, 90, 300), list[CompressedImage]()

    def median_latency_ms() -> float:
        camera.latencies_ms.clear()
        camera.play(count, one_at_a_time=True)
        return statistics.median(camera.latencies_ms)

    unwatched_ms = median_latency_ms()
    viewer = camera.node.create_subscription(CompressedImage, 'gsm/overlay/compressed', overlays.append, 10)
    while not overlays:
        camera.play(1, one_at_a_time=True)
    overlays.clear()
    start = time.monotonic()
    watched_ms, seconds = median_latency_ms(), time.monotonic() - start
    camera.node.destroy_subscription(viewer)
    megabits = sum(len(overlay.data) for overlay in overlays) * 8 / 1e6
    yield Row('`~/overlay/compressed` at 1080p: bit rate', megabits / seconds, unit='Mbit/s')
    yield Row('`~/overlay/compressed` at 1080p: picture rate', len(overlays) / seconds, unit='Hz')
    yield Row('median latency at 1080p, with a viewer of the overlay', watched_ms, 'with none', unwatched_ms)


def idle(options: Options) -> Iterator[Row]:
    cases = {
        'with no camera, under a 1 kHz `/clock`': {'use_sim_time': True},
        'with no camera': {},
        'unconfigured': {'autostart': False},
    }
    cases = dict(list(cases.items())[: options.pick(1, len(cases))])
    seconds, settling_s = options.pick((0.1, 0.1), (4.0, 1.0), (10.0, 2.0))
    with contextlib.ExitStack() as stack:
        node = rclpy.create_node('simulator')
        stack.callback(node.destroy_node)
        clock, processes = node.create_publisher(Clock, '/clock', 1), []
        for number, parameters in enumerate(cases.values()):
            started = stack.enter_context(running(NodePlan('gsm_node', 'gsm', parameters), f'/idle{number}'))
            processes.append(psutil.Process(started.pid))
        for number, parameters in enumerate(cases.values()):
            while parameters.get('autostart', True) and not node.count_subscribers(f'/idle{number}/image_raw'):
                time.sleep(settling_s)
        time.sleep(settling_s)
        before, start = [sum(process.cpu_times()[:2]) for process in processes], time.monotonic()
        for tick in range(round(seconds / _CLOCK_PERIOD_S)):
            time.sleep(max(0.0, start + tick * _CLOCK_PERIOD_S - time.monotonic()))
            clock.publish(Clock(clock=header_at(time.time_ns(), '').stamp))
        for case, process, used in zip(cases, processes, before, strict=True):
            share = (sum(process.cpu_times()[:2]) - used) / (time.monotonic() - start)
            yield Row(f'load of `gsm_node` {case}', 100 * share, unit='% of a core')
