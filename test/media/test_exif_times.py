from datetime import datetime, timedelta, timezone

import numpy as np
import PIL.Image
import pytest
from recorded import read, rows_of, swimming, uw_seg

START = datetime(2026, 6, 1, 8, tzinfo=timezone.utc)
START_NS = int(START.timestamp()) * 10**9


def photograph(path, seconds, fraction=None, zone=None, image=None):
    exif, tags = PIL.Image.Exif(), {0x9291: fraction, 0x9011: zone}
    exif[0x0132] = '2030:01:01 00:00:00'  # when an editor saved it
    if seconds is not None:
        tags[0x9003] = seconds if isinstance(seconds, str) else f'{START + timedelta(seconds=seconds):%Y:%m:%d %T}'
    exif[0x8769] = {tag: value for tag, value in tags.items() if value}
    PIL.Image.fromarray(np.zeros((8, 8, 3), np.uint8) if image is None else image).save(path, exif=exif.tobytes())


def series(folder, seconds, numbers=None, suffix='JPG'):
    for number, time in zip(numbers or range(len(seconds)), seconds, strict=True):
        photograph(folder / f'G{number:04}.{suffix}', time)
    return read(folder)


def numbers_and_offsets(frames):
    return [int(frame.file.stem[1:]) for frame in frames], [frame.offset_s for frame in frames]


@pytest.mark.parametrize('suffix', ['JPG', 'png', 'tif', 'webp'])
def test_photographs_have_their_exif_times(tmp_path, suffix):
    frames, source = series(tmp_path, [0, 3600, 3660, 3720, 90_000], suffix=suffix)
    assert [frame.offset_s for frame in frames] == [0, 3600, 3660, 3720, 90_000]
    assert all(frame.clock_ns == frame.stamp_ns == START_NS + int(frame.offset_s) * 10**9 for frame in frames)
    assert (source.stamps, len(source.notes), 'no time zone' in source.notes[0]) == ('exif', 1, True)


def test_fractions_of_a_second_and_time_zones_count(tmp_path):
    photograph(tmp_path / '0.jpg', 0, '05', '-03:30')
    photograph(tmp_path / '1.jpg', 0, '5  ')
    photograph(tmp_path / '2.jpg', 3601, '123456', '-02:30')  # summer time has begun
    frames, source = read(tmp_path)
    assert [(frame.clock_ns - START_NS) / 1e9 - 12_600 for frame in frames] == pytest.approx([0.05, 0.5, 1.123456])
    assert not source.notes


def test_a_burst_is_spread_over_its_seconds(tmp_path):
    frames, _ = series(tmp_path, [0, 0, 1, 1, 1, 1, 2, 60, 60])
    assert [frame.offset_s for frame in frames] == [0, 0.25, 0.5, 0.75, 1, 1.25, 1.5, 59.5, 60]


def test_photographs_with_no_time_keep_their_places(tmp_path):
    frames, source = series(tmp_path, [None, 60, 120, '0000:00:00 00:00:00', '    :  :  ', 300, 360, 420, 480, None])
    assert numbers_and_offsets(frames) == (list(range(10)), list(range(0, 600, 60)))
    assert [frame.clock_ns for frame in frames[:4]] == [None, *(START_NS + n * 60 * 10**9 for n in (1, 2, 3))]
    assert '4 of the photographs have no EXIF time' in source.notes[1]


@pytest.mark.parametrize(
    'numbers',
    [[9997, 9998, 9999, 1, 2, 3, 4, 5], [5, 6, 7, 0, 1, 2, 3, 4], [3, 0, 6, 2, 7, 1, 5, 4], [7, 6, 5, 4, 3, 2, 1, 0]],
)
def test_times_give_the_order_where_names_do_not(tmp_path, numbers):
    frames, source = series(tmp_path, range(0, 80, 10), numbers)
    assert numbers_and_offsets(frames) == (numbers, list(range(0, 80, 10)))
    assert source.files == tuple(frame.file for frame in frames)


def test_a_counter_that_wraps_within_a_second(tmp_path):
    numbers = [9996, 9997, 9998, 9999, 1, 2, 3, 4, 5]
    assert numbers_and_offsets(series(tmp_path, [0, 0, 0, 1, 1, 1, 2, 2, 2], numbers)[0])[0] == numbers


@pytest.mark.parametrize('back_s', [3600, 10 * 365 * 86_400])
def test_a_clock_that_is_set_back_does_not_shuffle_the_series(tmp_path, back_s):
    frames, _ = series(tmp_path, [600 * n - back_s * (n >= 10) for n in range(20)])
    assert numbers_and_offsets(frames) == (list(range(20)), list(range(0, 12_000, 600)))


@pytest.mark.parametrize('seconds', [[7] * 4, [7] * 70 + [500] * 70, [None, None, 5, None]])
def test_the_frame_rate_serves_where_exif_does_not(tmp_path, seconds):
    frames, source = series(tmp_path, seconds)
    assert source.stamps == 'frame_rate'
    assert [frame.offset_s for frame in frames] == pytest.approx(np.arange(len(seconds)) / 30)


def test_a_time_lapse_gives_its_event_at_its_clock_time(tmp_path):
    (tmp_path / 'lapse').mkdir()
    for index, image in enumerate(swimming(30, present=[20, 21])[0]):
        photograph(tmp_path / 'lapse' / f'G{index:04}.png', 60 * index, zone='+02:00', image=image)
    assert uw_seg('run', tmp_path / 'lapse', '--out', tmp_path / 'out') == 0
    (event,) = rows_of(tmp_path / 'out' / 'events.csv')
    assert (float(event['start_s']), event['clock_time']) == (1200, '2026-06-01T06:20:00.000+00:00')
