import contextlib
import shutil
import sqlite3

import av
import numpy as np
import pytest
import recorded
import zstandard
from recorded import DIVE_NS, STEP_NS, cut, messages, number_of, numbered, read, snapshot, write_mcap, write_sqlite
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

FRAMES = numbered(40)
ROWS, ROS1_ROWS = messages(FRAMES), messages(FRAMES, ros1=True)
WRITERS = {
    'mcap': lambda folder: write_mcap(folder / 'a.mcap', ROWS),
    'mcap-unchunked': lambda folder: write_mcap(folder / 'a.mcap', ROWS, use_chunking=False),
    'mcap-zstd': lambda folder: write_mcap(folder / 'a.mcap', ROWS, 'ZSTD', chunk_size=30_000),
    'mcap-lz4': lambda folder: write_mcap(folder / 'a.mcap', ROWS, 'LZ4', chunk_size=30_000),
    'mcap-no-summary': lambda folder: write_mcap(folder / 'a.mcap', ROWS, use_statistics=False, repeat_channels=False),
    'sqlite': lambda folder: write_sqlite(folder / 'a #1 100%?.db3', ROWS),
    'ros1': lambda folder: recorded.write_ros1(folder / 'a.bag', ROS1_ROWS),
    'ros1-bz2': lambda folder: recorded.write_ros1(folder / 'a.bag', ROS1_ROWS, 'BZ2'),
    'ros1-lz4': lambda folder: recorded.write_ros1(folder / 'a.bag.active', ROS1_ROWS, 'LZ4'),
}


def assert_first_frames(frames, count=40):
    assert [frame.stamp_ns for frame in frames] == [DIVE_NS + index * STEP_NS for index in range(count)]
    assert all(np.array_equal(frame.image, FRAMES[frame.index]) for frame in frames)


def write_rosbag2(folder, storage, mode=None):
    writer = Writer(folder, version=8, storage_plugin=StoragePlugin[storage])
    if mode:
        writer.set_compression(CompressionMode[mode], CompressionFormat.ZSTD)
    with writer:
        connection = writer.add_connection('/camera', recorded.IMAGE, typestore=recorded.typestore())
        for _, _, received_ns, data in ROWS:
            writer.write(connection, received_ns, data)
    return folder


@pytest.mark.parametrize('kind', WRITERS)
def test_a_bare_file_gives_exact_frames_and_is_left_alone(tmp_path, kind):
    path = WRITERS[kind](tmp_path)
    before = snapshot(tmp_path)
    frames, source = read(path)
    assert_first_frames(frames)
    assert (source.problems, source.topic, source.stamps, source.length) == ([], '/camera', 'header', 40)
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize('metadata', ['kept', 'removed', 'emptied'])
@pytest.mark.parametrize('mode', [None, 'FILE', 'MESSAGE'])
@pytest.mark.parametrize('storage', ['SQLITE3', 'MCAP'])
def test_a_rosbag2_folder(tmp_path, storage, mode, metadata):
    folder = write_rosbag2(tmp_path / 'dive', storage, mode)
    if metadata != 'kept':
        (folder / 'metadata.yaml').unlink()
    if metadata == 'emptied':
        (folder / 'metadata.yaml').touch()
    frames, source = read(folder)
    assert_first_frames(frames)
    assert not source.problems


@pytest.mark.parametrize('zeros', [False, True])
@pytest.mark.parametrize('kind', WRITERS)
def test_a_cut_bag_gives_every_whole_frame_and_says_so(tmp_path, kind, zeros):
    path = WRITERS[kind](tmp_path)
    kept = cut(path, 0.61, zeros)
    frames, source = read(path)
    assert_first_frames(frames, len(frames))
    if kind in ('mcap', 'mcap-unchunked', 'ros1'):
        assert len(frames) == sum(frame.tobytes() in kept for frame in FRAMES)
    assert len(frames) >= 18
    assert source.problems == [f'{path.name} was cut short.']


@pytest.mark.parametrize('kind', ['mcap', 'mcap-zstd', 'sqlite', 'ros1', 'ros1-lz4'])
def test_no_cut_is_silent_or_gives_a_wrong_frame(tmp_path, kind):
    path = WRITERS[kind](tmp_path)
    content = path.read_bytes()
    for size in (0, 5, 20, 100, 4200, *np.random.default_rng(0).integers(len(content), size=12), len(content) - 3):
        path.write_bytes(content[:size])
        with contextlib.suppress(ValueError):
            frames, source = read(path)
            assert_first_frames(frames, len(frames))
            assert 'cut short' in source.problems[0]


def test_a_cut_sqlite_bag_gives_the_frames_that_sqlite_cannot_reach(tmp_path):
    path = write_sqlite(tmp_path / 'a.db3', messages(numbered(700, (32, 32))))
    cut(path, 0.5)
    frames, _ = read(path)
    assert 345 <= len(frames) <= 355
    assert [frame.stamp_ns for frame in frames] == [DIVE_NS + index * STEP_NS for index in range(len(frames))]


def test_the_write_ahead_log_of_a_crashed_recorder_is_read(tmp_path):
    live = write_sqlite(tmp_path / 'live' / 'a_0.db3', ROWS[:10])
    with contextlib.closing(sqlite3.connect(live)) as database:
        database.execute('PRAGMA journal_mode=WAL')
        recorded.fill_sqlite(database, ROWS[10:])
        shutil.copytree(live.parent, tmp_path / 'a')
    before = snapshot(tmp_path / 'a')
    frames, source = read(tmp_path / 'a')
    assert_first_frames(frames)
    assert source.problems == ['a_0.db3 was cut short.']
    assert snapshot(tmp_path / 'a') == before


def test_splits_are_read_in_numeric_order_whether_packed_or_not(tmp_path):
    for split in range(20):
        path = write_mcap(tmp_path / f'dive_{split}.mcap', ROWS[2 * split :][:2])
        packed = zstandard.compress(path.read_bytes())
        path.with_suffix('.mcap.zstd').write_bytes(packed if split < 19 else packed[:100])
        if split < 19:
            path.unlink()
    frames, source = read(tmp_path)
    assert_first_frames(frames)
    assert (frames[23].file.name, frames[23].file_offset_s, source.problems) == ('dive_11.mcap.zstd', 0.1, [])


def test_a_missing_or_ruined_split_is_reported_and_costs_only_itself(tmp_path):
    for split in (0, 1, 3):
        write_sqlite(tmp_path / f'dive_{split}.db3', ROWS[10 * split :][:10])
    (tmp_path / 'dive_1.db3').write_bytes(b'ruined')
    frames, source = read(tmp_path)
    assert len(frames) == 20
    assert sorted(source.problems) == ['Split 2 of the bag is missing.', 'dive_1.db3 is not an SQLite file.']


def test_fewer_messages_than_the_metadata_counts_are_reported(tmp_path):
    folder = write_rosbag2(tmp_path / 'dive', 'SQLITE3')
    with contextlib.closing(sqlite3.connect(next(folder.glob('*.db3')))) as database, database:
        database.execute('DELETE FROM messages WHERE id > 30')
    assert read(folder)[1].problems == ['Only 30 of the 40 messages on /camera could be read.']


def test_a_bad_message_is_one_bad_frame(tmp_path):
    rows = messages(FRAMES[:5], kind=recorded.COMPRESSED)
    rows[2] = (*rows[2][:3], rows[2][3][:50])
    frames, _ = read(write_mcap(tmp_path / 'a.mcap', rows))
    assert [frame.problem != '' or number_of(frame.image) for frame in frames] == [0, 1, True, 3, 4]
    assert 'damaged' in frames[2].problem


@pytest.mark.parametrize('stamps', [[0] * 40, [DIVE_NS] * 40, [index // 10 * 10**9 for index in range(40)]])
def test_receive_times_serve_where_header_stamps_are_unusable(tmp_path, stamps):
    frames, source = read(write_mcap(tmp_path / 'a.mcap', messages(FRAMES, stamps=stamps)))
    assert [frame.stamp_ns for frame in frames] == [row[2] for row in ROWS]
    assert source.stamps == 'receive_time'


def test_the_clock_time_of_stamps_since_boot_is_the_receive_time(tmp_path):
    stamps = [5 * 10**9 + index * STEP_NS for index in range(40)]
    frames, _ = read(write_mcap(tmp_path / 'a.mcap', messages(FRAMES, stamps=stamps)))
    assert (frames[3].stamp_ns, frames[3].clock_ns) == (stamps[3], ROWS[3][2])


def test_one_camera_is_found_and_several_are_listed(tmp_path):
    one = [
        *messages(FRAMES[:3], '/left/image'),
        *messages(FRAMES[:3], '/left/image/compressed', recorded.COMPRESSED),
        *messages([np.ones((4, 4), np.float32)] * 5, '/left/range'),
        ('/imu', 'sensor_msgs/msg/Imu', 0, b''),
    ]
    assert read(write_mcap(tmp_path / 'one.mcap', one))[1].topic == '/left/image'
    two = write_mcap(tmp_path / 'two.mcap', one + messages(FRAMES[:5], '/right/image'))
    with pytest.raises(ValueError, match=r'several cameras.*/left/image.*/right/image'):
        read(two)
    assert len(read(two, topic='right/image')[0]) == 5
    with pytest.raises(ValueError, match=r'no images on /imu.*/right/image'):
        read(two, topic='/imu')


def encoded(encoder, b_frames=0):
    codec = av.CodecContext.create(encoder, 'w')
    codec.width, codec.height, codec.pix_fmt, codec.time_base = 64, 48, 'yuv420p', recorded.Fraction(1, 10)
    settings = f'keyint=10:min-keyint=10:scenecut=0:bframes={b_frames}:repeat-headers=1:open-gop=0:log-level=none'
    codec.options = {f'{encoder[3:]}-params': settings}
    pictures = [av.VideoFrame.from_ndarray(frame, 'bgr24') for frame in FRAMES]
    for index, picture in enumerate(pictures):
        picture.pts = index
    return [packet for picture in (*pictures, None) for packet in codec.encode(picture)]


@pytest.mark.parametrize('b_frames', [0, 2])
@pytest.mark.parametrize(
    ('encoder', 'kind', 'format'),
    [
        ('libx264', recorded.FOXGLOVE, 'h264'),
        ('libx265', recorded.FOXGLOVE, 'h265'),
        ('libx264', recorded.FFMPEG, 'libx264'),
        ('libx265', recorded.FFMPEG, 'hevc;yuv420p;bgr8;bgr8'),
    ],
)
def test_a_video_topic_starts_at_its_first_keyframe(tmp_path, encoder, kind, format, b_frames):
    packets = encoded(encoder, b_frames)
    stamps = [DIVE_NS + packet.pts * STEP_NS for packet in packets]
    rows = messages(map(bytes, packets), kind=kind, format=format, stamps=stamps)
    frames, source = read(write_mcap(tmp_path / 'a.mcap', rows[4:]))
    assert [number_of(frame.image) for frame in frames] == list(range(10, 40))
    assert [frame.stamp_ns for frame in frames] == sorted(stamps)[10:]
    assert (source.problems, source.notes) == ([], ['Reading began at the first whole picture, after 6 messages.'])


def test_a_video_topic_with_no_keyframe_is_an_error(tmp_path):
    rows = messages(map(bytes, encoded('libx264')), kind=recorded.FOXGLOVE, format='h264')
    with pytest.raises(ValueError, match='keyframe'):
        read(write_mcap(tmp_path / 'a.mcap', rows[2:9]))


def test_bags_from_real_ros_tools(shared_data):
    assert [frame.image.shape for frame in read(shared_data / 'bags' / 'ros1_camera.bag')[0]] == [(960, 1280, 3)]
    assert [frame.stamp_ns for frame in read(shared_data / 'bags' / 'ros2_sqlite')[0]] == [0, 10**9, 2 * 10**9]
