import json
import os
import shutil

import pytest
from recorded import (
    RUN_FILES,
    cut,
    messages,
    rows_of,
    snapshot,
    swimming,
    uw_seg,
    write_images,
    write_mcap,
    write_video,
)

from uw_segmentation.runs.identity import WHOLE_BYTES
from uw_segmentation.runs.lock import locked

FRAMES, _ = swimming()


def run(input, out, *words):
    return uw_seg('run', input, '--method', 'mog2', '--out', out, *words)


def summary(out):
    return [(row['folder'], row['status']) for row in rows_of(out / 'summary.csv')]


@pytest.fixture
def video(tmp_path):
    return write_video(tmp_path / 'a.mp4', FRAMES)


def test_a_batch_goes_on_past_bad_files_and_resumes(tmp_path, capsys):
    dives, out = tmp_path / 'dives', tmp_path / 'dives' / 'results'
    for card in ('card 1', 'карта 2'):
        write_video(dives / card / 'GX010001.MP4', FRAMES)
    cut(write_mcap(dives / 'cut.mcap', messages(FRAMES)), 0.5)
    (dives / 'empty.mp4').touch()
    inputs = snapshot(dives)
    expected = [('card 1_GX010001', 'ok'), ('cut', 'incomplete'), ('', 'failed'), ('карта 2_GX010001', 'ok')]

    assert run(dives, out, '--masks') == 1
    assert summary(out) == expected
    assert 'cut short' in rows_of(out / 'summary.csv')[1]['problem']
    assert 'empty.mp4 is empty' in capsys.readouterr().err
    finished = {path: state for path, state in snapshot(dives).items() if path.parent != out}
    assert inputs.items() < finished.items()

    assert run(dives, out, '--masks', '--threads', 1) == 1
    assert capsys.readouterr().out.count('skipped') == 3
    assert summary(out) == expected

    assert run(write_video(tmp_path / 'later' / 'cut.mp4', FRAMES[1:]), out) == 0
    assert summary(out) == [*expected, ('later_cut', 'ok')]
    assert finished.items() < snapshot(dives).items()


@pytest.mark.slow
def test_a_failed_recording_stays_in_the_summary_until_it_is_read_or_gone(tmp_path):
    dives, out = tmp_path / 'dives', tmp_path / 'out'
    dives.mkdir()
    for name in 'abc':
        (dives / f'{name}.mp4').touch()
    assert run(dives, out) == 1
    assert run(write_video(dives / 'a.mp4', FRAMES), out) == 0
    assert summary(out) == [('a', 'ok'), ('', 'failed'), ('', 'failed')]
    (dives / 'b.mp4').unlink()
    assert run(dives / 'a.mp4', out) == 0
    assert summary(out) == [('a', 'ok'), ('', 'failed')]


def test_a_users_own_summary_beside_a_single_run_makes_no_batch(tmp_path, video):
    (tmp_path / 'summary.csv').write_text('site,results\nreef,12\n')
    assert run(video, tmp_path / 'results') == 0
    assert uw_seg('report', tmp_path / 'results', '--event-min-length', 0.1) == 0
    assert (tmp_path / 'summary.csv').read_text() == 'site,results\nreef,12\n'
    assert {path.name for path in tmp_path.iterdir()} == {'a.mp4', 'results', 'summary.csv'}


@pytest.mark.slow
def test_a_bag_with_two_cameras_joins_its_batch_once_it_is_given_a_topic(tmp_path):
    dives, out = tmp_path / 'dives', tmp_path / 'out'
    write_mcap(dives / 'mono.mcap', messages(FRAMES))
    stereo = write_mcap(dives / 'stereo.mcap', messages(FRAMES, '/left') + messages(FRAMES, '/right'))
    assert run(dives / 'mono.mcap', out / 'mono', '--topic', 'camera') == 0
    assert run(dives, out) == 1
    assert run(stereo, out, '--topic', '/left') == run(dives, out) == 0
    assert summary(out) == [('mono', 'ok'), ('stereo', 'ok')]
    assert run(stereo, out, '--topic', '/right') == 1


def test_earlier_results_are_not_overwritten_unasked(tmp_path, video, capsys):
    out, ignore = tmp_path / 'out', write_images(tmp_path, [0 * FRAMES[0]]) / '0.png'
    same = ['--masks', '--ignore-mask', ignore]
    assert run(video, out, *same) == 0
    before = snapshot(out)

    def refusal(input, *words):
        assert run(input, out, *same, *words) == 1
        assert snapshot(out) == before
        return capsys.readouterr().err

    assert 'not 3' in refusal(video, '--min-area', 3)
    assert f'the results of {video}' in refusal(write_video(tmp_path / 'b.mp4', FRAMES[:5]))
    assert 'their own input' in refusal(out / 'masks', '--overwrite')
    assert 'does not exist' in refusal(tmp_path / 'absent.mp4', '--overwrite')
    write_images(tmp_path, FRAMES[20:21])
    assert 'ignore_mask file changed' in refusal(video)
    write_video(video, FRAMES[1:])
    assert 'its input changed' in refusal(video)

    (out / 'notes.txt').touch()
    assert run(video, out, '--overwrite') == 0
    assert {path.name for path in out.iterdir()} == {*RUN_FILES, 'notes.txt'}


@pytest.fixture
def dives(tmp_path):
    """Two different recordings, of 8 and 10 frames."""
    write_video(tmp_path / 'dives' / 'a.mp4', FRAMES[15:23])
    write_video(tmp_path / 'dives' / 'b.mp4', FRAMES[15:25])
    return tmp_path / 'dives'


def frames_by_input(out):
    return {os.path.relpath(row['input'], out.parent): int(row['frames']) for row in rows_of(out / 'summary.csv')}


def tables_in(out):
    """These differ in date and timings if a recording is run again."""
    return sorted(state for path, state in snapshot(out).items() if path.name == 'frames.csv')


@pytest.mark.parametrize(
    'change', ['swapped', *(pytest.param(each, marks=pytest.mark.slow) for each in ('moved', 'copied', 'renamed'))]
)
def test_a_recording_is_known_by_its_content(dives, tmp_path, change):
    out, new = tmp_path / 'out', tmp_path / 'drive'
    mask = write_images(dives.parent / 'mask', [0 * FRAMES[0]]) / '0.png'
    assert run(dives, out, '--ignore-mask', mask, '--jobs', 1) == 0
    before = tables_in(out)
    first, second = {'renamed': ('x.mp4', 'y.mp4'), 'swapped': ('b.mp4', 'a.mp4')}.get(change, ('a.mp4', 'b.mp4'))
    new.mkdir()
    for old_name, name in (('a.mp4', first), ('b.mp4', second)):
        (shutil.copyfile if change == 'copied' else shutil.move)(dives / old_name, new / name)
    if change == 'swapped':
        new = new.replace(dives)
    assert run(new, out, '--ignore-mask', mask.rename(tmp_path / 'moved.png')) == 0
    assert frames_by_input(out) == {f'{new.name}/{first}': 8, f'{new.name}/{second}': 10}
    assert tables_in(out) == before
    stored = json.loads((out / 'a' / 'run.json').read_bytes())['input']
    assert (stored['path'], stored['read_from']) == (str(new / first), str(dives / 'a.mp4'))


@pytest.mark.slow
def test_a_second_card_under_the_same_path_holds_other_dives(dives, tmp_path, capsys):
    out = tmp_path / 'out'
    assert run(dives, out, '--jobs', 1) == 0
    (dives / 'b.mp4').unlink()
    write_video(dives / 'a.mp4', FRAMES[20:25])
    assert run(dives, out) == 0
    assert 'is now another recording' in capsys.readouterr().out
    rows = [(row['folder'], row['frames']) for row in rows_of(out / 'summary.csv')]
    assert rows == [('a', '8'), ('dives_a', '5'), ('b', '10')]


@pytest.mark.slow
def test_a_recording_that_grew_is_not_counted_twice(tmp_path, capsys):
    dives, out = tmp_path / 'dives', tmp_path / 'out'
    write_images(dives / 'a', FRAMES[15:18])
    write_images(dives / 'b', FRAMES[20:22])
    assert run(dives, out, '--jobs', 1) == 0
    write_images(dives / 'a', FRAMES[14:19])
    assert run(dives, out) == 1
    assert 'before its input changed' in capsys.readouterr().err
    assert run(dives / 'a', out, '--overwrite') == 0
    assert frames_by_input(out) == {'dives/a': 5, 'dives/b': 2}


@pytest.mark.slow
def test_a_copy_within_a_batch_is_marked(dives, tmp_path):
    shutil.copy(dives / 'a.mp4', dives / 'c.mp4')
    assert run(dives, tmp_path / 'out', '--jobs', 1) == 0
    assert [row['copy_of'] for row in rows_of(tmp_path / 'out' / 'summary.csv')] == ['', '', 'a']


def test_a_folder_that_grows_from_one_dive_to_two_reruns_nothing(dives, tmp_path):
    out, later = tmp_path / 'out', (dives / 'b.mp4').rename(tmp_path / 'b.mp4')
    assert run(dives, out, '--masks') == 0
    (out / 'events.csv').write_text('my labels')
    (out / 'verdicts.jsonl').touch()
    before = {path.relative_to(out): state for path, state in snapshot(out).items()}
    later.rename(dives / 'b.mp4')
    assert run(dives, out, '--masks') == 0
    after = {path.relative_to(out / 'a'): state for path, state in snapshot(out / 'a').items()}
    assert after.keys() == before.keys()
    assert {path.name for path in before if after[path] != before[path]} == {'run.json', 'report.html'}  # their links
    assert {path.name for path in out.iterdir()} == {'a', 'b', 'summary.csv', 'index.html', 'batch.json'}
    assert summary(out) == [('a', 'ok'), ('b', 'ok')]


@pytest.mark.parametrize('common_mask', [False, True])
@pytest.mark.slow
def test_a_recording_with_settings_of_its_own_does_not_block_its_batch(dives, tmp_path, capsys, common_mask):
    out, masks = tmp_path / 'out', write_images(tmp_path / 'masks', [0 * FRAMES[0], FRAMES[20]])
    common = ['--jobs', 1, *(['--ignore-mask', masks / '0.png'] if common_mask else [])]
    assert run(dives, out, *common) == 0
    assert run(dives / 'a.mp4', out, '--ignore-mask', masks / '1.png', '--overwrite') == 0
    own = snapshot(out / 'a')
    write_video(dives / 'c.mp4', FRAMES[:3])
    assert run(dives, out, *common) == 0
    assert 'It keeps its results' in capsys.readouterr().out
    assert (snapshot(out / 'a'), len(summary(out))) == (own, 3)
    # Asking other settings of the whole batch is another matter, also if one recording already has them.
    assert run(dives, out, '--ignore-mask', masks / '1.png') == run(dives, out, *common, '--min-area', 3) == 1


@pytest.mark.slow
def test_a_lone_recording_with_its_own_mask_does_not_block_a_second(dives, tmp_path):
    mask = write_images(tmp_path / 'masks', [FRAMES[20]]) / '0.png'
    assert run(dives / 'a.mp4', tmp_path / 'out', '--ignore-mask', mask) == 0
    assert run(dives, tmp_path / 'out', '--min-area', 3) == 1
    assert run(dives, tmp_path / 'out') == 0


@pytest.mark.parametrize(('busy', 'wanted'), [('out', 'out'), ('out', 'out/a'), ('out/a', 'out')])
def test_a_busy_folder_is_refused_also_from_above_and_below(dives, tmp_path, capsys, busy, wanted):
    assert run(dives, tmp_path / 'out', '--jobs', 1) == 0
    with locked(tmp_path / busy):
        before = tables_in(tmp_path / 'out')
        assert run(dives / 'a.mp4', tmp_path / wanted, '--overwrite') == 1
        assert f'Another uw-seg is writing to {tmp_path / busy}.' in capsys.readouterr().err
        assert tables_in(tmp_path / 'out') == before


@pytest.mark.parametrize('options', [pytest.param([], marks=pytest.mark.slow), ['--overlay']])
def test_an_input_with_the_name_of_an_output_survives(dives, options):
    own = write_video(dives / 'a' / 'overlay.mp4', FRAMES[:4]).read_bytes()
    write_video(dives / 'unfinished-dives' / 'c.mp4', FRAMES[:3])
    for _ in range(2):
        assert run(dives, dives, '--overwrite', '--jobs', 1, *options) == 0
        assert (dives / 'a' / 'overlay.mp4').read_bytes() == own
        assert sorted(int(row['frames']) for row in rows_of(dives / 'summary.csv')) == [3, 4, 8, 10]


@pytest.mark.slow
def test_an_edited_summary_is_kept_and_a_strangers_is_refused(dives, tmp_path, capsys):
    out = tmp_path / 'out'
    out.mkdir()
    (out / 'summary.csv').write_text('mine')
    assert run(dives, out, '--overwrite') == 1
    (out / 'summary.csv').rename(out / 'mine.csv')
    (dives / 'log.txt').touch()
    assert run(dives, out, '--jobs', 1) == 0
    assert 'Passed by 1 file' in capsys.readouterr().out
    (out / 'summary.csv').write_text('as a spreadsheet saved it')
    assert run(dives, out) == 0
    assert (out / 'summary.csv').read_text() == 'as a spreadsheet saved it'
    assert run(write_video(tmp_path / 'c.mp4', FRAMES[:3]), out) == 0
    assert (out / 'kept-1' / 'summary.csv').read_text() == 'as a spreadsheet saved it'
    assert len(summary(out)) == 3


def test_a_large_damaged_recording_runs_again_once_it_is_written_again(tmp_path, capsys):
    photographs, out = write_images(tmp_path / 'in', FRAMES[:2]), tmp_path / 'out'
    (photographs / '2.png').write_bytes(bytes(WHOLE_BYTES))
    assert run(photographs, out) == run(photographs, out) == 1
    assert capsys.readouterr().out.count('skipped') == 1
    os.utime(photographs / '2.png', (1, 1))
    assert run(photographs, out) == 1
    assert 'done; frames: 3' in capsys.readouterr().out
