import errno
import os
import shutil
from pathlib import Path

import pytest
from recorded import cut, messages, rows_of, snapshot, swimming, uw_seg, write_images, write_mcap, write_video

from uw_segmentation.runs.pages import report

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
    finished = {path: state for path, state in snapshot(dives).items() if path.name != 'summary.csv'}
    assert inputs.items() < finished.items()

    assert run(dives, out, '--masks', '--threads', 1) == 1
    assert capsys.readouterr().out.count('skipped') == 3
    assert summary(out) == expected

    assert run(write_video(tmp_path / 'later' / 'cut.mp4', FRAMES), out) == 0
    assert summary(out) == [*expected[:2], expected[3], ('later_cut', 'ok')]
    assert finished.items() < snapshot(dives).items()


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

    assert 'min_area=16, not 3' in refusal(video, '--min-area', 3)
    assert f'the results of {video}' in refusal(shutil.copy2(video, tmp_path / 'b.mp4'))
    assert 'their own input' in refusal(out / 'masks', '--overwrite')
    assert 'does not exist' in refusal(tmp_path / 'absent.mp4', '--overwrite')
    write_images(tmp_path, FRAMES[20:21])
    assert 'ignore_mask file changed' in refusal(video)
    os.utime(video, (1, 1))
    assert 'its input changed' in refusal(video)

    (out / 'notes.txt').touch()
    assert run(video, out, '--overwrite') == 0
    names = {'frames.csv', 'objects.csv', 'events.csv', 'report.html', 'run.json', 'notes.txt'}
    assert {path.name for path in out.iterdir()} == names


def test_a_users_own_masks_are_never_replaced(tmp_path, video):
    before = snapshot(write_images(tmp_path / 'masks', FRAMES[:1]))
    assert run(video, tmp_path, '--masks', '--overwrite') == 1
    assert snapshot(tmp_path / 'masks') == before


def test_a_full_disk_keeps_the_earlier_results_and_leaves_nothing_else(tmp_path, video, monkeypatch, capsys):
    def no_space(*_):
        raise OSError(errno.ENOSPC, 'No space left on device')

    assert run(video, tmp_path / 'out') == 0
    before = snapshot(tmp_path)
    monkeypatch.setattr(report.Report, 'write', no_space)
    assert run(video, tmp_path / 'out', '--overwrite', '--masks') == run(video, tmp_path / 'new') == 1
    assert 'No space left' in capsys.readouterr().err
    assert snapshot(tmp_path) == before
    assert not (tmp_path / 'new').exists()


def test_a_run_that_stopped_while_moving_its_files_is_done_again(tmp_path, video, monkeypatch):
    def stop_at_the_report(path, target):
        if target.name == 'report.html':
            raise OSError('stopped')
        return os.replace(path, target)  # noqa: PTH105

    with monkeypatch.context() as patch:
        patch.setattr(Path, 'replace', stop_at_the_report)
        assert run(video, tmp_path / 'out') == 1
    assert not (tmp_path / 'out' / 'run.json').exists()
    assert run(video, tmp_path / 'out') == 0
    assert len(list((tmp_path / 'out').iterdir())) == 5
