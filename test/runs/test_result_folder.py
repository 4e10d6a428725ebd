import errno
import itertools
import json
import os
from pathlib import Path

import pytest
from recorded import RUN_FILES, rows_of, snapshot, swimming, uw_seg, write_images, write_video

from uw_segmentation.runs import deriving
from uw_segmentation.runs.result_folder import ResultFolder

FRAMES, _ = swimming(9, range(2, 9))


@pytest.fixture
def run(tmp_path):
    video = write_video(tmp_path / 'a.mp4', FRAMES)
    return lambda *words, out='out': uw_seg('run', video, '--method', 'mog2', '--out', tmp_path / out, *words)


def names_in(folder):
    return {path.name for path in folder.iterdir()}


@pytest.mark.parametrize('name', ['results.mcap', 'overlay.mp4', 'masks/0.png', 'unfinished-20240110/0.png'])
def test_a_file_that_we_never_wrote_stays(run, tmp_path, name):
    own = tmp_path / 'out' / name
    own.parent.mkdir(parents=True)
    own.write_text('mine')
    assert run() == run('--overwrite') == 0
    assert run('--overwrite', '--mcap', '--overlay', '--masks') == (0 if 'unfinished' in name else 1)
    assert own.read_text() == 'mine'


@pytest.mark.parametrize('content', ['mine', '{"format_version": 1}', '{"format_version": 99, "package_version": "9"}'])
def test_a_record_that_is_not_ours_or_is_from_a_later_release_stays(run, tmp_path, content):
    (tmp_path / 'run.json').write_text(content)
    assert run('--overwrite', out='') == 1
    assert (tmp_path / 'run.json').read_text() == content


def test_edited_outputs_are_kept_each_time(run, tmp_path, capsys):
    out = tmp_path / 'out'
    assert run('--masks') == 0
    for number in (1, 2):
        (out / 'events.csv').write_text(f'labels {number}')
        write_images(out / 'masks', FRAMES[:1], 'corrected.png')
        assert run('--masks', '--overwrite') == 0
        assert f'Kept in {out / f"kept-{number}"}' in capsys.readouterr().out
    assert [(out / f'kept-{number}' / 'events.csv').read_text() for number in (1, 2)] == ['labels 1', 'labels 2']
    assert names_in(out / 'kept-1') == {'events.csv', 'masks', 'run.json'}
    assert (len(names_in(out / 'masks')), len(names_in(out / 'kept-1' / 'masks'))) == (9, 10)
    assert len(rows_of(out / 'events.csv')) == 1


def test_of_outputs_that_are_no_longer_wanted_only_the_unchanged_go(run, tmp_path):
    assert run('--masks', '--overlay') == 0
    (tmp_path / 'out' / 'overlay.mp4').write_text('with a commentary')
    assert run('--overwrite') == 0
    assert names_in(tmp_path / 'out') == {*RUN_FILES, 'overlay.mp4'}


def test_notes_in_the_record_are_kept(run, tmp_path):
    assert run() == 0
    record = tmp_path / 'out' / 'run.json'
    record.write_text(json.dumps(json.loads(record.read_bytes()) | {'pilot': 'Ana'}))
    assert run() == run('--overwrite') == 0
    assert json.loads((tmp_path / 'out' / 'kept-1' / 'run.json').read_bytes())['pilot'] == 'Ana'


def test_a_full_disk_keeps_the_earlier_results_and_leaves_nothing_else(run, tmp_path, monkeypatch, capsys):
    def no_space(*_):
        raise OSError(errno.ENOSPC, 'No space left on device')

    assert run() == 0
    before = snapshot(tmp_path)
    monkeypatch.setattr(deriving, 'write_pages', no_space)
    assert run('--overwrite', '--masks') == run(out='new') == 1
    assert 'No space left' in capsys.readouterr().err
    assert snapshot(tmp_path) == before
    assert not (tmp_path / 'new').exists()


class Letters(ResultFolder):
    RECORD = 'letters.json'

    def write(self, text):
        with self.staging() as staging:
            for name in 'abc':
                (staging / name).write_text(text)
            self.publish(staging, {})


def test_a_crash_at_any_step_of_publishing_loses_nothing(tmp_path, monkeypatch):
    def crashing(path, target):
        if next(steps_left) == 0:
            raise OSError('stopped')
        os.replace(path, target)  # noqa: PTH105

    for crash_step in itertools.count():
        folder, steps_left = Letters(tmp_path / str(crash_step)), itertools.count(crash_step, -1)
        folder.write('old')
        (folder.path / 'b').write_text('edited')
        with monkeypatch.context() as patch:
            patch.setattr(Path, 'replace', crashing)
            try:
                folder.write('new')
                break
            except OSError:
                pass
        folder.recover()
        texts = [(folder.path / name).read_text() for name in 'abc']
        kept = [path.read_text() for path in folder.path.glob('kept-*/b')]
        assert (texts, kept) in [(['old', 'edited', 'old'], []), (['new'] * 3, ['edited'])]
        assert folder.record() and not list(folder.path.glob('unfinished-*'))
    assert crash_step == 9
