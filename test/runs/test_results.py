"""What a run gives, and what later commands make of it, on two chapters with known animals."""

import json
import platform
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from recorded import cut, messages, read, rows_of, snapshot, uw_seg, write_images, write_mcap, write_video
from stored_runs import FISH, WATER, drawn, swim

import uw_segmentation as uw
from uw_segmentation.imaging.planar import PlanarFrame
from uw_segmentation.runs.refresh import refresh
from uw_segmentation.runs.review.verdicts import read_verdicts
from uw_segmentation.runs.stored import StoredRun

# One animal from 3 s on, a second from 4.5 s on, in the second chapter, and a third long after.
TRACKS = {1: swim(30, 59, speed=4), 2: swim(45, 59, top=60, speed=4), 3: swim(95, 109, top=35, speed=4)}
FRAMES = [drawn(TRACKS, frame) for frame in range(120)]
CHAPTERS = {'GX010007.MP4': FRAMES[:40], 'GX020007.MP4': FRAMES[40:]}
CONFIRMATION_S = 0.31  # at 10 Hz


def run(*words, input='dives'):
    return uw_seg('run', input, '--method', 'mog2', '--out', 'out', *words)


def column(name, table):
    return [row[name] for row in rows_of(Path('out', table))]


def seconds(name, table):
    return pytest.approx(list(map(float, column(name, table))), abs=CONFIRMATION_S)


def result():
    return json.loads(Path('out/run.json').read_bytes())['result']


def measured():
    return {path.name: state for path, state in snapshot(Path('out')).items() if path.name == 'frames.csv'}


@pytest.fixture(scope='module')
def finished(tmp_path_factory):
    root = tmp_path_factory.mktemp('campaign')
    for name, frames in CHAPTERS.items():
        write_video(root / 'dives' / name, frames, options={'g': '10', 'qp': '0'})
    assert uw_seg('run', root / 'dives', '--method', 'mog2', '--out', root / 'out') == 0
    return root


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def campaign(finished, here):
    """A copy of the recording with its results, which still name the original."""
    shutil.copytree(finished, here, dirs_exist_ok=True)


def test_tracks_events_and_maxn(campaign):
    assert (seconds('first_s', 'tracks.csv'), seconds('last_s', 'tracks.csv')) == ([3, 4.5, 9.5], [5.9, 5.9, 10.9])
    assert seconds('source_offset_s', 'tracks.csv') == [3, 0.5, 5.5]
    assert [Path(file).name[:4] for file in column('source_file', 'tracks.csv')] == ['GX01', 'GX02', 'GX02']
    assert list(map(int, column('area', 'tracks.csv'))) == pytest.approx([240] * 3, rel=0.3)
    assert (column('event', 'tracks.csv'), column('maxn', 'events.csv')) == (['1', '1', '2'], ['2', '1'])
    assert seconds('first_arrival_s', 'events.csv') == [3, 9.5]
    whole = result()
    assert (whole['maxn'], whole['tracks'], Path(whole['maxn_file']).name) == (2, 3, 'GX020007.MP4')
    assert 0.5 <= whole['maxn_offset_s'] == pytest.approx(whole['maxn_s'] - 4)
    assert whole['first_arrival_s'] == pytest.approx(3, abs=CONFIRMATION_S)
    stored = StoredRun.open(Path('out'))
    assert set(map(int, column('maxn_frame', 'events.csv'))) == stored.frame_pictures.keys()
    assert len(stored.track_pictures) == 3


def test_report_needs_no_recording_and_its_settings_stay(campaign):
    before, dives = measured(), Path('dives').rename('elsewhere')
    assert uw_seg('report', 'out', '--event-merge-gap', 5) == 0
    assert (column('tracks', 'events.csv'), result()['events']) == (['3'], 1)
    settled = snapshot(Path('out'))
    assert uw_seg('report', 'out') == 0
    assert snapshot(Path('out')) == settled
    assert run(input=dives) == 0
    assert column('tracks', 'events.csv') == ['3']
    assert run('--event-merge-gap', 1, input=dives) == 0
    assert (column('tracks', 'events.csv'), measured()) == (['2', '1'], before)
    assert not list(Path('out').glob('kept-*'))


def test_clips_and_crops_are_added_without_segmenting(campaign):
    before = measured()
    assert run('--clips', '--crops') == 0
    assert measured() == before
    for event in rows_of(Path('out/events.csv')):
        frames, source = read(Path('out', event['clip']))
        first, last = int(event['start_frame']) - 20, min(119, int(event['end_frame']) + 10)
        assert ([frame.stamp_ns for frame in frames], source.problems) == (
            [*range(0, (last - first + 1) * 10**8, 10**8)],
            [],
        )
        errors = [cv2.absdiff(frames[25].image, FRAMES[first + 25 + shift]).mean() for shift in (-1, 0, 1)]
        assert np.argmin(errors) == 1
    for track in rows_of(Path('out/tracks.csv')):
        crop = cv2.imread(str(Path('out', track['crop'])))
        assert crop.shape[:2] == (int(track['height']) + 16, int(track['width']) + 16)
        assert [*crop[len(crop) // 2, crop.shape[1] // 2], *crop[1, 1]] == pytest.approx([*FISH, *WATER], abs=12)

    settled = snapshot(Path('out'))
    assert run('--clips', '--crops') == run() == 0
    assert snapshot(Path('out')) == settled
    assert uw_seg('report', 'out', '--event-merge-gap', 5) == 0
    assert column('clip', 'events.csv') == ['']
    assert run('--clips') == 0
    assert column('clip', 'events.csv') == [f'clips/{path.name}' for path in Path('out/clips').iterdir()]


@pytest.mark.parametrize('kind', ['mono bag', 'long video'])
def test_excerpts_show_the_frames_that_were_segmented(here, kind):
    """The video is long enough for a second pass to skip to its last animal."""
    frames = FRAMES[:70] + [FRAMES[0]] * 330 * (kind == 'long video') + FRAMES[70:]
    if kind == 'mono bag':
        input = write_mcap(Path('a.mcap'), messages([frame[..., 2].copy() for frame in frames]))
    else:
        input = write_video(Path('a.mkv'), frames)
    assert run('--clips', '--crops', '--rotate', 90, '--start', 1, '--stride', 2, input=input) == 0
    tracks, events = rows_of(Path('out/tracks.csv')), rows_of(Path('out/events.csv'))
    assert (len(tracks), len(events)) == (3, 2)
    for track in tracks:
        red = cv2.imread(str(Path('out', track['crop'])))[..., 2]
        assert (red > 150).sum() == pytest.approx(240, rel=0.2)
        assert red[:4].max() < 100 > red[-4:].max()
    stored = StoredRun.open(Path('out'))
    for event, clip in zip(events, stored.clips, strict=True):
        shown = read(clip.path)[0]
        at_start = min(shown, key=lambda frame: abs(frame.offset_s - clip.time_of(float(event['start_s']))))
        expected = cv2.rotate(frames[int(event['start_frame'])], cv2.ROTATE_90_CLOCKWISE)
        assert ((at_start.image[..., 2] > 150) != (expected[..., 2] > 150)).sum() < 40


def test_a_folder_of_ones_own_named_clips_stays(campaign, capsys):
    write_images(Path('out/clips'), FRAMES[:1])
    assert run('--clips') == 1
    assert 'is not from a finished run' in capsys.readouterr().err
    assert [path.name for path in Path('out/clips').iterdir()] == ['0.png']


@pytest.mark.parametrize('how', ['with its results', 'renamed'])
def test_no_table_keeps_a_stale_path(campaign, here, how):
    if how == 'renamed':
        for file in Path('dives').iterdir():
            file.rename(file.with_name(file.name.replace('0007', '0123')))
    assert (run() if how == 'renamed' else uw_seg('report', 'out')) == 0
    first, second = sorted(map(str, (here / 'dives').iterdir()))
    assert column('source_file', 'events.csv') == [first, second]
    assert column('source_file', 'tracks.csv') == [first, second, second]
    assert result()['maxn_file'] == second


def test_counts_follow_verdicts_which_outlast_every_command(campaign):
    second, third = map(int, column('track', 'tracks.csv')[1:])
    read_verdicts(StoredRun.open(Path('out'))).judge_animal(second, 'rejected')
    read_verdicts(StoredRun.open(Path('out'))).judge_animal(third, 'kept', '=cod')
    verdicts = Path('out/verdicts.jsonl').read_bytes()
    for command in (lambda: refresh(Path('out')), lambda: run('--overwrite', '--stride', 2, '--crops')):
        assert not command()
        assert (result()['maxn'], result()['tracks'], column('maxn', 'events.csv')) == (1, 2, ['1', '1'])
        assert (column('verdict', 'tracks.csv'), column('label', 'events.csv')) == (
            ['', 'rejected', 'kept'],
            ['', "'=cod"],
        )
    assert len(list(Path('out/crops').iterdir())) == 2
    assert run('--overwrite', input=write_video(Path('other.mp4'), FRAMES[:70])) == 0
    assert (result()['maxn'], Path('out/verdicts.jsonl').read_bytes()) == (2, verdicts)


def test_a_batch_keeps_its_failures_and_settings_through_report(campaign):
    Path('dives/empty.mp4').touch()
    assert run() == 1
    assert uw_seg('report', 'out/GX010007', '--event-merge-gap', 5) == 0
    assert (column('status', 'summary.csv'), column('events', 'summary.csv')) == (['ok', 'failed'], ['1', ''])
    write_video(Path('dives/empty.mp4'), FRAMES)
    assert run() == 0
    assert (column('events', 'summary.csv'), column('maxn', 'summary.csv')) == (['1', '1'], ['2', '2'])


@pytest.mark.parametrize('damage', [b'', b'frame\n1\n', b'\xff\xfe', None])
def test_a_damaged_table_is_named_and_costs_nothing_else(campaign, capsys, damage):
    table = Path('out/sightings.csv')
    table.write_bytes(table.read_bytes()[:-30] if damage is None else damage)
    before = snapshot(Path('out'))
    assert uw_seg('report', 'out') == 1
    assert 'sightings.csv cannot be read' in capsys.readouterr().err
    assert snapshot(Path('out')) == before


def test_unjudged_time_has_its_causes(here):
    dark, other_place = [0 * FRAMES[0]] * 10, [FRAMES[0] // 2] * 40
    write_video(
        Path('dives/GX010001.MP4'), FRAMES[:20] + dark + FRAMES[:10], tags={'creation_time': '2026-06-01T08:00:00Z'}
    )
    noise = list(np.random.default_rng(0).integers(0, 4, (40, *FRAMES[0].shape), np.uint8) + other_place)
    cut(
        write_video(Path('dives/GX030001.MP4'), noise, options={'g': '1', 'qp': '0'}, muxing={'movflags': 'faststart'}),
        0.5,
    )
    assert run() == 1
    stored = StoredRun.open(Path('out'))
    spans = {span.cause: (span.start_s, span.end_s) for span in stored.unjudged()}
    assert (spans['blacked out'], spans['missing chapter']) == (pytest.approx((2, 3)), pytest.approx((4, 4)))
    assert spans['lost ending'] == pytest.approx((result()['duration_s'], 8))
    assert stored.frames.cause.at(40) == 'learning'  # and the other place is no animal
    assert (result()['events'], stored.moment(39).clock_time[11:19], stored.moment(40).clock_time) == (
        0,
        '08:00:03',
        '',
    )
    assert result()['unjudged_s'] == pytest.approx(sum(result()['unjudged'].values()), abs=0.01)


def test_photographs_without_exif_get_no_times(here):
    write_images(Path('dives'), FRAMES[50:52])
    assert run('--method', 'otsu', '--crops', '--clips') == 0
    tracks = rows_of(Path('out/tracks.csv'))
    assert {Path(row['source_file']).name for row in tracks} == {'0.png', '1.png'}
    assert {row[name] for row in tracks for name in row if name.endswith('_s')} == {''}
    assert (result()['maxn'], result()['maxn_s'], column('maxn_s', 'events.csv')) == (2, None, ['', ''])
    assert (len(list(Path('out/crops').iterdir())), list(Path('out/clips').iterdir())) == (4, [])


def test_the_best_view_is_whole_and_sharp(here):
    frames = [np.full((96, 160, 3), WATER, np.uint8) for _ in range(40)]
    stripes = np.where(np.arange(30)[:, None] // 2 % 2, FISH, (30, 120, 250)).astype(np.uint8)
    for index, frame in enumerate(frames[10:], 10):
        left = 5 * (index - 8)
        frame[30:50, left : left + 30] = stripes[: max(0, 160 - left)]
        if index not in (22, 37):  # by the second, half of it has left the picture
            cv2.blur(frame, (3, 1), frame)
    write_images(Path('dives'), frames)
    assert run() == 0
    assert max(rows_of(Path('out/tracks.csv')), key=lambda row: int(row['frames']))['best_frame'] == '22'


@pytest.mark.parametrize('method', ['gsm', 'mog2'])
def test_a_video_read_by_its_planes_gives_the_librarys_results(here, monkeypatch, method):
    ground = cv2.resize(np.random.default_rng(0).integers(0, 90, (36, 64, 3), np.uint8), (644, 362))
    video = write_video(Path('a.mp4'), [cv2.add(ground, cv2.resize(frame, (644, 362))) for frame in FRAMES[22:42]])
    factors, shrunk = [], PlanarFrame.shrunk
    monkeypatch.setattr(PlanarFrame, 'shrunk', lambda *given: factors.append(given[1]) or shrunk(*given))
    assert run('--masks', '--method', method, '--working-size', 213, input=video) == 0
    assert len(factors) >= 20
    segmenter, paths = uw.create(method, working_size=213), sorted(Path('out/masks').iterdir())
    ours = np.array([cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in paths])
    library = np.array([segmenter.process(frame.image, frame.stamp_ns).mask for frame in uw.read(video)])
    assert ours.any()
    assert (ours != library).sum() <= (0 if platform.machine() in ('x86_64', 'AMD64') else 0.1 * (library > 0).sum())
