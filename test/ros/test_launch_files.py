"""Through the real `ros2 launch`, which a ROS installation has and PyPI's builds lack."""

import contextlib
import json
import os
import re
import signal
import subprocess
import uuid
from pathlib import Path

import cv2
import numpy as np
import psutil
import pytest
from live_senders import HOST, ffmpeg, free_port, in_band, make_clip

pytest.importorskip('launch_ros', reason='needs a ROS 2 installation with ros2 launch')

from geometry_msgs.msg import Vector3Stamped
from lifecycle_msgs.srv import GetState
from rig import Camera, picture
from sensor_msgs.msg import Image

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / 'examples'
OURS = '$(find-pkg-share uw_segmentation)/launch'
IMPORTS = """
from launch import LaunchDescription
from launch.actions import *
from launch.substitutions import *
from launch_ros.actions import *
from launch_ros.substitutions import FindPackageShare

def ours(which, **arguments):
    file = [FindPackageShare('uw_segmentation'), f'/launch/{which}.launch.py']
    return IncludeLaunchDescription(file, launch_arguments=arguments.items())
"""


def launch(which, **arguments):
    words = [f'{key}:={value}' for key, value in arguments.items()]
    return ['ros2', 'launch', '--noninteractive', 'uw_segmentation', f'{which}.launch.py', *words]


def finish(command, cwd=EXAMPLES):
    return subprocess.run(command, cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=180)


def parent(folder, name, text):
    (folder / name).write_text(text)
    return ['ros2', 'launch', '--noninteractive', str(folder / name)]


def in_python(*actions):
    return f'{IMPORTS}\ndef generate_launch_description():\n    return LaunchDescription([{", ".join(actions)}])\n'


def in_xml(*actions):
    return f'<launch>{"".join(actions)}</launch>'


def included(which, **arguments):
    tags = (f'<arg name="{name}" value="{value}"/>' for name, value in arguments.items())
    return f'<include file="{OURS}/{which}.launch.py">{"".join(tags)}</include>'


class Launch:
    """A running `ros2 launch`. A mark in the environment tells what it started, even once that is orphaned."""

    def __init__(self, command, folder):
        self._mark, self._log = uuid.uuid4().hex, folder / 'launch.log'
        marked = {'LAUNCH_MARK': self._mark, 'PYTHONUNBUFFERED': '1', 'ROS_LOG_DIR': str(folder / 'logs')}
        with self._log.open('w') as log:
            self.process = subprocess.Popen(command, cwd=folder, env=os.environ | marked, stdout=log, stderr=log)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.send_signal(signal.SIGINT)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(30)
        for process in self.started():
            process.kill()
        print(self.log)

    @property
    def log(self):
        return self._log.read_text()

    def started(self, word=''):
        """Its living processes with that word in their command."""
        return [
            process
            for process in psutil.process_iter(['environ', 'cmdline'])
            if (process.info['environ'] or {}).get('LAUNCH_MARK') == self._mark
            and word in ' '.join(process.info['cmdline'] or ())
        ]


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


@pytest.mark.parametrize(('language', 'name'), [('python', 'cameras.launch.py'), ('xml', 'cameras.launch.xml')])
def test_the_documented_cameras_share_no_setting(rig, tmp_path, language, name):
    [example] = re.findall(f'```{language}\n(.*?)```', (ROOT / 'docs/launching.md').read_text('utf-8'), re.DOTALL)
    with Launch(parent(tmp_path, name, example), tmp_path) as launched:
        bow, down = Camera(rig, 'kmeans', namespace='/bow/'), Camera(rig, 'gsm', namespace='/down/')
        for camera in (bow, down):
            assert camera.connect().show(picture())[0].shape == (120, 160)
        assert (bow.get('method'), down.get('method')) == ('kmeans', 'gsm')
        assert bow.get('min_area') == 50 != down.get('min_area')
    assert launched.process.returncode == 0


THEIRS = {'name': 'bluerov', 'input': 'joystick', 'method': 'ekf', 'vehicle': 'heavy', 'min_area': '7'}
SIBLINGS = {'use_sim_time': 'false', 'params_file': 'theirs.yaml', 'frame_rate': '12', 'max_gap': '9'}
WRAPPERS = {
    'segmentation.launch.py': in_python(
        *(f'DeclareLaunchArgument({name!r}, default_value={value!r})' for name, value in THEIRS.items()),
        "PushRosNamespace(LaunchConfiguration('namespace'))",
        "SetParameter('robot_name', 'blue'), SetParameter('rotate', 45), SetParameter('threads', 1)",
        "ours('segmentation', method='otsu', max_gap='2', vehicle='light')",
        *(f'DeclareLaunchArgument({name!r}, default_value={value!r})' for name, value in SIBLINGS.items()),
        *(f"LogInfo(msg=['{name}=', LaunchConfiguration({name!r}), ';'])" for name in THEIRS | SIBLINGS),
    ),
    'bringup.launch.xml': in_xml(
        *(f'<arg name="{name}" default="{value}"/>' for name, value in THEIRS.items()),
        '<push-ros-namespace namespace="$(var namespace)"/>',
        '<set_parameter name="robot_name" value="blue"/><set_parameter name="rotate" value="45"/>',
        '<set_parameter name="threads" value="1"/>',
        included('segmentation', method='otsu', max_gap=2, vehicle='light', namespace='$(var namespace)'),
        *(f'<arg name="{name}" default="{value}"/>' for name, value in SIBLINGS.items()),
        *(f'<log message="{name}=$(var {name});"/>' for name in THEIRS | SIBLINGS),
    ),
}


@pytest.mark.parametrize('name', WRAPPERS)
def test_a_parent_neither_disturbs_us_nor_is_disturbed(rig, tmp_path, name):
    with Launch([*parent(tmp_path, name, WRAPPERS[name]), f'namespace:={rig.namespace[1:]}'], tmp_path) as launched:
        camera = Camera(rig, 'otsu').connect()
        assert [camera.get(each) for each in ('max_gap', 'min_area', 'threads', 'rotate')] == [2.0, 7, 1, 0]
        assert dict(re.findall(r'(\w+)=(\S*);', launched.log)) == THEIRS | SIBLINGS
    assert launched.process.returncode == 0


MISTAKES = {
    'ours.launch.py': in_python("ExecuteProcess(cmd=['sleep', '600'])", "ours('segmentation', treads='1')"),
    'ours.launch.xml': in_xml('<executable cmd="sleep 600"/>', included('experiment', out='scores', treads=1)),
    'theirs.launch.py': in_python("ours('segmentation', method='otsu')", "LogInfo(msg=LaunchConfiguration('treads'))"),
}


@pytest.mark.parametrize('name', MISTAKES)
def test_a_mistake_stops_the_launch_and_leaves_no_orphan(rig, tmp_path, name):
    with Launch(parent(tmp_path, name, MISTAKES[name]), tmp_path) as launched:
        assert rig.exit_status(launched.process) == 1
        assert 'treads' in launched.log
        rig.until(lambda: not launched.started())


def test_our_nodes_end_with_a_launch_that_is_killed(rig, tmp_path):
    with Launch(launch('segmentation', method='otsu', namespace=rig.namespace), tmp_path) as launched:
        Camera(rig, 'otsu').connect()
        launched.process.kill()
        rig.until(lambda: not launched.started())


def test_a_node_that_fails_takes_its_helper_along_but_no_neighbour(rig, tmp_path):
    failing = included('segmentation', method='otsu', input='demo', ignore_mask='missing.png', namespace=rig.namespace)
    text = in_xml('<executable cmd="sleep 600"/>', failing)
    with Launch(parent(tmp_path, 'rov.launch.xml', text), tmp_path) as launched:
        rig.until(lambda: 'otsu ended with status 1' in launched.log and not launched.started('--ros-args'))
        [neighbour] = launched.started('sleep')
        neighbour.terminate()
        assert rig.exit_status(launched.process) == 1


def test_a_named_node_is_respawned_and_its_replay_goes_on(rig, tmp_path):
    command = launch('segmentation', method='otsu', input='demo', name='bow', respawn=True, namespace=rig.namespace)
    with Launch(command, tmp_path) as launched:
        answers = rig.listen('bow/metrics')
        rig.until(lambda: answers)
        [first] = launched.started('__node:=bow ')
        first.kill()
        rig.until(lambda: [each for each in launched.started('__node:=bow ') if each.pid != first.pid])
        answers.clear()
        rig.until(lambda: len(answers) > 5)


def test_two_experiments_run_side_by_side_on_folders_that_look_like_numbers(rig, tmp_path):
    for folder, image in (('008', picture(left=40)), ('1e3', (picture(left=40)[..., 2] > 200) * np.uint8(255))):
        (tmp_path / folder).mkdir()
        cv2.imwrite(str(tmp_path / folder / 'reef.png'), image)
    text = in_xml(
        f'<push-ros-namespace namespace="{rig.namespace}"/>',
        included('experiment', name='short', method='otsu', input='008', truth='1e3', out='0x10'),
        included('experiment', name='long', method='otsu', end=1, out='null'),
    )
    done = finish(parent(tmp_path, 'both.launch.xml', text), tmp_path)
    assert done.returncode == 0, done.stdout
    short, long = (json.loads((tmp_path / out / 'summary.json').read_text()) for out in ('0x10', 'null'))
    assert (short['input']['input'], short['input']['truth'], short['scored_frames']) == ('008', '1e3', 1)
    assert (long['input']['input'], long['scored_frames']) == ('demo', 30)


def test_a_replay_that_is_stopped_finishes_no_experiment(rig, tmp_path):
    with Launch(
        launch('experiment', method='otsu', out='out', max_rate=5, namespace=rig.namespace), tmp_path
    ) as launched:
        scores = rig.listen('evaluation/metrics')
        rig.until(lambda: scores)
        launched.started('replay_node')[0].terminate()
        assert rig.exit_status(launched.process) == 1
    assert not (tmp_path / 'out' / 'summary.json').exists()


CALIBRATION = """
image_width: 160
image_height: 96
camera_matrix: {rows: 3, cols: 3, data: [100, 0, 79.5, 0, 100, 47.5, 0, 0, 1]}
distortion_model: plumb_bob
distortion_coefficients: {rows: 1, cols: 5, data: [0, 0, 0, 0, 0]}
"""


@pytest.mark.parametrize('topics', [{'name': 'otsu'}, {'image_topic': 'bow/video', 'camera_info_topic': 'lens'}])
def test_live_video_gives_masks_and_its_calibration_gives_bearings(rig, tmp_path, topics):
    (tmp_path / '1e3').write_text(CALIBRATION)
    port, clip = free_port(), make_clip(tmp_path, count=300)
    masks, bearings = rig.listen('otsu/mask', Image), rig.listen('otsu/bearing', Vector3Stamped)
    live = {'input': f'rtp://{HOST}:{port}', 'camera_info_url': '1e3', 'frame_id': 'bow'}
    command = launch('segmentation', method='otsu', namespace=rig.namespace, **live, **topics)
    lens = topics.get('camera_info_topic', 'otsu/camera_info')
    with Launch(command, tmp_path) as launched:
        rig.until(lambda: rig.node.count_subscribers(lens) and rig.node.count_publishers(lens))
        with ffmpeg(clip, port, 'rtp', *in_band(clip)):
            rig.until(lambda: masks and bearings)
    assert (masks[0].width, masks[0].header.frame_id, launched.process.returncode) == (160, 'bow', 0)


def test_no_log_holds_a_password(rig, tmp_path):
    url = f'rtsp://pilot:hunter2@{HOST}:{free_port()}/video'
    with Launch(launch('segmentation', method='otsu', input=url, namespace=rig.namespace), tmp_path) as launched:
        rig.until(lambda: f'pilot:***@{HOST}' in launched.log)
        launched.started('stream_node')[0].kill()  # launch logs the command of a process that dies
        assert rig.exit_status(launched.process) == 1
    mistaken = finish(launch('segmentation', image_topic=url))
    logs = [mistaken.stdout, *(file.read_text() for file in tmp_path.rglob('*.log'))]
    assert 'is no topic' in mistaken.stdout
    assert len(logs) > 2
    assert not [log for log in logs if 'hunter2' in log]


def test_without_autostart_the_node_waits_for_a_lifecycle_manager(rig, tmp_path):
    with Launch(launch('segmentation', method='otsu', autostart=False, namespace=rig.namespace), tmp_path):
        assert rig.call('otsu/get_state', GetState).current_state.label == 'unconfigured'
        assert Camera(rig, 'otsu').get('autostart') is False
