"""Methods from outside the package. The launch files' tests run the example too."""

import csv
import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from recorded import swimming, uw_seg, write_images

import uw_segmentation as uw
from uw_segmentation.methods.registry import find_method, method_names, node_name
from uw_segmentation.pipeline import warm_up
from uw_segmentation.ros.plans import plan_segmentation

EXAMPLES = Path(__file__).parents[2] / 'examples'
EXAMPLE = 'red_things:RedThings'
FRAMES, TRUTHS = swimming(6, present=range(6))


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """The example as the entry point `red-things` of an installed package, beside a broken one."""
    metadata = tmp_path / 'site' / 'lab-1.0.dist-info'
    metadata.mkdir(parents=True)
    (metadata / 'METADATA').write_text('Metadata-Version: 2.1\nName: lab\nVersion: 1.0\n')
    entries = f'red-things = {EXAMPLE}\nbroken = no_such_module:Thing\n'
    (metadata / 'entry_points.txt').write_text(f'[uw_segmentation.methods]\n{entries}')
    for folder in (EXAMPLES, metadata.parent):
        monkeypatch.syspath_prepend(folder)
    yield
    find_method.cache_clear()


@pytest.fixture
def dive(tmp_path):
    write_images(tmp_path / 'dive' / 'images', FRAMES)
    write_images(tmp_path / 'dive' / 'masks', TRUTHS)
    return tmp_path / 'dive'


@pytest.fixture
def named(monkeypatch):
    """Gives a test's own class a name."""

    def name_of(algorithm):
        monkeypatch.setitem(globals(), 'Mine', algorithm)
        return f'{__name__}:Mine'

    yield name_of
    find_method.cache_clear()


def answering(answer, **attributes):
    return type('Mine', (uw.Algorithm,), {'segment': lambda _, frame: answer(frame.raw[..., 2] > 128), **attributes})


@pytest.mark.parametrize('method', [EXAMPLE, 'red-things'])
def test_the_example_gets_the_whole_pipeline(installed, method):
    segmenter = uw.create(method, working_size=48)
    result = segmenter.process(FRAMES[2])
    assert np.array_equal(result.mask, TRUTHS[2])
    assert (repr(result.metrics['peak_redness']), result.objects[0].box) == ('50', (10, 20, 16, 16))
    assert tuple(result.metrics) == segmenter.metric_names
    segmenter.configure(redness=50)
    assert not segmenter.process(FRAMES[2]).objects
    with pytest.raises(ValueError, match='redness accepts a whole number from -255 to 255'):
        uw.create(method, redness=300)


def test_entry_points_are_listed_and_only_the_chosen_one_is_loaded(installed):
    assert method_names()[-2:] == ['red-things', 'broken']
    with pytest.raises(ValueError, match="Did you mean 'red-things'"):
        uw.create('red_things')
    with pytest.raises(ValueError, match=r"broken cannot be loaded.*No module named 'no_such_module'"):
        uw.create('broken')


def test_run_evaluate_sweep_and_warmup_take_it_with_its_options(installed, dive, tmp_path, capsys):
    assert (
        uw_seg('run', dive / 'images', '--method', EXAMPLE, '--redness', 20, '--mcap', '--out', tmp_path / 'run') == 0
    )
    with (tmp_path / 'run' / 'frames.csv').open(encoding='utf-8-sig') as file:
        assert [row['peak_redness'] for row in csv.DictReader(file)] == ['50'] * 6

    (tmp_path / 'sweep.yaml').write_text(f'inputs: [dive]\nmethods:\n- method: {EXAMPLE}\n  redness: [60, 20]\n')
    assert uw_seg('sweep', tmp_path / 'sweep.yaml', '--out', tmp_path / 'sweep', '--jobs', 1) == 0
    for words, f1 in (
        (['--params-file', tmp_path / 'sweep' / 'best.yaml'], 1),
        (['--method', 'red-things', '--redness', 60], 0),
    ):
        capsys.readouterr()
        assert uw_seg('evaluate', dive, *words, '--json') == 0
        assert json.loads(capsys.readouterr().out)['f1'] == f1
    assert uw_seg('warmup', 'red-things') == 0


def test_a_file_in_the_working_folder_is_found_by_the_command_and_its_workers(dive, tmp_path):
    write_images(tmp_path / 'other' / 'images', FRAMES)
    write_images(tmp_path / 'other' / 'masks', TRUTHS)
    # As the installed command, which unlike `python -m` does not search the working folder by itself.
    script = 'import sys; del sys.path[0]; from uw_segmentation.cli.main import main; sys.exit(main())'
    command = [sys.executable, '-c', script, 'evaluate', tmp_path, '--method', EXAMPLE, '-j', '2', '--json']
    done = subprocess.run(command, cwd=EXAMPLES, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert [row['f1'] for row in json.loads(done.stdout)['inputs']] == [1, 1]


def test_a_launch_plan_names_the_node_and_reads_its_section(installed, tmp_path):
    (tmp_path / 'mine.yaml').write_text('/**/red_things: {ros__parameters: {redness: 7}}')
    arguments = {'method': 'red-things', 'params_file': str(tmp_path / 'mine.yaml'), 'input': 'demo'}
    node, replay = plan_segmentation(arguments)
    assert (node.name, node.parameters) == ('red_things', {'method': 'red-things', 'redness': 7})
    assert (replay.parameters['method'], replay.parameters['wait_for']) == ('red-things', 'red_things')


def test_any_method_gives_a_legal_node_name():
    names = ['conventional_kmeans', 'lab.fish:RedFish', 'lab:Outer.SAM2', '3d-net']
    assert list(map(node_name, names)) == ['conventional_kmeans', 'red_fish', 'outer_sam2', '_3d_net']


def test_validity_motion_and_confidence_reach_the_caller(named):
    def answer(mask):
        motion = uw.CameraMotion.from_matrix([[1, 0, 2], [0, 1, 0]], mask.shape[::-1])
        return uw.Segmentation(mask * 7, {'reach_px': 5}, uw.Validity.LEARNING, motion, lambda: np.float32(mask))

    segmenter = uw.create(named(answering(answer, METRICS=('reach_px',), FOLLOWS_CAMERA=True)), working_size=48)
    result = segmenter.process(FRAMES[0])
    assert np.array_equal(result.mask, TRUTHS[0])
    assert (result.validity, result.metrics['valid'], result.metrics['reach_px']) == (uw.Validity.LEARNING, 0, 10)
    assert result.metrics['camera_dx_px'] == pytest.approx(4)
    assert segmenter.confidence().shape == (36, 48)


@dataclass(frozen=True)
class Device(uw.PipelineSettings):
    device: str = uw.parameter('absent', 'Where to run.', choices=('absent', 'present'))


def test_warm_up_keeps_to_the_users_settings(named):
    devices = []
    method = named(answering(uw.Segmentation, SETTINGS=Device, learn=lambda self: devices.append(self.settings.device)))
    warm_up(method, Device(device='present'))
    assert set(devices) == {'present'}


class Undecorated(uw.PipelineSettings):
    level: int = uw.parameter(1, 'A level.')


@dataclass(frozen=True)
class Undeclared(uw.PipelineSettings):
    level: int = 1


@dataclass(frozen=True)
class Unannotated(uw.PipelineSettings):
    working_size = 0


@dataclass(frozen=True)
class Clashing(uw.PipelineSettings):
    stride: int = uw.parameter(8, "A network's stride.")


@pytest.mark.parametrize(
    ('algorithm', 'cause'),
    [
        (dict, 'must be a subclass of uw_segmentation.Algorithm'),
        (uw.Algorithm, 'must define segment'),
        (answering(uw.Segmentation, SETTINGS=dict), 'PipelineSettings as its SETTINGS'),
        (answering(uw.Segmentation, SETTINGS=Undecorated), r'@dataclass\(frozen=True\) before Undecorated'),
        (answering(uw.Segmentation, SETTINGS=Undeclared), 'Undeclared.level must be declared with parameter'),
        (answering(uw.Segmentation, SETTINGS=Unannotated), 'Unannotated.working_size a type annotation'),
        (answering(uw.Segmentation, METRICS='peak'), 'tuples of names'),
        (answering(uw.Segmentation, METRICS=('valid',)), "'valid', but that name is taken"),
        (answering(uw.Segmentation, METRICS=('peak',)), r"declares the METRICS \['peak'\], but gave \[\]"),
        (answering(uw.Segmentation, FOLLOWS_CAMERA=True), 'CameraMotion for every frame'),
        (answering(lambda mask: mask), 'must return a Segmentation, not ndarray'),
        (answering(lambda mask: uw.Segmentation(mask[1:])), r'of shape \(72, 96\), not bool of shape \(71, 96\)'),
        (answering(lambda mask: uw.Segmentation(mask * 0.9)), 'not float64'),
        (answering(lambda mask: uw.Segmentation(mask, {'a': np.nan}), METRICS=('a',)), 'a finite number'),
        (answering(lambda mask: uw.Segmentation(mask, validity=False)), 'must give a Validity'),
    ],
)
def test_a_mistake_in_a_method_is_named(named, algorithm, cause):
    with pytest.raises(ValueError, match=cause):
        uw.create(named(algorithm)).process(FRAMES[0])


def test_a_parameter_that_a_launch_file_uses_is_refused(named):
    with pytest.raises(ValueError, match="'stride', but that name is taken"):
        plan_segmentation({'method': named(answering(uw.Segmentation, SETTINGS=Clashing))})
