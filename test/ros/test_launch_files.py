"""Through the real `ros2 launch`, which a ROS installation has and PyPI's builds lack."""

import json
import signal
import subprocess
from pathlib import Path

import pytest

pytest.importorskip('launch_ros', reason='needs a ROS 2 installation with ros2 launch')

from rig import Camera, picture

EXAMPLES = Path(__file__).parents[2] / 'examples'


def launch(name, **arguments):
    words = [f'{key}:={value}' for key, value in arguments.items()]
    return ['ros2', 'launch', '--noninteractive', 'uw_segmentation', f'{name}.launch.py', *words]


def finish(command):
    return subprocess.run(
        command, cwd=EXAMPLES, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=180
    )


def test_segmentation_takes_its_file_its_arguments_and_its_topic(rig, tmp_path):
    file = tmp_path / 'mine.yaml'
    file.write_text('/**/kmeans: {ros__parameters: {min_area: 7, max_gap: 1}}')
    arguments = {'method': 'kmeans', 'namespace': rig.namespace, 'image_topic': 'front', 'max_gap': '2e0'}
    with subprocess.Popen(launch('segmentation', params_file=file, **arguments)) as process:
        try:
            camera = Camera(rig, 'kmeans')
            camera.publisher = rig.publisher('front')
            assert camera.connect().show(picture())[0].shape == (120, 160)
            assert (camera.get('min_area'), camera.get('max_gap')) == (7, 2.0)
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0


def test_an_experiment_writes_its_scores_and_exits(ros, tmp_path):
    out = tmp_path / 'été 2: #1'
    assert finish(launch('experiment', input='demo', end=2, method='mog2', out=out)).returncode == 0
    summary = json.loads((out / 'summary.json').read_text())
    assert (summary['method'], summary['scored_frames']) == ('mog2', 30)
    assert len((out / 'scores.csv').read_text().splitlines()) == 31


def test_segmentation_runs_a_users_method_with_its_own_arguments(rig):
    command = launch('segmentation', method='red_things:RedThings', redness=30, namespace=rig.namespace)
    with subprocess.Popen(command, cwd=EXAMPLES) as process:
        try:
            camera = Camera(rig, 'red_things').connect()
            mask, metrics = camera.show(picture(left=40))
            assert (camera.get('redness'), metrics['peak_redness']) == (30, 50)
            assert mask[20:50, 40:70].all()
            assert camera.set(redness=50).successful
            assert not camera.show(picture(left=40))[0].any()
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0


def test_an_experiment_scores_a_users_method(ros, tmp_path):
    done = finish(launch('experiment', end=0.5, method='red_things:RedThings', redness=-20, out=tmp_path))
    assert done.returncode == 0, done.stdout
    summary = json.loads((tmp_path / 'summary.json').read_text())
    assert (summary['method'], summary['scored_frames']) == ('red_things:RedThings', 15)
    assert summary['parameters']['redness'] == -20
    assert summary['scores']['recall'] > 0


@pytest.mark.parametrize(
    ('arguments', 'cause'),
    [({'input': '/no/such.mp4', 'truth': '/no/such'}, 'does not exist'), ({'treads': 1}, "Did you mean 'threads'")],
)
def test_a_failed_experiment_says_so(ros, tmp_path, arguments, cause):
    done = finish(launch('experiment', out=tmp_path, **arguments))
    assert done.returncode != 0
    assert cause in done.stdout
    assert not (tmp_path / 'summary.json').exists()
