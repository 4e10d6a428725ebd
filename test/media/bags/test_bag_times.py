import tracemalloc

import numpy as np
import pytest
import recorded
import zstandard
from recorded import DIVE_NS, STEP_NS, cut, messages, numbered, read, write_mcap, write_ros1, write_sqlite

from uw_segmentation.media.bags import time_order
from uw_segmentation.media.recording import Recording

COUNT, HOUR_NS = 60, 3600 * 10**9
FRAMES = numbered(COUNT, (16, 32))
STAMPS = [DIVE_NS + index * STEP_NS for index in range(COUNT)]
OFFSETS = np.arange(COUNT) / 10


def shifted(by_ns, first, count=COUNT):
    return [stamp + by_ns * (first <= index < first + count) for index, stamp in enumerate(STAMPS)]


def bag_with(tmp_path, stamps, received=STAMPS):
    rows = [(*row[:2], int(ns) + 7, row[3]) for row, ns in zip(messages(FRAMES, stamps=stamps), received, strict=True)]
    return read(write_mcap(tmp_path / 'a.mcap', rows))


@pytest.mark.parametrize(('first', 'count'), [(0, 1), (0, 3), (1, 1), (30, 1), (30, 4), (30, 14), (59, 1), (57, 3)])
@pytest.mark.parametrize('by_ns', [-(10**9), -HOUR_NS, 2 * 10**9, HOUR_NS])
def test_receive_times_mend_stray_stamps(tmp_path, by_ns, first, count):
    stamps = shifted(by_ns, first, count)
    frames, source = bag_with(tmp_path, stamps)
    assert [frame.offset_s for frame in frames] == pytest.approx(OFFSETS)
    assert not any(frame.broke_off for frame in frames)
    assert len(source.notes) == 1
    if source.stamps == 'header':
        assert [frame.stamp_ns for frame in frames] == [frame.clock_ns for frame in frames] == STAMPS
        assert [frame.recorded_ns for frame in frames] == stamps
        assert source.notes[0].endswith(f'at frame {first}' + (f' and {count - 1} more.' if count > 1 else '.'))


@pytest.mark.parametrize('stuck_ns', [0, STAMPS[19]])
@pytest.mark.parametrize('count', [1, 30, 40])
def test_stamps_that_stop_follow_the_receive_times(tmp_path, stuck_ns, count):
    frames, _ = bag_with(tmp_path, STAMPS[:20] + [stuck_ns] * count + STAMPS[20 + count :])
    assert [frame.stamp_ns for frame in frames] == STAMPS


def test_jittering_receive_times_touch_only_the_strays(tmp_path):
    received = np.array(STAMPS) + np.random.default_rng(0).integers(STEP_NS // 2, size=COUNT)
    stamps = [stamp - 130_000_000 * (index % 13 == 12) for index, stamp in enumerate(STAMPS)]
    frames, _ = bag_with(tmp_path, stamps, received)
    assert [frame.index for frame in frames if frame.stamp_ns != frame.recorded_ns] == [12, 25, 38, 51]
    assert [frame.offset_s for frame in frames] == pytest.approx(OFFSETS, abs=0.05)


@pytest.mark.parametrize(
    'received',
    [
        [max(stamp, STAMPS[40] + index) if index >= 20 else stamp for index, stamp in enumerate(STAMPS)],
        [max(stamp, STAMPS[8] + index) for index, stamp in enumerate(STAMPS)],
        shifted(HOUR_NS, 30),
        [DIVE_NS + index * 1000 for index in range(COUNT)],
    ],
    ids=['the link stalls', 'a backlog at the start', "the recorder's clock is set", 'written by a script'],
)
def test_sound_stamps_are_never_overruled(tmp_path, received):
    frames, source = bag_with(tmp_path, STAMPS, received)
    assert ([frame.stamp_ns for frame in frames], source.notes) == (STAMPS, [])
    assert [frame.offset_s for frame in frames] == pytest.approx(OFFSETS)


def test_frames_that_a_stalled_link_dropped_keep_their_time(tmp_path):
    stamps = shifted(2 * 10**9, 30)
    received = [stamps[30] - 30 + index if 25 <= index < 30 else stamp for index, stamp in enumerate(stamps)]
    frames, _ = bag_with(tmp_path, stamps, received)
    assert [frame.offset_s for frame in frames] == pytest.approx(OFFSETS + 2 * (np.arange(COUNT) >= 30))


@pytest.mark.parametrize('by_ns', [-HOUR_NS, -(10**9), 10**9, HOUR_NS])
def test_a_long_run_of_wrong_stamps_shifts_no_offset(tmp_path, by_ns):
    frames, _ = bag_with(tmp_path, shifted(by_ns, 15, 25))
    assert [frame.offset_s for frame in frames] == pytest.approx(OFFSETS)


@pytest.mark.parametrize(('bad', 'breaks'), [(20, []), (35, [45])])
def test_a_long_run_of_bad_frames_is_a_pause(tmp_path, bad, breaks):
    rows = [(*row[:3], b'damaged') if 10 <= index < 10 + bad else row for index, row in enumerate(messages(FRAMES))]
    frames, _ = read(write_mcap(tmp_path / 'a.mcap', rows))
    assert [frame.offset_s for frame in frames] == pytest.approx(OFFSETS)
    assert [frame.index for frame in frames if frame.broke_off] == breaks


@pytest.mark.parametrize('by_ns', [-HOUR_NS, HOUR_NS])
def test_a_reset_camera_clock_starts_afresh_but_shifts_no_offset(tmp_path, by_ns):
    frames, source = bag_with(tmp_path, shifted(by_ns, 30))
    assert [frame.stamp_ns for frame in frames] == shifted(by_ns, 30)
    assert [frame.offset_s for frame in frames] == pytest.approx(OFFSETS)
    assert [frame.index for frame in frames if frame.broke_off] == [30]
    assert source.notes == ['The stamps pause or jump, so the stream starts afresh: at frame 30.']


@pytest.mark.parametrize('first', [1, 30, 59])
def test_a_real_pause_keeps_its_length(tmp_path, first):
    stamps = shifted(HOUR_NS, first)
    frames, _ = bag_with(tmp_path, stamps, stamps)
    assert [frame.offset_s for frame in frames] == pytest.approx(OFFSETS + 3600 * (np.arange(COUNT) >= first))


def test_a_pause_makes_no_event_although_the_view_has_changed(tmp_path):
    view = recorded.swimming(40, present=[])[0]
    for frame in view[20:]:
        frame[20:36, 30:46] = (40, 200, 250)
    stamps = shifted(HOUR_NS, 20)
    rows = [(*row[:2], ns + 7, row[3]) for row, ns in zip(messages(view, stamps=stamps), stamps, strict=False)]
    assert recorded.uw_seg('run', write_mcap(tmp_path / 'a.mcap', rows), '--out', tmp_path / 'out') == 0
    assert recorded.rows_of(tmp_path / 'out' / 'events.csv') == []


WRITERS = {
    'mcap': lambda folder, rows: write_mcap(folder / 'a.mcap', rows, 'ZSTD', chunk_size=8000),
    'mcap-unchunked': lambda folder, rows: write_mcap(folder / 'a.mcap', rows, use_chunking=False),
    'mcap-no-summary': lambda folder, rows: write_mcap(
        folder / 'a.mcap', rows, chunk_size=8000, use_statistics=False, repeat_channels=False
    ),
    'sqlite': lambda folder, rows: write_sqlite(folder / 'a.db3', rows),
    'ros1': lambda folder, rows: write_ros1(folder / 'a.bag', rows),
    'ros1-lz4': lambda folder, rows: write_ros1(folder / 'a.bag', rows, 'LZ4'),
}


@pytest.mark.parametrize('is_cut', [False, True])
@pytest.mark.parametrize('kind', WRITERS)
def test_a_shuffled_bag_is_read_in_time_order(tmp_path, kind, is_cut):
    rows = messages(FRAMES, ros1='ros1' in kind) + messages(FRAMES, '/other', ros1='ros1' in kind)
    path = WRITERS[kind](tmp_path, [rows[index] for index in np.random.default_rng(0).permutation(len(rows))])
    if is_cut:
        cut(path, 0.8)
    frames, source = read(path, topic='/camera')
    places = [STAMPS.index(frame.stamp_ns) for frame in frames]
    assert places == sorted(set(places))
    assert len(places) > COUNT / 2 if is_cut else len(places) == COUNT
    assert all(np.array_equal(frame.image, FRAMES[place]) for frame, place in zip(frames, places, strict=True))
    assert (bool(source.problems), source.notes) == (is_cut, [])


@pytest.mark.parametrize('kind', ['mcap', 'sqlite', 'ros1'])
def test_memory_stays_bounded_however_the_chunks_overlap(tmp_path, kind, monkeypatch):
    monkeypatch.setattr(time_order, '_MOST_HELD_BYTES', 100_000)
    rows = messages(numbered(400, (64, 96)), ros1=kind == 'ros1')
    path = WRITERS[kind](tmp_path, [rows[index] for index in np.random.default_rng(0).permutation(len(rows))])
    next(Recording(path).frames())  # loads the libraries
    tracemalloc.start()
    in_order = [frame.stamp_ns == DIVE_NS + frame.index * STEP_NS for frame in Recording(path).frames()]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert in_order == [True] * len(rows)
    assert peak < path.stat().st_size / 4


@pytest.mark.parametrize(
    ('parts', 'packed'),
    [
        ([range(0, 60, 3), range(1, 60, 3), range(2, 60, 3)], True),
        ([range(25), range(20, 45), range(40, 60)], True),
        ([[*range(19), 21], [19, 20, *range(22, 60)]], False),
        ([range(20, 40), range(40, 60), [], range(20)], False),
    ],
    ids=['interleaved', 'repeating', 'one straggler', 'misnumbered'],
)
def test_overlapping_splits_are_merged(tmp_path, parts, packed):
    rows = messages(FRAMES)
    for number, part in enumerate(parts):
        path = write_mcap(tmp_path / f'dive_{number}.mcap', [rows[index] for index in part])
        if packed:
            path.with_suffix('.mcap.zstd').write_bytes(zstandard.compress(path.read_bytes()))
            path.unlink()
    frames, source = read(tmp_path)
    assert ([frame.stamp_ns for frame in frames], source.problems) == (STAMPS, [])
    first_in_file = {frame.file: frame.offset_s for frame in reversed(frames)}
    assert [frame.file_offset_s for frame in frames] == pytest.approx(
        [frame.offset_s - first_in_file[frame.file] for frame in frames]
    )
