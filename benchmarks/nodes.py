"""Stamp-to-mask latency above that of a node which only echoes an empty mask, and the first mask's time."""

import contextlib
import itertools
from collections.abc import Iterator

import numpy as np

from . import node_loads
from .bench_camera import Camera, messages, percentiles, private_ros
from .harness import MAIN_METHODS, SIZES, Options, Row

# How many turns each node gets at a size: usually, and in a long run.
_TURNS = {'320×240': (1, 4), '640×480': (3, 14), '1080p': (3, 14), '4K': (1, 2)}
_FRAMES_PER_TURN, _LEARNING_FRAMES = 30, 15
_PEER = 'a textbook MOG2 node'


def run(options: Options) -> Iterator[Row]:
    methods, label = options.pick((['gsm'], '320×240'), (list(MAIN_METHODS), '1080p'))
    with private_ros(methods):
        with contextlib.ExitStack() as stack:
            frames = messages(options, SIZES[label], options.pick(3, 2 * _FRAMES_PER_TURN))
            cameras = {name: Camera(stack, name, frames) for name in ('echo', 'mog2', *methods)}
            for method in methods:
                seconds, peer = cameras[method].first_mask_s, cameras['mog2'].first_mask_s
                yield Row(f'`{method}`: from its start to its first mask', seconds, _PEER, peer, 's')
                yield from node_loads.soak(options, method, cameras[method])
            yield from node_loads.tether(options, cameras['gsm'])
            for size in options.pick([label], list(_TURNS)):
                yield from _latencies(options, size, cameras)
        yield from node_loads.idle(options)


def _latencies(options: Options, label: str, cameras: dict[str, Camera]) -> Iterator[Row]:
    turns = options.pick(1, *_TURNS[label])
    frames = messages(options, SIZES[label], options.pick(3, min(turns, 2) * _FRAMES_PER_TURN))
    for camera in cameras.values():
        camera.frames = itertools.cycle(frames)
        camera.play(options.pick(1, _LEARNING_FRAMES), one_at_a_time=True)
        camera.latencies_ms.clear()
    # The nodes take turns, so that a busy machine slows all alike.
    for _, camera in itertools.product(range(turns), cameras.values()):
        camera.play(options.pick(3, _FRAMES_PER_TURN), one_at_a_time=True)
    for statistic, percent in percentiles(options).items():
        latency = {name: float(np.percentile(camera.latencies_ms, percent)) for name, camera in cameras.items()}
        floor, peer = latency.pop('echo'), latency.pop('mog2')
        yield Row(f'{statistic} latency of a node that only echoes (the floor)', floor, column=label)
        yield Row(f'{statistic} above the floor, {_PEER}', peer - floor, column=label)
        for method, ours in latency.items():
            yield Row(f'{statistic} above the floor, `{method}`', ours - floor, _PEER, peer - floor, column=label)
