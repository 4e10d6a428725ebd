"""The launch files' logic, which needs no ROS."""

import re
from pathlib import Path

import pytest

import uw_segmentation as uw
from uw_segmentation.core.parameters import declared
from uw_segmentation.methods.registry import METHODS
from uw_segmentation.ros.plans import Experiment, experiment_arguments, plan_segmentation, segmentation_arguments
from uw_segmentation.ros.settings import segmenter_settings

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize('arguments', [segmentation_arguments(), experiment_arguments()])
def test_every_parameter_is_a_described_argument(arguments):
    for method in METHODS:
        for name, declaration in declared(segmenter_settings(method)).items():
            assert declaration.help in arguments[name]


def test_a_default_never_overrides_the_file_and_an_argument_does(tmp_path):
    file = tmp_path / 'mine.yaml'
    file.write_text('/rov/kmeans: {ros__parameters: {max_gap: 1e-3, frame_rate: 3, threads: 2, preset: pi}}')
    arguments = dict.fromkeys(segmentation_arguments(), '')
    arguments |= {'method': 'kmeans', 'params_file': str(file), 'threads': '0', 'image_topic': '/front'}
    (plan,) = plan_segmentation(arguments, '/rov')
    assert (plan.executable, plan.name, plan.remappings) == ('kmeans_node', 'kmeans', {'image_raw': '/front'})
    assert plan.parameters == {'method': 'kmeans', 'max_gap': 0.001, 'frame_rate': 3.0, 'threads': 0, 'preset': 'pi'}


@pytest.mark.parametrize(
    ('arguments', 'cause'),
    [
        ({'method': 'gms'}, "Did you mean 'gsm'"),
        ({'rotate': '45'}, 'rotate accepts one of 0, 90'),
        ({'method': 'gsm', 'judge': 'paper'}, "Unknown parameter 'judge'"),
        ({'params_file': '/no/such.yaml'}, '/no/such.yaml cannot be read'),
    ],
)
def test_a_wrong_argument_is_refused_before_anything_starts(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        plan_segmentation(arguments)


@pytest.mark.parametrize(
    ('name', 'method'), [('gsm', 'gsm'), ('kmeans', 'kmeans'), ('raspberry_pi', 'gsm'), ('raspberry_pi', 'kmeans')]
)
def test_the_shipped_files_work_with_every_suggestion_switched_on(tmp_path, name, method):
    text = (ROOT / 'config' / f'{name}.yaml').read_text(encoding='utf-8')
    (tmp_path / 'all.yaml').write_text(re.sub('^    # ', '    ', text, flags=re.MULTILINE), encoding='utf-8')
    (plan,) = plan_segmentation({'method': method, 'params_file': str(tmp_path / 'all.yaml')}, '/any/where')
    assert len(plan.parameters) > 2


def test_an_experiment_needs_truth_and_a_folder_and_overwrites_no_result(tmp_path):
    with pytest.raises(ValueError, match='out must name'):
        Experiment({})
    with pytest.raises(ValueError, match='truth must say'):
        Experiment({'input': 'dive.mp4', 'out': str(tmp_path)})
    (tmp_path / 'scores.csv').touch()
    with pytest.raises(ValueError, match='already holds'):
        Experiment({'out': str(tmp_path)})


def test_the_manifest_has_the_version_of_the_code():
    assert f'<version>{uw.__version__}</version>' in (ROOT / 'package.xml').read_text()
