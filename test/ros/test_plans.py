"""The launch files' logic, which needs no ROS."""

import re
from pathlib import Path

import pytest

import uw_segmentation as uw
from uw_segmentation.core.parameters import declared
from uw_segmentation.methods.registry import METHODS
from uw_segmentation.ros.launch_files.arguments import experiment_arguments, segmentation_arguments
from uw_segmentation.ros.launch_files.choices import Choices, Parent
from uw_segmentation.ros.plans import Experiment, plan_segmentation
from uw_segmentation.ros.settings import segmenter_settings

ROOT = Path(__file__).parents[2]
VEHICLE = """
/**: {ros__parameters: {use_sim_time: true, framerate: 30, frame_id: base_link, judge: paper, min_area: 3}}
/**/gsm: {ros__parameters: {threads: 1, qos_overrides: {/gsm/mask: {publisher: {depth: 1}}}}}
/**/stream: {ros__parameters: {decoder_threads: 2}}
thrusters: {ros__parameters: {gain: 3}}
"""


def planned(arguments, parent=None):
    """As `segmentation.launch.py` plans."""
    choices = Choices(arguments, parent)
    plans = plan_segmentation(choices)
    choices.check_unused(segmentation_arguments())
    return plans


@pytest.fixture
def file(tmp_path):
    def write(text):
        (tmp_path / 'file.yaml').write_text(text)
        return str(tmp_path / 'file.yaml')

    return write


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
    (plan,) = planned(arguments | {'namespace': 'rov'})
    assert (plan.executable, plan.name, plan.remappings) == ('kmeans_node', 'kmeans', {'image_raw': '/front'})
    assert plan.parameters == {'method': 'kmeans', 'max_gap': 0.001, 'frame_rate': 3.0, 'threads': 0, 'preset': 'pi'}


@pytest.mark.parametrize(
    ('arguments', 'cause'),
    [
        ({'method': 'gms'}, "Did you mean 'gsm'"),
        ({'rotate': '45'}, 'rotate accepts one of 0, 90'),
        ({'method': 'gsm', 'judge': 'paper'}, "'judge' does not apply to gsm"),
        ({'frame_id': 'bow'}, "'frame_id' does not apply"),
        ({'vehicle': 'rov'}, "Unknown launch argument 'vehicle'"),
        ({'name': '008'}, 'no node name'),
        ({'namespace': 'bow camera'}, 'no namespace'),
        ({'image_topic': 'a//b'}, 'no topic'),
        ({'input': '/no/such.mp4'}, '/no/such.mp4 does not exist'),
        ({'input': 'rtsp:/me:secret@camera'}, r'rtsp:/me:\*\*\*@camera does not exist'),
        ({'input': 'rtp://0.0.0.0'}, 'needs a host, and a port'),
        ({'params_file': '/no/such.yaml'}, '/no/such.yaml cannot be read'),
    ],
)
def test_a_wrong_argument_is_refused_before_anything_starts(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        planned(arguments)


@pytest.mark.parametrize(
    ('name', 'method'),
    [('gsm', 'gsm'), ('kmeans', 'kmeans'), ('network', 'network'), ('raspberry_pi', 'gsm'), ('raspberry_pi', 'kmeans')],
)
def test_the_shipped_files_work_with_every_suggestion_switched_on(tmp_path, name, method):
    text = (ROOT / 'config' / f'{name}.yaml').read_text(encoding='utf-8')
    (tmp_path / 'all.yaml').write_text(re.sub('^    # ', '    ', text, flags=re.MULTILINE), encoding='utf-8')
    (plan,) = planned({'method': method, 'params_file': str(tmp_path / 'all.yaml'), 'namespace': '/any/where'})
    assert len(plan.parameters) > 2
    assert plan.executable == f'{method}_node'


@pytest.mark.parametrize(
    ('pushed', 'inherited', 'passed', 'expected'),
    [
        ('', '', None, '/'),
        ('', 'rov', None, '/rov'),
        ('', 'rov', '', '/'),
        ('/rov', 'rov', None, '/rov'),
        ('/rov/bow', '/rov', None, '/rov/bow'),
        ('/rov', 'rov', 'rov', '/rov'),
        ('/rov', 'rov', 'bow', '/rov/bow'),
        ('/fleet/rov', '', 'rov/bow/', '/fleet/rov/bow'),
        ('/rov', '', 'rover', '/rov/rover'),
        ('/rov', '', '/bow', '/bow'),
    ],
)
def test_a_namespace_is_never_doubled(pushed, inherited, passed, expected):
    arguments = {} if passed is None else {'namespace': passed}
    assert Choices(arguments, Parent({'namespace': inherited}, pushed)).namespace == expected


def test_a_parents_own_arguments_count_only_where_they_suit_us(file):
    theirs = {'name': 'bluerov', 'method': 'ekf', 'input': 'joystick', 'color': 'yellow', 'ignore_mask': 'true'}
    theirs |= {'judge': 'paper', 'params_file': file('thrusters: {ros__parameters: {gain: 3}}'), 'vehicle': 'heavy'}
    (plan,) = planned({}, Parent(theirs | {'use_sim_time': 'True', 'frame_rate': '15'}))
    assert (plan.name, plan.parameters) == ('gsm', {'method': 'gsm', 'use_sim_time': True, 'frame_rate': 15.0})


def test_a_parent_may_pass_what_does_not_apply_but_nothing_misspelt_or_wrong(file):
    others = {'vehicle': 'heavy', 'judge': 'paper', 'params_file': file('thrusters: {ros__parameters: {gain: 3}}')}
    assert planned(others, Parent())[0].parameters == {'method': 'gsm'}
    with pytest.raises(ValueError, match="Did you mean 'threads'"):
        planned({'treads': '1'}, Parent())
    with pytest.raises(ValueError, match='rotate accepts'):
        planned({'rotate': '45'}, Parent())
    with pytest.raises(ValueError, match='nothing for the node /gsm'):
        planned({'params_file': others['params_file']})


@pytest.mark.parametrize('way', ['alone', 'passed', 'inherited', 'set_parameters_from_file'])
def test_each_node_takes_its_part_of_a_vehicles_file(file, way):
    given, live = {'params_file': file(VEHICLE)}, {'input': 'rtp://127.0.0.1:5600'}
    parent = {
        'passed': Parent(),
        'inherited': Parent(given),
        'set_parameters_from_file': Parent({}, '', [file(VEHICLE)]),
    }
    segmenter, stream = planned(live | (given if way in ('alone', 'passed') else {}), parent.get(way))
    ours = {'method': 'gsm', 'min_area': 3, 'threads': 1, 'qos_overrides./gsm/mask.publisher.depth': 1}
    assert segmenter.parameters == ours | {'use_sim_time': True}
    assert stream.parameters == live | {'use_sim_time': True, 'frame_id': 'base_link', 'decoder_threads': 2}


@pytest.mark.parametrize(
    'text', ['/**: {ros__parameters: {treads: 1}}', 'gsm: {ros__parameters: {gain: 1}}', 'gain: 1']
)
def test_a_wrong_name_that_is_meant_for_us_is_an_error_also_in_an_inherited_file(file, text):
    with pytest.raises(ValueError, match='Unknown parameter'):
        planned({}, Parent({'params_file': file(text)}))


def test_set_parameter_is_the_weakest_source_and_an_experiment_records_it(tmp_path):
    shared = [('min_area', 5), ('max_gap', 3), ('rotate', 45), ('method', 'ekf'), ('speed', 1.5), ('end', 1)]
    experiment = Experiment(Choices({'out': str(tmp_path), 'max_gap': '2'}, Parent(parameters=shared)))
    assert experiment.segmenter.parameters == {'method': 'gsm', 'min_area': 5, 'max_gap': 2.0}
    assert (experiment.replay.parameters['speed'], experiment.replay.parameters['end']) == (0, 0)


def test_a_name_keeps_cameras_in_one_namespace_apart_and_the_methods_file_still_serves(file):
    arguments = {'name': 'bow', 'input': 'rtp://127.0.0.1:5600', 'camera_info_url': 'bow.yaml'}
    for text in ('/**/gsm: {ros__parameters: {min_area: 3}}', '/bow: {ros__parameters: {min_area: 3}}', 'min_area: 3'):
        segmenter, stream = planned(arguments | {'params_file': file(text)})
        assert (segmenter.name, stream.name, segmenter.parameters['min_area']) == ('bow', 'bow_stream', 3)
    assert segmenter.remappings['image_raw'] == stream.remappings['image_raw'] == 'bow/image_raw'
    assert stream.parameters['camera_info_url'] == 'bow.yaml'


def test_an_experiment_needs_truth_and_a_folder_and_overwrites_no_result(tmp_path):
    with pytest.raises(ValueError, match='out must name'):
        Experiment({})
    with pytest.raises(ValueError, match='truth must say'):
        Experiment({'input': 'dive.mp4', 'out': str(tmp_path)})
    with pytest.raises(ValueError, match='not live video'):
        Experiment({'input': 'rtp://127.0.0.1:5600', 'out': str(tmp_path)})
    (tmp_path / 'scores.csv').touch()
    with pytest.raises(ValueError, match='already holds'):
        Experiment({'out': str(tmp_path)})


def test_the_manifest_has_the_version_of_the_code():
    assert f'<version>{uw.__version__}</version>' in (ROOT / 'package.xml').read_text()
