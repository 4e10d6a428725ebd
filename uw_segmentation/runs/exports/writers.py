"""A run's per-frame outputs. Each is a context that gives the function to call with every good frame."""

import contextlib
from collections.abc import Callable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ...core.types import Image
from ...imaging.drawing import overlay
from ...media.discovery import IMAGE_SUFFIXES
from ...media.recording import Frame
from ...media.source import SECOND_NS
from ...pipeline import Result
from ..files import table

Write = Callable[[Frame, Result], None]

_OBJECT_COLUMNS = (
    'frame',
    'stamp_ns',
    'object',
    'x',
    'y',
    'width',
    'height',
    'centroid_x',
    'centroid_y',
    'area',
    'valid',
)
_VIDEO_TICK = Fraction(1, 90_000)
_BT601 = 6


@contextlib.contextmanager
def objects_table(path: Path) -> Iterator[Write]:
    def write(frame: Frame, result: Result) -> None:
        append(
            (frame.index, frame.stamp_ns, number, *box, round(x, 2), round(y, 2), area, result.metrics['valid'])
            for number, (box, (x, y), area) in enumerate(result.objects)
        )

    with table(path, _OBJECT_COLUMNS) as append:
        yield write


@contextlib.contextmanager
def mask_files(folder: Path) -> Iterator[Write]:
    def write(frame: Frame, result: Result) -> None:
        photograph = f'_{frame.file.stem}' if frame.file.suffix.lower() in IMAGE_SUFFIXES else ''
        (folder / f'{frame.index:06}{photograph}.png').write_bytes(cv2.imencode('.png', result.mask)[1].data)

    folder.mkdir()
    yield write


@contextlib.contextmanager
def overlay_video(path: Path, frame_rate: float, threads: int) -> Iterator[Write]:
    """H.264 in MP4, which every browser plays. It has the first frame's size and the recording's timing."""
    import av

    first_s: float | None = None
    last_tick = -1

    def write(frame: Frame, result: Result) -> None:
        nonlocal first_s, last_tick
        assert frame.image is not None
        if first_s is None:
            first_s = frame.offset_s
            codec.height, codec.width = (side + side % 2 for side in result.mask.shape)  # H.264 has no odd sizes
        picture = _framed(overlay(frame.image, result.mask), codec.width, codec.height)
        encoded = av.VideoFrame.from_numpy_buffer(cv2.cvtColor(picture, cv2.COLOR_BGR2YUV_I420), 'yuv420p')
        last_tick = max(last_tick + 1, round((frame.offset_s - first_s) / _VIDEO_TICK))
        encoded.pts, encoded.time_base = last_tick, _VIDEO_TICK
        container.mux(stream.encode(encoded))

    with av.open(f'file:{path}', 'w', 'mp4', {'movflags': 'faststart'}) as container:
        stream = container.add_stream('libx264', Fraction(frame_rate).limit_denominator(1001), {'preset': 'ultrafast'})
        codec = stream.codec_context
        codec.time_base, codec.colorspace, codec.thread_count = _VIDEO_TICK, _BT601, threads
        yield write
        if first_s is not None:
            container.mux(stream.encode(None))


def _framed(picture: Image, width: int, height: int) -> Image:
    """The picture in the corner of a frame of that size, shrunk if it does not fit."""
    if (scale := min(width / picture.shape[1], height / picture.shape[0])) < 1:
        size = [max(1, int(side * scale)) for side in picture.shape[1::-1]]
        picture = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
    if picture.shape[:2] == (height, width):
        return picture
    return cv2.copyMakeBorder(picture, 0, height - picture.shape[0], 0, width - picture.shape[1], cv2.BORDER_CONSTANT)


@contextlib.contextmanager
def mcap_bag(path: Path, node: str) -> Iterator[Write]:
    """The topics that a node of that name would publish."""
    from mcap.writer import Writer
    from rosbags.typesys import Stores, get_typestore

    store = get_typestore(Stores.ROS2_HUMBLE)
    channels: dict[str, int] = {}

    def message(kind: str, *fields: Any) -> Any:
        return store.types[kind.replace('/', '/msg/')](*fields)

    def publish(topic: str, kind: str, frame: Frame, *fields: object) -> None:
        content, kind = message(kind, *fields), kind.replace('/', '/msg/')
        if topic not in channels:
            schema = bag.register_schema(kind, 'ros2msg', store.generate_msgdef(kind, ros_version=2)[0].encode())
            channels[topic] = bag.register_channel(f'/{node}/{topic}', 'cdr', schema, {'offered_qos_profiles': ''})
        time_ns = max(0, frame.stamp_ns)
        bag.add_message(channels[topic], time_ns, bytes(store.serialize_cdr(content, kind)), time_ns)

    def write(frame: Frame, result: Result) -> None:
        stamp = message('builtin_interfaces/Time', *divmod(frame.stamp_ns, SECOND_NS))
        header, (height, width) = message('std_msgs/Header', stamp, frame.frame_id), result.mask.shape
        publish('mask', 'sensor_msgs/Image', frame, header, height, width, 'mono8', 0, width, np.ravel(result.mask))
        values = [message('diagnostic_msgs/KeyValue', name, str(value)) for name, value in result.metrics.items()]
        status = message('diagnostic_msgs/DiagnosticStatus', 0, node, '', '', values)
        publish('metrics', 'diagnostic_msgs/DiagnosticArray', frame, header, [status])
        publish('foreground_fraction', 'std_msgs/Float64', frame, result.metrics['foreground_fraction'])

    with path.open('wb') as file:
        bag = Writer(file)
        bag.start('ros2', 'uw_segmentation')
        yield write
        bag.finish()
