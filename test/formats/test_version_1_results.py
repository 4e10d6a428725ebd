"""Results that release 0.1.0 wrote, in /tmp/survey, from the files in `dives` and from `sweep.yaml`. Never edit them.

uw-seg run dives --method mog2 --out batch
uw-seg run dives/reef.mp4 --masks --overlay --mcap --out single
uw-seg sweep sweep.yaml --out sweep
and the nodes of an experiment with input:=demo end:=0.1 method:=otsu out:=experiment
"""

import json
import os
import shutil
from pathlib import Path

import pytest
from recorded import read, rows_of, snapshot, swimming, uw_seg, write_video

from uw_segmentation.core.parameters import Parameter
from uw_segmentation.evaluation import sweep_jobs
from uw_segmentation.evaluation.scores import Confusion
from uw_segmentation.methods.registry import find_method
from uw_segmentation.ros.nodes.score_table import read_counts
from uw_segmentation.ros.plans import Experiment

STORED = Path(__file__).parent / 'version_1'
DATE_OF_THE_DIVES = 1_700_000_000


@pytest.fixture(autouse=True)
def survey(tmp_path, monkeypatch):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    for dive in (tmp_path / 'dives').iterdir():
        os.utime(dive, (DATE_OF_THE_DIVES, DATE_OF_THE_DIVES))  # Git keeps no dates
    monkeypatch.chdir(tmp_path)


def contents(folder, but=()):
    files = snapshot(Path(folder)).items()
    return {path.relative_to(folder): content for path, (content, _) in files if path.name not in but}


def results(summary):
    """Without the cells that are empty, as those of the newer columns are for these runs."""
    rows = [row | {'input': Path(row['input']).name} for row in rows_of(Path(summary))]
    return [{column: cell for column, cell in row.items() if cell} for row in rows]


def add_a_dive():
    return write_video(Path('dives/wreck.mp4'), swimming(3, ())[0])


def test_a_batch_resumes_elsewhere_and_grows(capsys):
    add_a_dive()
    assert uw_seg('run', 'dives', '--method', 'mog2', '--out', 'batch') == 0
    assert capsys.readouterr().out.count('skipped') == 2
    *old, new = results('batch/summary.csv')
    assert (old, new['folder']) == (results(STORED / 'batch' / 'summary.csv'), 'wreck')
    for run in ('batch/reef', 'batch/wall'):
        assert contents(run, but=['run.json']) == contents(STORED / run, but=['run.json'])
    assert Path('batch/kept-1/summary.csv').read_bytes() == (STORED / 'batch' / 'summary.csv').read_bytes()


def test_its_recordings_are_known_after_a_renaming_or_a_copy(capsys):
    Path('dives/wall.mcap').rename('dives/north wall.mcap')
    Path('dives/reef.mp4').touch()
    assert uw_seg('run', 'dives', '--method', 'mog2', '--out', 'batch') == 0
    assert capsys.readouterr().out.count('skipped') == 2
    assert [row['folder'] for row in results('batch/summary.csv')] == ['wall', 'reef']


def test_a_parameter_that_no_longer_exists_or_did_not_exist_yet_is_no_obstacle(capsys):
    record = json.loads(Path('batch/reef/run.json').read_bytes())
    record['parameters']['removed_since'] = record['parameters'].pop('max_gap')
    Path('batch/reef/run.json').write_text(json.dumps(record))
    assert uw_seg('run', 'dives', '--method', 'mog2', '--out', 'batch') == 0
    assert capsys.readouterr().out.count('skipped') == 2


def test_a_default_that_has_changed_since_is_no_obstacle_but_an_option_is(capsys):
    record = json.loads(Path('batch/reef/run.json').read_bytes()) | {'package_version': '0.0.9'}
    record['parameters']['min_area'] = 9
    Path('batch/reef/run.json').write_text(json.dumps(record))
    assert uw_seg('run', 'dives', '--method', 'mog2', '--out', 'batch') == 0
    assert 'It keeps its results with min_area=9, not ' in capsys.readouterr().out
    assert uw_seg('run', 'dives/reef.mp4', '--method', 'mog2', '--out', 'batch', '--min-area', 5) == 1


def test_tables_that_a_growing_batch_left_behind_give_no_second_row():
    shutil.copytree('single', 'batch', dirs_exist_ok=True)
    assert uw_seg('run', 'dives', '--method', 'mog2', '--out', 'batch') == 0
    assert [row['folder'] for row in results('batch/summary.csv')] == ['reef', 'wall']
    assert contents('batch/kept-1', but=['summary.csv']) == contents('single')
    assert not Path('batch/frames.csv').exists()


def test_a_single_run_joins_a_summary_whole():
    new = [add_a_dive(), 'dives/wall.mcap']
    assert uw_seg('run', *new, '--method', 'mog2', '--out', 'single', '--jobs', 1) == 0
    assert contents('single/reef') == contents(STORED / 'single')
    assert {row['folder']: row['frames'] for row in results('single/summary.csv')} == {
        'reef': '8',
        'wall': '6',
        'wreck': '3',
    }
    assert [len(read(f'single/reef/{name}')[0]) for name in ('masks', 'overlay.mp4', 'results.mcap')] == [8] * 3


def test_overwriting_a_run_keeps_its_files_since_edits_cannot_be_seen():
    Path('single/events.csv').write_text('my labels')
    before = contents('single')
    assert uw_seg('run', 'dives/reef.mp4', '--method', 'mog2', '--out', 'single', '--overwrite') == 0
    assert contents('single/kept-1') == before
    assert not Path('single/masks').exists()


def test_its_outputs_are_not_taken_for_recordings():
    shutil.move('single', 'dives')
    assert uw_seg('run', 'dives', '--method', 'mog2', '--out', 'batch') == 0
    assert len(results('batch/summary.csv')) == 2


def test_report_derives_the_same_events_and_keeps_the_old_files():
    assert uw_seg('report', 'batch') == 0
    for run in ('batch/reef', 'batch/wall'):
        (old,), (new,) = rows_of(STORED / run / 'events.csv'), rows_of(Path(run, 'events.csv'))
        assert old.items() <= new.items()
        assert new['maxn'] == ''
        assert contents(f'{run}/kept-1') == contents(STORED / run, but=['frames.csv', 'objects.csv'])
        assert 'data:image/jpeg' in Path(run, 'report.html').read_text('utf-8')
    for old, new in zip(results(STORED / 'batch/summary.csv'), results('batch/summary.csv'), strict=True):
        assert old.items() <= new.items()
    assert 'wall/report.html' in Path('batch/index.html').read_text('utf-8')
    assert uw_seg('report', 'batch', '--event-min-length', 5) == 0
    assert [row['events'] for row in results('batch/summary.csv')] == ['0', '0']
    assert not Path('batch/reef/kept-2').exists()


def test_it_gains_clips_but_has_no_animals_to_crop(capsys):
    assert uw_seg('run', 'dives/reef.mp4', '--out', 'single', '--clips', '--crops') == 0
    assert 'has no crops' in capsys.readouterr().out
    (event,) = rows_of(Path('single/events.csv'))
    assert (event['source_file'], len(read(Path('single', event['clip']))[0])) == (
        str(Path.cwd() / 'dives/reef.mp4'),
        8,
    )
    assert contents('single/masks') == contents(STORED / 'single/masks')


def test_a_sweep_resumes_and_grows(capsys):
    assert uw_seg('sweep', 'sweep.yaml', '--out', 'sweep') == 0
    assert 'skipped: 2 of 2' in capsys.readouterr().out
    Path('sweep.yaml').write_text(Path('sweep.yaml').read_text().replace('canny', 'canny, mog2'))
    uw_seg('sweep', 'sweep.yaml', '--out', 'sweep')
    assert 'skipped: 2 of 3' in capsys.readouterr().out
    assert rows_of(Path('sweep/results.csv'))[:2] == rows_of(STORED / 'sweep' / 'results.csv')
    assert contents('sweep/kept-1') == contents(STORED / 'sweep')


def test_a_sweep_scores_a_method_anew_that_has_lost_a_parameter(monkeypatch, capsys):
    names = set(sweep_jobs._PARAMETERS_OF_0_1_0) - {'canny_low'}
    monkeypatch.setattr(sweep_jobs, '_PARAMETERS_OF_0_1_0', names)  # canny's key is now as if it lacked that one
    assert uw_seg('sweep', 'sweep.yaml', '--out', 'sweep') == 1
    monkeypatch.setattr(find_method('canny').settings, 'RETIRED', {'old': Parameter(1, 'Drop it.')})
    assert uw_seg('sweep', 'sweep.yaml', '--out', 'sweep') == 0
    assert 'skipped: 1 of 2' in capsys.readouterr().out
    assert contents('sweep/kept-1') == contents(STORED / 'sweep')


def test_a_sweep_scores_anew_what_chens_correction_now_changes(capsys):
    Path('sweep.yaml').write_text(Path('sweep.yaml').read_text().replace('otsu', '{method: otsu, preset: paper}'))
    assert uw_seg('sweep', 'sweep.yaml', '--out', 'sweep') == 0
    assert 'skipped: 1 of 2' in capsys.readouterr().out
    assert contents('sweep/kept-1') == contents(STORED / 'sweep')


def test_a_sweep_gains_a_figure_and_keeps_its_scores():
    Path('sweep.yaml').write_text(Path('sweep.yaml').read_text() + 'figure: 1')
    assert uw_seg('sweep', 'sweep.yaml', '--out', 'sweep') == 0
    assert Path('sweep/masks.png').exists()
    assert rows_of(Path('sweep/results.csv')) == rows_of(STORED / 'sweep' / 'results.csv')


def test_the_winner_of_a_sweep_runs():
    assert uw_seg('run', 'dives/reef.mp4', '--params-file', 'sweep/best.yaml', '--out', 'out') == 0
    assert json.loads(Path('out/run.json').read_bytes())['method'] == 'canny'


def test_an_experiment_gives_its_scores_and_is_not_replaced():
    summary, counts = (
        json.loads(Path('experiment/summary.json').read_bytes()),
        read_counts(Path('experiment/scores.csv')),
    )
    assert len(counts) == summary['scored_frames'] == 3
    assert sum(counts, Confusion()).scores() == pytest.approx(summary['scores'])
    with pytest.raises(ValueError, match='already holds scores'):
        Experiment({'input': 'demo', 'out': 'experiment'})
