"""Stamp-to-mask latency above that of a node which only echoes an empty mask, the first mask's time, and idle load."""

import contextlib
import time
from collections.abc import Iterator

import numpy as np
import psutil
import rclpy
from rosgraph_msgs.msg import Clock

from uw_segmentation.ros.messages import header_at
from uw_segmentation.ros.plans import NodePlan
from uw_segmentation.ros.processes import running

from .bench_camera import METHODS, Camera, messages, private_ros
from .harness import SIZES, Options, Row

# Size, and how many turns each node gets. A 99th percentile needs many.
_CASES = {
    '320×240': (SIZES['320×240'], 2),
    '640×480': ((640, 480), 14),
    '1080p': (SIZES['1080p'], 14),
    '4K': (SIZES['4K'], 1),
}
_FRAMES_PER_TURN = 30
# Footage for this many turns is held in memory, and looped.
_TURNS_OF_FOOTAGE = 3
_LEAST_TURNS_FOR_PERCENTILE = 11
_CLOCK_PERIOD_S, _SETTLING_S = 0.001, 2.0
_PEER = 'textbook MOG2 node'


def run(options: Options) -> Iterator[Row]:
    with private_ros():
        for label, (size, turns) in ({'640×480': ((640, 480), 1)} if options.quick else _CASES).items():
            yield from _compare(options, label, size, turns)
        yield from _idle(1 if options.quick else 10)


def _idle(seconds: float) -> Iterator[Row]:
    cases = {
        'with no camera': {},
        'with no camera, under a 1 kHz /clock': {'use_sim_time': True},
        'unconfigured': {'autostart': False},
    }
    with contextlib.ExitStack() as stack:
        node = rclpy.create_node('simulator')
        stack.callback(node.destroy_node)
        clock, processes = node.create_publisher(Clock, '/clock', 1), []
        for number, parameters in enumerate(cases.values()):
            started = stack.enter_context(running(NodePlan('gsm_node', 'gsm', parameters), f'/idle{number}'))
            processes.append(psutil.Process(started.pid))
        while not (node.count_subscribers('/idle0/image_raw') and node.count_subscribers('/idle1/image_raw')):
            time.sleep(_SETTLING_S)
        time.sleep(_SETTLING_S)
        before, start = [sum(process.cpu_times()[:2]) for process in processes], time.monotonic()
        for tick in range(round(seconds / _CLOCK_PERIOD_S)):
            time.sleep(max(0.0, start + tick * _CLOCK_PERIOD_S - time.monotonic()))
            clock.publish(Clock(clock=header_at(time.time_ns(), '').stamp))
        for case, process, used in zip(cases, processes, before, strict=True):
            share = (sum(process.cpu_times()[:2]) - used) / (time.monotonic() - start)
            yield Row(f'load of gsm_node {case}', 100 * share, unit='% of a core')


def _compare(options: Options, label: str, size: tuple[int, int], turns: int) -> Iterator[Row]:
    frames = messages(options, size, min(turns, _TURNS_OF_FOOTAGE) * _FRAMES_PER_TURN)
    with contextlib.ExitStack() as stack:
        cameras = {name: Camera(stack, name, frames) for name in ('echo', 'mog2', *METHODS)}
        # The nodes take turns, so that a busy machine slows all alike. In the first they learn the scene.
        for turn in range(1 + turns):
            for camera in cameras.values():
                camera.play(_FRAMES_PER_TURN, one_at_a_time=True)
                if not turn:
                    camera.latencies_ms.clear()
    percentiles = {'median': 50} | ({'99th percentile': 99} if turns >= _LEAST_TURNS_FOR_PERCENTILE else {})
    for statistic, percent in percentiles.items():
        latency = {name: float(np.percentile(camera.latencies_ms, percent)) for name, camera in cameras.items()}
        floor = latency['echo']
        yield Row(f'{label} {statistic} latency of the echo floor', floor)
        for method in METHODS:
            case = f'{label} {statistic} latency above the floor, {method}'
            yield Row(case, latency[method] - floor, _PEER, latency['mog2'] - floor)
    if label == '1080p' or options.quick:
        for method in METHODS:
            seconds, peer = cameras[method].first_mask_s, cameras['mog2'].first_mask_s
            yield Row(f'{label} start to first mask, {method}', seconds, _PEER, peer, 's')
