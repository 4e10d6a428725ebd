"""The nodes' optional pictures: each beside the least that it could cost, and what the overlay asks of a tether."""

import contextlib
import statistics
import time
from collections.abc import Iterator

import cv2
from sensor_msgs.msg import CompressedImage
from std_msgs.msg import Header

import uw_segmentation as uw
from uw_segmentation.core.types import Image
from uw_segmentation.ros.messages import png_message, raw_message

from .bench_camera import Camera, messages, private_ros
from .harness import SIZES, Options, Row, footage, race, sizes

_FRAMES_PER_TURN = 60


def run(options: Options) -> Iterator[Row]:
    cv2.setNumThreads(1)
    for label, size in sizes(options):
        yield from _pictures(label, list(footage(options, size, 20 if options.quick else 60)))
    with private_ros():
        yield from _tether(options)


def _tether(options: Options) -> Iterator[Row]:
    """Two nodes take turns at 1080p, and only one has a viewer."""
    frames = messages(options, SIZES['1080p'], _FRAMES_PER_TURN)
    with contextlib.ExitStack() as stack:
        watched, unwatched = (Camera(stack, 'gsm', frames) for _ in range(2))
        overlays: list[CompressedImage] = []
        watched.node.create_subscription(CompressedImage, 'gsm/overlay/compressed', overlays.append, 10)
        seconds = 0.0
        for turn in range(2 if options.quick else 6):
            start = time.monotonic()
            watched.play(_FRAMES_PER_TURN, one_at_a_time=True)
            seconds += time.monotonic() - start
            unwatched.play(_FRAMES_PER_TURN, one_at_a_time=True)
            if not turn:  # they were learning the scene
                seconds, overlays[:], watched.latencies_ms, unwatched.latencies_ms = 0.0, [], [], []
    megabits = sum(len(overlay.data) for overlay in overlays) * 8 / 1e6
    yield Row('~/overlay/compressed 1080p, bit rate', megabits / seconds, unit='Mbit/s')
    yield Row('~/overlay/compressed 1080p, time between pictures', seconds / len(overlays) * 1e3)
    ours, peer = (statistics.median(camera.latencies_ms) for camera in (watched, unwatched))
    yield Row('1080p median mask latency, with a viewer of the overlay', ours, 'with none', peer)


def _pictures(label: str, frames: list[Image]) -> Iterator[Row]:
    segmenter, header = uw.create('gsm', threads=1), Header()
    pairs = [(frame, segmenter.process(frame).mask) for frame in frames][-15:]
    plain = 'the frame as a message', lambda frame, _: raw_message(frame, header)
    cases = {
        '~/mask/compressed': (
            lambda _, mask: png_message(mask, header),
            ('cv2.imencode', lambda _, mask: cv2.imencode('.png', mask)),
        ),
        '~/foreground': (lambda frame, mask: raw_message(uw.cut_out(segmenter.corrected(frame), mask), header), plain),
        '~/background': (lambda *_: raw_message(segmenter.background(), header), plain),
    }
    for topic, (ours, (floor_name, floor)) in cases.items():
        spent = race([lambda pair, f=f: f(*pair) for f in (ours, floor)], pairs, warm_up=3)
        yield Row(f'{topic} {label}', spent[0], floor_name, spent[1])
