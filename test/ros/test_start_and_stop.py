import signal
import subprocess
import sys

import pytest

pytest.importorskip('rclpy', reason='needs ROS 2: pip install ".[ros]"')

from rig import Camera, picture

import uw_segmentation as uw


def test_ctrl_c_ends_every_node_cleanly(rig):
    names = ('replay', 'gsm', 'color_correction', 'evaluation')
    processes = [rig.start(name, {'loop': True, 'speed': 0} if name == 'replay' else None) for name in names]
    answers = [rig.listen(f'{name}/metrics') for name in ('gsm', 'color_correction')]
    rig.until(lambda: all(answers) and rig.node.count_subscribers('truth'))
    for process in processes * 2:  # both the terminal and launch send it
        process.send_signal(signal.SIGINT)
    for process in processes:
        assert rig.exit_status(process) == 0
        assert 'Traceback' not in rig.log(process)


STUCK_NODE = """
import threading
from uw_segmentation.ros.nodes import base, main

class Stuck(base.BaseNode):
    def run(self):
        pass

    def destroy_node(self):
        super().destroy_node()
        threading.Event().wait()

main._LONGEST_CLEANUP_S = 0.5
main._main('stuck', '__main__', 'Stuck')
"""


def test_a_node_whose_cleanup_hangs_ends_and_says_where(ros):
    ended = subprocess.run([sys.executable, '-c', STUCK_NODE], capture_output=True, text=True, timeout=60)
    assert ended.returncode == 1
    assert 'in destroy_node' in ended.stderr


def test_a_node_with_a_cold_cache_says_so_and_stops_at_once(rig, tmp_path):
    process = rig.start('gsm', environment={'NUMBA_CACHE_DIR': str(tmp_path / 'cold')})
    Camera(rig, 'gsm').diagnosis(lambda text, _: 'uw-seg warmup' in text)
    assert not rig.node.count_subscribers('image_raw')
    process.send_signal(signal.SIGINT)
    assert rig.exit_status(process) == 0
    assert 'Traceback' not in rig.log(process)


@pytest.mark.parametrize(
    ('name', 'parameters', 'reason'),
    [
        ('kmeans', {'working_sise': 100}, "Did you mean 'working_size'"),
        ('replay', {'input': '/no/such.mp4'}, '/no/such.mp4 does not exist'),
    ],
)
def test_a_wrong_parameter_is_named(rig, name, parameters, reason):
    process = rig.start(name, parameters)
    assert rig.exit_status(process) == 1
    assert reason in rig.log(process)
    assert 'Traceback' not in rig.log(process)


def test_colour_correction_runs_with_loosely_typed_numbers_and_no_home_to_write_to(rig, tmp_path):
    home = tmp_path / 'home'
    home.write_text('Not even root can make a folder in here.')
    environment = {'HOME': str(home), 'ROS_HOME': '', 'ROS_LOG_DIR': '', 'TMPDIR': str(tmp_path)}
    rig.start('color_correction', {'frame_rate': 3, 'max_gap': '1e+1'}, environment=environment)
    camera = Camera(rig, 'color_correction', image_topic='image').connect()
    image, metrics = camera.show(picture(left=10))
    assert (image == uw.ColorCorrector().process(picture(left=10))).all()
    assert set(metrics) >= {'cast_factor', 'processing_ms'}
    assert (camera.get('frame_rate'), camera.get('max_gap')) == (3.0, 10.0)


def test_the_camera_nodes_load_no_reader_of_recordings():
    script = (
        'import sys, uw_segmentation.ros.nodes.segmentation, uw_segmentation.ros.nodes.color_correction;'
        'print(*{"av", "mcap", "rosbags"} & set(sys.modules))'
    )
    assert subprocess.run([sys.executable, '-c', script], capture_output=True, check=True).stdout.strip() == b''
