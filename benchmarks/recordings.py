"""Times `uw-seg run`, each reader and each optional output, and growth with length. Each row has a peer's figure."""

import collections
import contextlib
import io
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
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

from . import plain_script
from .harness import SIZES, Options, Row, footage

_UW_SEG = [sys.executable, '-m', 'uw_segmentation.cli']
_FOUR_MINUTES_FRAMES = 4 * 60 * 30
_VIDEO_TYPE = 'foxglove_msgs/msg/CompressedVideo'
_VIDEO_FIELDS = 'builtin_interfaces/Time timestamp\nstring frame_id\nuint8[] data\nstring format'
# `ru_maxrss` would start from this process's own peak.
_PEAK_MEMORY = """
import re, sys
from uw_segmentation.cli.main import main
main(sys.argv[1:])
print(re.search(r'VmHWM:\\s*(\\d+)', open('/proc/self/status').read())[1])"""


def run(options: Options) -> Iterator[Row]:
    yield Row('uw-seg --help', min(_process_ms(*_UW_SEG, '--help') for _ in range(3)), 'target', 300)
    size, count = (SIZES['320×240'], 10) if options.quick else (SIZES['1080p'], 60)
    frames = list(footage(options, size, count))
    yield from _outputs(options, frames)  # first, since it also fills the kernel cache
    yield from _readers(options, frames)
    yield from _end_to_end(options, frames if options.quick else _looped(frames, 450))
    yield from _four_minutes(options, frames)
    if sys.platform == 'linux' and not options.quick:
        yield from _growth(options)


def _end_to_end(options: Options, frames: list[Image]) -> Iterator[Row]:
    for kind in ('video',) if options.quick else ('video', 'JPEG MCAP', 'raw MCAP'):
        with _recorded(options, kind, frames) as path:
            ours = _process_ms(*_UW_SEG, 'run', path, '--out', options.scratch / kind) / len(frames)
            for peer_name, words in (('script with MOG2', ['mog2']), ('script that only decodes', [])):
                peer = _process_ms(sys.executable, plain_script.__file__, path, *words) / len(frames)
                yield Row(f'uw-seg run, {kind}, a frame with start-up', ours, peer_name, peer)


def _four_minutes(options: Options, frames: list[Image]) -> Iterator[Row]:
    """A default run and the plain script take turns, on the footage played forwards and backwards."""
    with _recorded(options, 'video', _looped(frames, 2 * len(frames) - 2)) as loop:
        turns = 1 if options.quick else _FOUR_MINUTES_FRAMES // (2 * len(frames) - 2)
        path, out = _repeated(loop, turns), options.scratch / 'four minutes'
        rivals: list[Callable[[], object]] = [
            lambda: _output_of(*_UW_SEG, 'run', path, '--out', out, '--overwrite'),
            lambda: _output_of(sys.executable, plain_script.__file__, path),
        ]
        ours, peer = _best_ms(rivals)
        yield Row('uw-seg run, four minutes of H.264', ours / 1e3, 'script that only decodes', peer / 1e3, 's')
        report_ms = _process_ms(*_UW_SEG, 'report', out, '--event-min-length', 2)
        yield Row('uw-seg report on its results', report_ms / 1e3, 'running again', ours / 1e3, 's')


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
        for option, (name, write) in writers.items():
            ours, bare, alone = _best_ms([lambda option=option: run_with(option), run_with, write])
            yield Row(f'run {option}', ours / len(frames), f'a bare run, then {name}', (bare + alone) / len(frames))


def _growth(options: Options) -> Iterator[Row]:
    frames, figures = list(footage(options, SIZES['320×240'], 60)), []
    for count in (900, 9000):
        with _recorded(options, 'JPEG MCAP', _looped(frames, count)) as path:
            start = time.perf_counter()
            printed = _output_of(sys.executable, '-c', _PEAK_MEMORY, 'run', path, '--out', options.scratch / str(count))
            figures.append((time.perf_counter() - start, int(printed.split()[-1]) / 1024))
    (short_s, short_mb), (long_s, long_mb) = figures
    yield Row('run on 9,000 frames: time', long_s, 'ten runs on 900', 10 * short_s, 's')
    yield Row('run on 9,000 frames: peak memory', long_mb, 'a run on 900', short_mb, 'MB')


def _looped(frames: list[Image], count: int) -> list[Image]:
    there_and_back = frames + frames[-2:0:-1]
    return [there_and_back[index % len(there_and_back)] for index in range(count)]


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


if __name__ == '__main__':  # `python -m benchmarks.recordings [VIDEO]` times the four minutes alone
    with tempfile.TemporaryDirectory() as folder:
        chosen = Options(Path(sys.argv[1]) if sys.argv[1:] else None, Path(folder), quick=False)
        for row in _four_minutes(chosen, list(footage(chosen, SIZES['1080p'], 60))):
            print(f'{row.case}: {row.ours:.1f} s; {row.peer_name}: {row.peer:.1f} s')
