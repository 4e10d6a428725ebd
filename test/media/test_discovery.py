import random

import pytest
from recorded import messages, numbered, read, write_mcap, write_video

from uw_segmentation.media.discovery import find_input, find_inputs, survey


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def found(root, *paths):
    inputs = find_inputs([root / path for path in paths] or [root])
    return {one.path.relative_to(root).as_posix(): [file.name for file in one.files] for one in inputs}


def test_gopro_cards(tmp_path):
    touch(
        tmp_path / 'a', 'GX020001.MP4', 'GX010001.MP4', 'GX010002.mp4', 'GL010001.LRV', 'GX010001.THM', '._GX010001.MP4'
    )
    touch(tmp_path / 'b', 'GX010001.MP4', 'GP010003.MP4', 'GOPR0003.MP4', 'notes.txt', '.Trashes/old.mp4')
    assert found(tmp_path) == {
        'a/GX010001.MP4': ['GX010001.MP4', 'GX020001.MP4'],
        'a/GX010002.mp4': ['GX010002.mp4'],
        'b/GOPR0003.MP4': ['GOPR0003.MP4', 'GP010003.MP4'],
        'b/GX010001.MP4': ['GX010001.MP4'],
    }
    assert found(tmp_path / 'a', *(path.name for path in (tmp_path / 'a').iterdir())) == found(tmp_path / 'a')


def test_images_come_in_numeric_order_in_any_case(tmp_path):
    touch(tmp_path / 'dive', 'f10.JPG', 'F2.png', 'f1.Jpeg', 'Thumbs.db', '._f1.Jpeg', 'log.csv')
    assert found(tmp_path) == {'dive': ['f1.Jpeg', 'F2.png', 'f10.JPG']}


def test_splits_are_one_bag_but_numbered_dives_are_not(tmp_path):
    touch(tmp_path, 'x/x_0.db3', 'x/x_1.db3', 'x/x_1.db3-wal', 'dive_1.mcap', 'dive_2.mcap', 'old_0.bag', 'old_1.bag')
    assert found(tmp_path) == {'x': ['x_0.db3', 'x_1.db3']} | {
        name: [name] for name in ('dive_1.mcap', 'dive_2.mcap', 'old_0.bag', 'old_1.bag')
    }


def test_a_recording_is_found_once(tmp_path):
    touch(tmp_path, 'dives/a.mp4')
    (tmp_path / 'dives' / 'loop').symlink_to(tmp_path / 'dives')
    assert len(find_inputs([tmp_path, tmp_path / 'dives', tmp_path / 'dives' / 'a.mp4'])) == 1


def test_where_one_recording_is_needed_several_are_listed(tmp_path):
    touch(tmp_path, 'a.mp4', 'b.mp4')
    with pytest.raises(ValueError, match=r'2 recordings.*a\.mp4.*b\.mp4'):
        find_input(tmp_path)


@pytest.mark.parametrize(
    'names',
    [
        [f'{round(1_750_000_000 + i / 25, 2)}' for i in range(30)],
        [f't_{i / 8:g}s' for i in range(20)],
        ['0.125', '0.25', '0.5', '2.5', '10.25'],
        [f'1750000000.{ns}' for ns in (5123457, 38456791, 105123457)],
        [f'dive.{i}' for i in (2, 10, 11, 100)],
        [f'dive{dive}.{i}' for dive in (1, 2) for i in range(1, 22)],
        [f'2024.{month}.{day}' for month in (6, 11) for day in (2, 11)],
        [f'24.06.01.{i}' for i in (2, 11, 101)],
        [f'2024.06.01_12.30.05.{digits}' for digits in ('04', '12', '2')],
    ],
    ids=lambda names: names[1],
)
def test_numbers_with_dots_sort_by_what_they_mean(tmp_path, names):
    names = [f'{name}.png' for name in names]
    touch(tmp_path / 'a', *random.Random(0).sample(names, len(names)))
    assert found(tmp_path) == {'a': names}


def lyrical(number, prefix='dive', minute=None):
    return f'{number}_{prefix}_2026_06_01-10_{number if minute is None else minute:02}_{7 * number % 60:02}.mcap'


@pytest.mark.parametrize(('folder', 'prefix'), [('dive', 'dive'), ('rosbag2_2026_06_01-10_00_00', 'rosbag2')])
@pytest.mark.parametrize('first', [0, 8])  # --max-bag-files deletes the oldest
def test_lyrical_splits_are_one_whole_recording(tmp_path, folder, prefix, first):
    for place, frame in enumerate(numbered(4)):
        write_mcap(tmp_path / folder / lyrical(first + place, prefix), messages([frame], first=place))
    assert found(tmp_path) == {folder: [lyrical(first + place, prefix) for place in range(4)]}
    frames, source = read(tmp_path)
    assert (len(frames), source.problems) == (4, [])
    (tmp_path / folder / lyrical(first + 2, prefix)).unlink()
    assert read(tmp_path)[1].problems == [f'Split {first + 2} of the bag is missing.']


def test_bags_that_share_a_folder_stay_apart(tmp_path):
    morning, noon = ([lyrical(number, 'rosbag2', minute + number) for number in range(2)] for minute in (0, 30))
    dated = ['dive_2026_06_01-10_00_00.mcap', 'dive_2026_06_01-10_00_40.mcap']
    touch(tmp_path, *morning, *noon, *dated)
    assert list(found(tmp_path).values()) == [morning, noon, dated[:1], dated[1:]]


def write_metadata(folder, *names):
    (folder / 'metadata.yaml').write_text(f'rosbag2_bagfile_information: {{relative_file_paths: {list(names)}}}')


def test_metadata_names_the_files_and_their_order(tmp_path):
    touch(tmp_path / 'bag', 'start.mcap', 'end.mcap', 'excerpt.mcap')
    write_metadata(tmp_path / 'bag', 'bag/start.mcap', 'bag/end.mcap')
    assert found(tmp_path) == {'bag': ['start.mcap', 'end.mcap'], 'bag/excerpt.mcap': ['excerpt.mcap']}


@pytest.mark.parametrize('metadata', [None, '', 'rosbag2_bagfile_information: 3', '[' * 2000, '\xff: {'], ids=range(5))
def test_stale_or_broken_metadata_loses_no_split(tmp_path, metadata):
    touch(tmp_path / 'renamed', 'x_0.db3', 'x_1.db3', 'x_2.db3')
    write_metadata(tmp_path / 'renamed', 'x_0.db3')
    if metadata is not None:
        (tmp_path / 'renamed' / 'metadata.yaml').write_text(metadata, encoding='latin-1')
    assert found(tmp_path) == {'renamed': ['x_0.db3', 'x_1.db3', 'x_2.db3']}


def test_videos_are_found_by_suffix_or_by_content(tmp_path):
    by_suffix = ['a.3gp', 'a.ASF', 'a.dv', 'a.m2t', 'a.MOD', 'a.VOB']
    touch(tmp_path, *by_suffix)
    for suffix in ('mp4', 'mkv', 'avi', 'ts', 'm2ts', 'mpg', 'asf', 'h264', 'flv'):
        write_video(tmp_path / f'a.{suffix}', numbered(3)).rename(tmp_path / f'{suffix}.bin')
    assert set(found(tmp_path)) == {file.name for file in tmp_path.iterdir()}


def test_what_is_passed_by_is_counted_by_type(tmp_path):
    touch(tmp_path, 'a.mp4', 'a.csv', 'b/b.CSV', 'README', '.hidden', 'x/x_0.db3', 'x/metadata.yaml', 'out/a.txt')
    (tmp_path / 'viewer.ts').write_text('export const depth = 3;\n')
    (tmp_path / 'photo.heic').write_bytes(b'\0\0\0\x18ftypheic')
    result = survey([tmp_path], skip=lambda path: path.name == 'out')
    assert [one.name for one in result.inputs] == ['a', 'x']
    assert result.note == 'Passed by 5 files that are not recordings: 2 .csv, 1 .heic, 1 .ts, 1 without a suffix.'
    assert not survey([tmp_path / 'x']).note
