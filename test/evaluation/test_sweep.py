from pathlib import Path

import cv2
import pytest
from recorded import rows_of, snapshot, swimming, uw_seg, write_images

from uw_segmentation.core.parameter_file import read_parameter_file
from uw_segmentation.evaluation.sweep_file import read_sweep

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


def test_a_sweep_ranks_its_grid_then_resumes_and_overwrites_nothing(sweep, tmp_path, capsys):
    out = tmp_path / 'out'
    assert uw_seg('sweep', sweep, '--out', out) == 0
    rows, ranking = rows_of(out / 'results.csv'), rows_of(out / 'ranking.csv')
    assert len(rows) == 3 * 2 * 2
    assert [(row['input'], row['frames']) for row in rows[:2]] == [('data/a', '30'), ('input', '15')]
    wrong = [int(row['wrong_pixels']) for row in ranking]
    assert wrong == sorted(wrong)
    assert wrong[0] == 0 < wrong[-1] == int(rows[0]['wrong_pixels']) + int(rows[1]['wrong_pixels'])
    assert read_parameter_file(out / 'best.yaml', 'gsm') == {'method': 'otsu', 'min_area': 4, 'ignore_mask': ''}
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
        ('1e1', '0', 'min_area accepts'),
        ('[4, 1e1]', '[]', 'empty list'),
        ('mog2', 'mog', "Did you mean 'mog2'"),
        ('methods', 'method', "Did you mean 'methods'"),
        ('f1]', 'F1]', 'Unknown measure'),
        ('- data', '- dta', 'dta does not exist'),
        ('- data', '- gripper', 'has no truth'),
        ('gripper/0', 'gripper/1', 'ignore_mask'),
        ('method: otsu', 'name: otsu', 'needs "method: ..."'),
        ('parameters:', 'methods:', "Line 9 repeats 'methods'"),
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


@pytest.mark.parametrize(('name', 'count'), [('radolko', 6), ('chen', 5)])
def test_the_shipped_sweeps_take_the_demo_scene_or_a_data_set(sweep, tmp_path, name, count):
    shipped = read_sweep(SHIPPED / f'{name}.yaml')
    assert (len(shipped.candidates), [case.name for case, _ in shipped.cases]) == (count, ['demo'])
    on_data = read_sweep(SHIPPED / f'{name}.yaml', [str(tmp_path / 'data')])
    assert [(case.name, reading) for case, reading in on_data.cases] == [('data/a', {})]
