"""Small recordings of every kind, written by the libraries that real recorders use or imitate."""

import contextlib
import csv
import sqlite3
from fractions import Fraction
from functools import cache

import av
import cv2
import numpy as np
from mcap.writer import CompressionType
from mcap.writer import Writer as McapWriter
from rosbags.rosbag1 import Writer as Ros1Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from uw_segmentation.cli.main import main
from uw_segmentation.media.recording import Recording
from uw_segmentation.media.selection import Selection

IMAGE, COMPRESSED = 'sensor_msgs/msg/Image', 'sensor_msgs/msg/CompressedImage'
FOXGLOVE, FFMPEG = 'foxglove_msgs/msg/CompressedVideo', 'ffmpeg_image_transport_msgs/msg/FFMPEGPacket'
DIVE_NS, STEP_NS = 1_700_000_000_123_456_789, 100_000_000
RUN_FILES = {
    *('frames.csv', 'objects.csv', 'sightings.csv', 'pictures', 'events.csv', 'tracks.csv'),
    *('report.html', 'overview.json', 'run.json'),
}
# With AVX-512, x264's macroblock tree depends on stale memory, and the same frames give different files.
_REPEATABLE = {'mbtree': '0'}


def numbered(count, size=(48, 64)):
    """Noisy frames whose left half tells their number, even after lossy compression."""
    frames = np.random.default_rng(0).integers(1, 256, (count, *size, 3), dtype=np.uint8)
    for number, frame in enumerate(frames):
        frame[:, : size[1] // 2] = 20 + 5 * (number % 44)
    return list(frames)


def number_of(image):
    return round((image[4:-4, 4:12].mean() - 18.7) / 5)  # the way through YUV darkens a little


def swimming(count=40, present=range(15, 30), size=(72, 96)):
    """Still water that a bright square crosses, and the truth."""
    frames, truths = np.full((count, *size, 3), (110, 90, 40), np.uint8), np.zeros((count, *size), np.uint8)
    for index in present:
        left = 5 * index % (size[1] - 16)
        truths[index, 20:36, left : left + 16] = 255
    frames[truths > 0] = (40, 200, 250)
    return list(frames), list(truths)


def write_images(folder, frames, name='{}.png'):
    folder.mkdir(parents=True, exist_ok=True)
    for index, frame in enumerate(frames):
        path = folder / name.format(index)
        path.write_bytes(cv2.imencode(path.suffix.lower(), frame)[1].tobytes())
    return folder


def write_video(path, frames, codec='libx264', times_ms=None, options=None, muxing=None, tags=None):
    """At 10 Hz, unless `times_ms` says otherwise."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(f'file:{path}', 'w', options=muxing) as container:
        container.metadata.update(tags or {})
        stream = container.add_stream(codec, 10, (options or {'g': '10'}) | (_REPEATABLE if codec == 'libx264' else {}))
        encoder = stream.codec_context
        encoder.height, encoder.width = frames[0].shape[:2]
        encoder.pix_fmt = {'ffv1': 'bgr0', 'mjpeg': 'yuvj420p', 'prores': 'yuv422p10le'}.get(codec, 'yuv420p')
        if times_ms:
            encoder.time_base = Fraction(1, 1000)
        for index, frame in enumerate(frames):
            picture = av.VideoFrame.from_ndarray(frame, 'bgr24' if frame.ndim == 3 else 'gray')
            picture.pts, picture.time_base = (
                (times_ms[index], Fraction(1, 1000)) if times_ms else (index, Fraction(1, 10))
            )
            container.mux(stream.encode(picture))
        container.mux(stream.encode(None))
    return path


@cache
def typestore(ros1=False):
    store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_JAZZY)
    foxglove = ['builtin_interfaces/Time timestamp', 'string frame_id', 'uint8[] data', 'string format']
    ffmpeg = ['std_msgs/Header header', 'int32 width', 'int32 height', 'string encoding', 'uint64 pts', 'uint8 flags']
    store.register(get_types_from_msg('\n'.join(foxglove), FOXGLOVE))
    store.register(get_types_from_msg('\n'.join([*ffmpeg, 'bool is_bigendian', 'uint8[] data']), FFMPEG))
    return store


def messages(items, topic='/camera', kind=IMAGE, stamps=None, first=0, format='jpeg', ros1=False):
    """(topic, type, receive time, bytes) for each frame, or for each packet of a video type."""
    store, rows = typestore(ros1), []
    for index, item in enumerate(items, first):
        stamp_ns = DIVE_NS + index * STEP_NS if stamps is None else stamps[index]
        stamp = store.types['builtin_interfaces/msg/Time'](*divmod(stamp_ns, 10**9))
        header = store.types['std_msgs/msg/Header'](*[0] * ros1, stamp, 'camera')
        if kind == IMAGE:
            encoding = '32FC1' if item.dtype == np.float32 else 'bgr8' if item.ndim == 3 else 'mono8'
            fields = header, *item.shape[:2], encoding, 0, item.strides[0], item.ravel().view(np.uint8)
        elif kind == COMPRESSED:
            fields = header, format, cv2.imencode(f'.{format}', item)[1].ravel()
        else:
            data = np.frombuffer(item, np.uint8)
            fields = (stamp, 'camera', data, format) if kind == FOXGLOVE else (header, 0, 0, format, 0, 0, False, data)
        serialize = store.serialize_ros1 if ros1 else store.serialize_cdr
        rows.append((topic, kind, DIVE_NS + index * STEP_NS + 7, bytes(serialize(store.types[kind](*fields), kind))))
    return rows


def write_mcap(path, rows, compression='NONE', **options):
    """With no embedded definitions."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open('wb') as file:
        writer, channels = McapWriter(file, compression=CompressionType[compression], **options), {}
        writer.start('ros2')
        for topic, kind, received_ns, data in rows:
            if topic not in channels:
                channels[topic] = writer.register_channel(topic, 'cdr', writer.register_schema(kind, '', b''))
            writer.add_message(channels[topic], received_ns, data, received_ns)
        writer.finish()
    return path


def fill_sqlite(database, rows):
    """In the schema of Humble, which embeds no definitions."""
    database.executescript("""
        CREATE TABLE IF NOT EXISTS topics(id INTEGER PRIMARY KEY, name TEXT, type TEXT, serialization_format TEXT);
        CREATE TABLE IF NOT EXISTS messages(id INTEGER PRIMARY KEY, topic_id INTEGER, timestamp INTEGER, data BLOB);
        CREATE INDEX IF NOT EXISTS timestamp_idx ON messages (timestamp ASC);""")
    topics = {topic: number for number, topic in enumerate(dict.fromkeys(row[:2] for row in rows), 1)}
    database.executemany("REPLACE INTO topics VALUES (?, ?, ?, 'cdr')", [(n, *topic) for topic, n in topics.items()])
    database.executemany('INSERT INTO messages VALUES (NULL, ?, ?, ?)', [(topics[row[:2]], *row[2:]) for row in rows])
    database.commit()


def write_sqlite(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with contextlib.closing(sqlite3.connect(path)) as database:
        fill_sqlite(database, rows)
    return path


def write_ros1(path, rows, compression=None):
    writer, connections = Ros1Writer(path), {}
    if compression:
        writer.set_compression(Ros1Writer.CompressionFormat[compression])
    writer.chunk_threshold = 50_000
    with writer:
        for topic, kind, received_ns, data in rows:
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=typestore(ros1=True))
            writer.write(connections[topic], received_ns, data)
    return path


def cut(path, share, zeros=False):
    """As a power loss leaves a file: short, or full length and ending in zeros."""
    content = path.read_bytes()
    kept = content[: int(share * len(content))]
    path.write_bytes(kept.ljust(len(content), b'\0') if zeros else kept)
    return kept


def read(path, threads=0, **selection):
    """The frames, and what the reader has to say."""
    recording = Recording(path, Selection(**selection), threads=threads)
    return list(recording.frames()), recording.source


def snapshot(folder):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob('*') if path.is_file()}


def rows_of(path):
    with path.open(encoding='utf-8', newline='') as file:
        return list(csv.DictReader(file))


def uw_seg(*words):
    return main([str(word) for word in words])
