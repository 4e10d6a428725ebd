"""Times `uw-seg run`, each reader and each optional output, and growth with length. Each row has a peer's figure."""

import collections
import contextlib
import io
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from functools import partial
from pathlib import Path

import av
import cv2
import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

import uw_segmentation as uw
from uw_segmentation.cli.main import main
from uw_segmentation.core.types import Image
from uw_segmentation.media.recording import Recording
from uw_segmentation.pipeline import warm_up

from . import plain_script
from .harness import MAIN_METHODS, SIZES, Options, Row, footage, looped

_UW_SEG = [sys.executable, '-m', 'uw_segmentation.cli']
_FOUR_MINUTES_FRAMES = 4 * 60 * 30
_FRAMES_TO_READ, _PIXELS_OF_SHORT_VIDEO = 15, 500_000_000
_DECODING_SCRIPT, _MOG2_SCRIPT = 'a script that only decodes', 'a script with MOG2'
_VIDEO_TYPE = 'foxglove_msgs/msg/CompressedVideo'
_VIDEO_FIELDS = 'builtin_interfaces/Time timestamp\nstring frame_id\nuint8[] data\nstring format'
# `ru_maxrss` would start from this process's own peak.
_PEAK_MEMORY = """
import re, sys
from uw_segmentation.cli.main import main
main(sys.argv[1:])
print(re.search(r'VmHWM:\\s*(\\d+)', open('/proc/self/status').read())[1])"""


def run(options: Options) -> Iterator[Row]:
    yield Row('`uw-seg --help`', _process_ms(*_UW_SEG, '--help'), 'Python', _process_ms(sys.executable, '-c', ''))
    for method in options.pick(['gsm'], MAIN_METHODS):
        warm_up(method)
    frames = footage(options, SIZES[options.pick('320×240', '1080p')], options.pick(6, 30))
    yield from _outputs(options, frames)  # before any timed command, since it also fills the kernel cache
    yield from _readers(options, frames[:_FRAMES_TO_READ])
    yield from _long_video(options, frames)
    if not options.quick:
        yield from _short_videos(options)
        yield from _bags(options, looped(frames, 200))
    if sys.platform == 'linux' and not options.quick:
        yield from _growth(options)


def _short_videos(options: Options) -> Iterator[Row]:
    for label, size in SIZES.items():
        count = min(900, _PIXELS_OF_SHORT_VIDEO // (size[0] * size[1]))
        with _long_recorded(options, footage(options, size, 16), count) as (path, count):
            peer = _process_ms(sys.executable, plain_script.__file__, path, 'mog2') / count
            for method in MAIN_METHODS:
                ours = _process_ms(*_run_of(options, path), '--method', method) / count
                yield Row(
                    f'`uw-seg run`, H.264, `{method}`, a frame with start-up', ours, _MOG2_SCRIPT, peer, 'ms', label
                )


def _bags(options: Options, frames: list[Image]) -> Iterator[Row]:
    for kind in ('JPEG MCAP', 'raw MCAP'):
        with _recorded(options, kind, frames) as path:
            ours = _process_ms(*_run_of(options, path)) / len(frames)
            peer = _process_ms(sys.executable, plain_script.__file__, path) / len(frames)
        yield Row(f'`uw-seg run`, {kind}, `gsm`, a frame with start-up', ours, _DECODING_SCRIPT, peer, 'ms', '1080p')


def _long_video(options: Options, frames: list[Image]) -> Iterator[Row]:
    with _long_recorded(options, frames, options.pick(len(frames), _FOUR_MINUTES_FRAMES)) as (path, _):
        ours, peer = _process_ms(*_run_of(options, path)), _process_ms(sys.executable, plain_script.__file__, path)
    yield Row('`uw-seg run`, four minutes of 1080p H.264', ours / 1e3, _DECODING_SCRIPT, peer / 1e3, 's')
    report_ms = _process_ms(*_UW_SEG, 'report', options.scratch / 'results', '--event-min-length', 2)
    yield Row('`uw-seg report` on its results', report_ms / 1e3, 'running again', ours / 1e3, 's')


def _run_of(options: Options, path: Path) -> list[object]:
    shutil.rmtree(options.scratch / 'results', ignore_errors=True)
    return [*_UW_SEG, 'run', path, '--out', options.scratch / 'results']


@contextlib.contextmanager
def _long_recorded(options: Options, frames: list[Image], count: int) -> Iterator[tuple[Path, int]]:
    """A video of about `count` frames, and their exact number."""
    period = 2 * len(frames) - 2
    turns = max(1, round(count / period))
    with _recorded(options, 'video', looped(frames, period)) as loop:
        yield _repeated(loop, turns), turns * period


def _repeated(video: Path, turns: int) -> Path:
    """Its packets over and over, which spares encoding them."""
    path = video.with_name('repeated.mp4')
    with av.open(str(path), 'w') as container:
        for turn in range(turns):
            with av.open(str(video)) as source:
                original = source.streams.video[0]
                stream = container.streams.video[0] if turn else container.add_stream_from_template(original)
                for packet in source.demux(original):
                    if packet.pts is not None and packet.dts is not None:
                        shift = turn * (original.duration or 0)
                        packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, stream
                        container.mux(packet)
    return path


def _readers(options: Options, frames: list[Image]) -> Iterator[Row]:
    bags = ('JPEG MCAP', 'raw MCAP', 'JPEG SQLite', 'raw SQLite', 'JPEG ROS1', 'raw ROS1', 'H.264 MCAP')
    for kind in ('video', 'images', *bags):
        with _recorded(options, kind, frames) as path:
            rivals = [lambda: _drain(Recording(path).frames()), lambda: _drain(plain_script.frames(path))]
            ours, peer = (ms / len(frames) for ms in _best_ms(rivals))
        yield Row(f'reading {kind}', ours, 'decoding alone', peer)


def _outputs(options: Options, frames: list[Image]) -> Iterator[Row]:
    segmenter, scratch = uw.create('gsm'), options.scratch
    masks = [segmenter.process(frame).mask for frame in frames]

    def run_with(*words: str) -> None:
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            if main(['run', str(path), '--out', str(scratch / 'outputs'), '--overwrite', *words]):
                raise SystemExit(f'uw-seg run {path} failed.')

    def write_bag() -> None:
        with _recorded(options, 'raw MCAP', masks):
            pass

    writers: dict[str, tuple[str, Callable[[], object]]] = {
        '--masks': ('cv2.imwrite', lambda: _drain(cv2.imwrite(str(scratch / 'mask.png'), mask) for mask in masks)),
        '--overlay': ('x264 at its fastest', lambda: _write_video(scratch / 'plain.mp4', frames, 'ultrafast')),
        '--mcap': ('the masks into an uncompressed bag', write_bag),
    }
    with _recorded(options, 'video', frames) as path:
        [bare] = _best_ms([run_with])
        for option, (name, write) in writers.items():
            ours, alone = _best_ms([partial(run_with, option), write])
            yield Row(
                f'`uw-seg run {option}`', ours / len(frames), f'a bare run, then {name}', (bare + alone) / len(frames)
            )


def _growth(options: Options) -> Iterator[Row]:
    frames, figures = footage(options, SIZES['320×240'], 60), []
    short = options.pick(0, 400, 4000)
    for count in (short, 10 * short):
        with _recorded(options, 'JPEG MCAP', looped(frames, count)) as path:
            start = time.perf_counter()
            printed = _output_of(sys.executable, '-c', _PEAK_MEMORY, 'run', path, '--out', options.scratch / str(count))
            figures.append((time.perf_counter() - start, int(printed.split()[-1]) / 1024))
    (short_s, short_mb), (long_s, long_mb) = figures
    yield Row(f'a run on {count:,} frames: time', long_s, f'ten runs on {short:,}', 10 * short_s, 's')
    yield Row(f'a run on {count:,} frames: peak memory', long_mb, f'a run on {short:,}', short_mb, 'MB')


def _drain(items: Iterable[object]) -> None:
    collections.deque(items, maxlen=0)


def _best_ms(rivals: list[Callable[[], object]]) -> list[float]:
    """The better of two turns each, since the first also loads libraries."""
    turns = [[_ms(rival) for rival in rivals] for _ in range(2)]
    return list(map(min, *turns))


def _ms(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return (time.perf_counter() - start) * 1e3


def _output_of(*command: object) -> str:
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True).stdout


def _process_ms(*command: object) -> float:
    return _ms(lambda: _output_of(*command))


@contextlib.contextmanager
def _recorded(options: Options, kind: str, frames: list[Image]) -> Iterator[Path]:
    folder = options.scratch / 'recorded' / kind
    folder.mkdir(parents=True)
    path = folder / {'video': 'dive.mp4', 'images': 'images'}.get(kind, 'dive.bag' if 'ROS1' in kind else 'dive')
    if kind == 'video':
        _write_video(path, frames, 'veryfast')
    elif kind == 'images':
        path.mkdir()
        _drain(cv2.imwrite(str(path / f'{index:06}.jpg'), frame) for index, frame in enumerate(frames))
    else:
        _write_bag(path, *kind.split(), frames)
    yield path
    shutil.rmtree(folder)


def _write_video(path: Path, frames: list[Image], preset: str) -> None:
    with av.open(str(path), 'w') as container:
        stream = container.add_stream('libx264', 30, {'preset': preset})
        stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, 'bgr24')))
        container.mux(stream.encode(None))


def _write_bag(path: Path, content: str, container: str, frames: list[Image]) -> None:
    ros1 = container == 'ROS1'
    store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_HUMBLE)
    store.register(get_types_from_msg(_VIDEO_FIELDS, _VIDEO_TYPE))
    kind = {'raw': 'sensor_msgs/msg/Image', 'JPEG': 'sensor_msgs/msg/CompressedImage', 'H.264': _VIDEO_TYPE}[content]
    serialize = store.serialize_ros1 if ros1 else store.serialize_cdr
    plugin = rosbag2.StoragePlugin.MCAP if container == 'MCAP' else rosbag2.StoragePlugin.SQLITE3
    encoder = av.CodecContext.create('libx264', 'w')
    encoder.height, encoder.width = frames[0].shape[:2]
    encoder.pix_fmt, encoder.time_base = 'yuv420p', Fraction(1, 30)
    encoder.options = {'preset': 'veryfast', 'tune': 'zerolatency'}
    with rosbag1.Writer(path) if ros1 else rosbag2.Writer(path, version=8, storage_plugin=plugin) as bag:
        connection = bag.add_connection('/camera', kind, typestore=store)
        for index, frame in enumerate(frames):
            stamp_ns = 10**18 + index * 10**9 // 30
            stamp = store.types['builtin_interfaces/msg/Time'](*divmod(stamp_ns, 10**9))
            header = store.types['std_msgs/msg/Header'](*[0] * ros1, stamp, '')
            if content == 'raw':
                encoding = 'bgr8' if frame.ndim == 3 else 'mono8'
                fields = header, *frame.shape[:2], encoding, 0, frame.strides[0], frame.ravel()
            elif content == 'JPEG':
                fields = header, 'jpeg', cv2.imencode('.jpg', frame)[1].ravel()
            else:
                (packet,) = encoder.encode(av.VideoFrame.from_ndarray(frame, 'bgr24'))
                fields = stamp, '', np.frombuffer(packet, np.uint8), 'h264'
            bag.write(connection, stamp_ns, serialize(store.types[kind](*fields), kind))
