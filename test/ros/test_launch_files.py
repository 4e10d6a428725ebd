"""Through the real `ros2 launch`, which a ROS installation has and PyPI's builds lack."""

import json
import signal
import subprocess

import pytest

pytest.importorskip('launch_ros', reason='needs a ROS 2 installation with ros2 launch')

from rig import Camera, picture


def launch(name, **arguments):
    words = [f'{key}:={value}' for key, value in arguments.items()]
    return ['ros2', 'launch', '--noninteractive', 'uw_segmentation', f'{name}.launch.py', *words]


def finish(command):
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=180)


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


@pytest.mark.parametrize(
    ('arguments', 'cause'),
    [({'input': '/no/such.mp4', 'truth': '/no/such'}, 'does not exist'), ({'treads': 1}, "Did you mean 'threads'")],
)
def test_a_failed_experiment_says_so(ros, tmp_path, arguments, cause):
    done = finish(launch('experiment', out=tmp_path, **arguments))
    assert done.returncode != 0
    assert cause in done.stdout
    assert not (tmp_path / 'summary.json').exists()
