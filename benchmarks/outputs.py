"""The nodes' optional pictures, each beside the least that it could cost."""

from collections.abc import Iterator

import cv2
from std_msgs.msg import Header

import uw_segmentation as uw
from uw_segmentation.core.types import Image
from uw_segmentation.ros.messages import png_message, raw_message

from .harness import Options, Row, footage, race, sizes


def run(options: Options) -> Iterator[Row]:
    cv2.setNumThreads(1)
    for label, size in sizes(options):
        yield from _pictures(label, footage(options, size, options.pick(5, 40)))


def _pictures(label: str, frames: list[Image]) -> Iterator[Row]:
    segmenter, header = uw.create('gsm', threads=1), Header()
    pairs = [(frame, segmenter.process(frame).mask) for frame in frames][-10:]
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
        yield Row(f'`{topic}`', spent[0], floor_name, spent[1], column=label)
