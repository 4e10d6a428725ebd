import shutil
from pathlib import Path

import cv2
import pytest
from recorded import rows_of, snapshot, swimming, uw_seg, write_images

from uw_segmentation.core.parameter_file import read_node_values
from uw_segmentation.core.parameters import Parameter
from uw_segmentation.evaluation.sweep_file import read_sweep
from uw_segmentation.evaluation.sweep_jobs import jobs_of
from uw_segmentation.methods.registry import find_method
from uw_segmentation.runs.lock import locked

SHIPPED = Path(__file__).parents[2] / 'config' / 'sweeps'
FRAMES, TRUTHS = swimming()
SWEEP = """
inputs:
  - data
  - {input: data/a/input, truth: data/a/groundtruth, start: 0.5, end: 1}
methods:
  - mog2
  - method: otsu
    ignore_mask: [gripper/0.png, '']
parameters:
  min_area: [4, 1e1]
measures: [wrong_pixels, f1]
"""


@pytest.fixture
def sweep(tmp_path):
    write_images(tmp_path / 'data' / 'a' / 'input', FRAMES[15:30] * 2)
    write_images(tmp_path / 'data' / 'a' / 'groundtruth', TRUTHS[15:30] * 2)
    write_images(tmp_path / 'gripper', [TRUTHS[20]])
    (tmp_path / 'sweep.yaml').write_text(SWEEP)
    return tmp_path / 'sweep.yaml'


@pytest.mark.slow
def test_a_sweep_ranks_its_grid_then_resumes_and_overwrites_nothing(sweep, tmp_path, capsys):
    out = tmp_path / 'out'
    assert uw_seg('sweep', sweep, '--out', out) == 0
    rows, ranking = rows_of(out / 'results.csv'), rows_of(out / 'ranking.csv')
    assert len(rows) == 3 * 2 * 2
    assert [(row['input'], row['frames']) for row in rows[:2]] == [('data/a', '30'), ('input', '15')]
    wrong = [int(row['wrong_pixels']) for row in ranking]
    assert wrong == sorted(wrong)
    assert wrong[0] == 0 < wrong[-1] == int(rows[0]['wrong_pixels']) + int(rows[1]['wrong_pixels'])
    assert read_node_values(out / 'best.yaml', 'gsm').values == {'method': 'otsu', 'min_area': 4, 'ignore_mask': ''}
    assert uw_seg('evaluate', tmp_path / 'data', '--params-file', out / 'best.yaml', '--json') == 0
    assert '"wrong_pixels": 0,' in capsys.readouterr().out
    assert cv2.imread(str(out / 'plot.png')).std() > 10

    assert uw_seg('sweep', sweep, '--out', out) == 0
    assert 'skipped: 12 of 12' in capsys.readouterr().out
    assert rows_of(out / 'results.csv') == rows
    before = snapshot(out)
    sweep.write_text(SWEEP.replace('4,', '5,'))
    assert uw_seg('sweep', sweep, '--out', out) == 1
    assert snapshot(out) == before


@pytest.mark.slow
def test_an_input_that_fails_costs_only_its_own_rows(sweep, tmp_path):
    sweep.write_text('inputs: [data, {input: data/a/input, truth: gripper, start: 0.5}]\nmethods: otsu')
    assert uw_seg('sweep', sweep, '--out', tmp_path / 'out') == 1
    good, bad = rows_of(tmp_path / 'out' / 'results.csv')
    assert (good['f1'], bad['f1'], 'does not line up' in bad['problem']) == ('1.0', '', True)
    assert (tmp_path / 'out' / 'best.yaml').exists()


@pytest.mark.parametrize(
    ('text', 'mistake', 'message'),
    [
        ('min_area', 'min_aera', "Did you mean 'min_area'"),
        ('1e1', '-1', 'min_area accepts'),
        ('[4, 1e1]', '[]', 'empty list'),
        ('mog2', 'mog', "Did you mean 'mog2'"),
        ('methods', 'method', "Did you mean 'methods'"),
        ('f1]', 'F1]', 'Unknown measure'),
        ('- data', '- dta', 'dta does not exist'),
        ('- data', '- gripper', 'has no truth'),
        ('gripper/0', 'gripper/1', 'ignore_mask'),
        ('method: otsu', 'name: otsu', 'needs "method: ..."'),
        ('parameters:', 'methods:', "Line 9 repeats 'methods'"),
        ('parameters:', 'figure: 41\nparameters:', 'figure accepts'),
        ('parameters:', 'per_picture: [a]\nparameters:', 'per_picture accepts'),
        ('  - mog2', '\t- mog2', 'is not YAML'),
    ],
)
def test_a_mistake_is_named_before_any_work(sweep, text, mistake, message):
    sweep.write_text(SWEEP.replace(text, mistake))
    with pytest.raises(ValueError, match=message):
        read_sweep(sweep)


@pytest.mark.parametrize('encoding', ['utf-8-sig', 'utf-16'])
def test_a_file_saved_on_windows_reads_the_same(sweep, encoding):
    clean = read_sweep(sweep)
    sweep.write_text(SWEEP, encoding, newline='\r\n')
    assert read_sweep(sweep) == clean


@pytest.mark.parametrize(('name', 'count', 'drawn'), [('radolko', 6, 'demo'), ('chen', 5, 'demo_boards')])
def test_the_shipped_sweeps_take_a_drawn_input_or_a_data_set(sweep, tmp_path, name, count, drawn):
    shipped = read_sweep(SHIPPED / f'{name}.yaml')
    assert (len(shipped.candidates), [case.name for case, _ in shipped.cases]) == (count, [drawn])
    on_data = read_sweep(SHIPPED / f'{name}.yaml', [str(tmp_path / 'data')])
    assert [(case.name, reading) for case, reading in on_data.cases] == [('data/a', {})]


def test_a_sweep_moves_with_its_data_but_notices_new_truth(sweep, tmp_path, tmp_path_factory, capsys):
    sweep.write_text('inputs: [data]\nmethods: [{method: otsu, ignore_mask: gripper/0.png}]')
    assert uw_seg('sweep', sweep, '--out', tmp_path / 'out') == 0
    moved = shutil.copytree(tmp_path, tmp_path_factory.mktemp('drive') / 'study', copy_function=shutil.copyfile)
    assert uw_seg('sweep', moved / 'sweep.yaml', '--out', moved / 'out') == 0
    assert 'skipped: 1 of 1' in capsys.readouterr().out
    write_images(moved / 'data' / 'a' / 'groundtruth', TRUTHS[16:17])
    assert uw_seg('sweep', moved / 'sweep.yaml', '--out', moved / 'out') == 1


@pytest.mark.slow
def test_a_sweep_replaces_only_its_own_unchanged_files(sweep, tmp_path):
    out = tmp_path / 'out'
    sweep.write_text('inputs: [data]\nmethods: otsu')
    out.mkdir()
    (out / 'plot.png').write_text('mine')
    assert uw_seg('sweep', sweep, '--out', out, '--overwrite') == 1
    (out / 'plot.png').rename(out / 'mine.png')
    assert uw_seg('sweep', sweep, '--out', out) == 0
    (out / 'best.yaml').write_text('# tuned')
    assert uw_seg('sweep', sweep, '--out', out) == 0
    assert (out / 'best.yaml').read_text() == '# tuned'
    assert uw_seg('sweep', sweep, '--out', out, '--overwrite') == 0
    assert {path.name for path in out.glob('kept-*/*')} == {'best.yaml', 'sweep.json'}
    assert (out / 'kept-1' / 'best.yaml').read_text() == '# tuned'
    assert read_node_values(out / 'best.yaml', 'gsm').values == {'method': 'otsu'}
    with locked(out):
        assert uw_seg('sweep', sweep, '--out', out) == 1


@pytest.mark.parametrize(
    ('inputs', 'axes', 'message'),
    [(1, 5, '100,000 candidates, above the limit of 10,000'), (6, 4, '60,000 jobs, above the limit of 50,000')],
)
def test_an_oversized_grid_is_refused(sweep, inputs, axes, message):
    names = ['min_area', 'working_size', 'max_gap', 'frame_rate', 'stride'][:axes]
    grid = {name: list(range(1, 11)) for name in names}
    sweep.write_text(f'inputs: {["demo"] * inputs}\nmethods: otsu\nparameters: {grid}')
    with pytest.raises(ValueError, match=message):
        read_sweep(sweep)


def test_only_a_path_parameter_names_a_file(sweep, tmp_path):
    (tmp_path / 'paper').touch()
    sweep.write_text('inputs: demo\nmethods: {method: kmeans, preset: paper, judge: paper}')
    assert read_sweep(sweep).candidates[0].values == {'preset': 'paper', 'judge': 'paper'}


def test_a_retired_parameter_makes_no_candidates(sweep, monkeypatch, recwarn):
    monkeypatch.setattr(find_method('otsu').settings, 'RETIRED', {'old': Parameter(1, 'Drop it.')})
    sweep.write_text('inputs: demo\nmethods: {method: otsu, old: [1, 2]}\nparameters: {old: [3, 4]}')
    assert [candidate.label for candidate in read_sweep(sweep).candidates] == ['otsu']


def test_truth_among_the_frames_is_part_of_a_jobs_key(sweep, tmp_path):
    sweep.write_text('inputs: wallflower\nmethods: otsu')
    write_images(tmp_path / 'wallflower', FRAMES[:2], 'b0000{}.bmp')
    keys = set()
    for truth in TRUTHS[20:22]:
        write_images(tmp_path / 'wallflower', [truth], 'hand_segmented_0000{}.bmp')
        keys.update(job.key for job in jobs_of(read_sweep(sweep)))
    assert len(keys) == 2
