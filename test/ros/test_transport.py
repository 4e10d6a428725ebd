"""Which profile a process gets, and what that does in a network and a /dev/shm that the test makes for itself."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from uw_segmentation.ros import transport
from uw_segmentation.ros.installation import config_file

HUMBLE, JAZZY, KILTED = 3, 7, 9
MIB = 1 << 20
ONLY, RANGE = {'ROS_LOCALHOST_ONLY': '1'}, {'ROS_AUTOMATIC_DISCOVERY_RANGE': 'LOCALHOST'}
UNSHARE = ['unshare', '--map-root-user', '--net', '--mount', '--pid', '--fork', '--kill-child', '--mount-proc']


@pytest.fixture
def profile(monkeypatch, tmp_path):
    """Gives the variables that a process of that release would set, each with the text of its file."""

    def choose(release=KILTED, environment=(), free=1024 * MIB, sends_frames=True):
        monkeypatch.setattr(os, 'environ', dict(environment))
        monkeypatch.setattr(transport, '_rclpy_version', lambda: release)
        monkeypatch.setattr(transport, '_free_bytes', lambda: free)
        transport.choose_profile(sends_frames)
        return {name: Path(path).read_text() for name, path in os.environ.items() if name.endswith('PROFILES_FILE')}

    monkeypatch.setattr(transport, '_segment_bytes', 32 * MIB)
    monkeypatch.chdir(tmp_path)
    return choose


@pytest.mark.parametrize('free', [64 * MIB, 1024 * MIB])
@pytest.mark.parametrize('exported', [{}, dict.fromkeys(transport.PROFILE_VARIABLES, str(config_file('fastdds.xml')))])
@pytest.mark.parametrize(
    ('release', 'setting', 'ros_adds_udp'),
    [
        (HUMBLE, {}, False),
        (HUMBLE, ONLY, True),
        (HUMBLE, RANGE, False),
        (JAZZY, ONLY, True),
        (JAZZY, RANGE, True),
        (KILTED, ONLY, False),
        (KILTED, RANGE, True),
    ],
)
def test_we_open_udp_only_where_ros_adds_none(profile, release, setting, ros_adds_udp, exported, free):
    [(variable, text)] = profile(release, setting | exported, free).items()
    assert variable.startswith('FASTDDS' if release == KILTED else 'FASTRTPS')
    assert ('<type>UDPv4' in text) is not ros_adds_udp


def test_a_users_profile_and_other_middleware_are_left_alone(profile, tmp_path):
    (tmp_path / 'mine.xml').write_text('mine')
    assert profile(environment={'FASTDDS_DEFAULT_PROFILES_FILE': 'mine.xml'}) == {
        'FASTDDS_DEFAULT_PROFILES_FILE': 'mine'
    }
    assert profile(environment={'FASTDDS_BUILTIN_TRANSPORTS': 'SHM'}) == {}
    assert profile(environment={'RMW_IMPLEMENTATION': 'rmw_cyclonedds_cpp'}, free=0) == {}
    assert transport.large_frame_advice() == transport.shared_memory_shortage(MIB) == ''
    (tmp_path / 'DEFAULT_FASTRTPS_PROFILES.xml').touch()
    assert profile() == {}


@pytest.mark.parametrize(
    ('free', 'sends_frames', 'expected'),
    [(4096, True, 32), (64, True, 16), (64, False, 8), (20, True, 5), (0, True, 0.5)],
)
def test_a_segment_takes_a_share_of_what_is_free(profile, free, sends_frames, expected):
    [text] = profile(free=free * MIB, sends_frames=sends_frames).values()
    assert re.findall(r'<segment_size>(\d+)<', text) == [str(int(expected * MIB))]
    assert ('--shm-size' in transport.shared_memory_shortage(1920 * 1080 * 3)) == (expected < 6)
    assert ('--shm-size' in transport.large_frame_advice()) == (free < 32)


@pytest.fixture
def apart(ros, tmp_path):
    """Runs a shell script where it has no network but loopback, and 64 MB of shared memory, as in a container."""
    if not all(map(shutil.which, ('unshare', 'ip'))) or subprocess.run([*UNSHARE, 'true']).returncode:
        pytest.skip('needs to make Linux namespaces, with unshare and ip')

    def run(script, **programs):
        for name, text in programs.items():
            (tmp_path / f'{name}.py').write_text(text)
        start = 'ip link set lo up; mount -t tmpfs -o size=64m shm /dev/shm; mount -t tmpfs run /run'
        command = [*UNSHARE, 'sh', '-ec', f'{start}\n{script}']
        environment = os.environ | {'PYTHON': sys.executable}
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=180)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.splitlines()[-1].split()

    return run


NODE = """
import os, pathlib, sys, time, rclpy
from uw_segmentation.ros.environment import isolate, prepare_for_ros
if sys.argv[1] == 'demo':
    domain = os.environ['ROS_DOMAIN_ID']
    isolate()
    os.environ['ROS_DOMAIN_ID'] = domain  # or that alone would hide it
prepare_for_ros()
rclpy.init()
node = rclpy.create_node(sys.argv[1])
pathlib.Path(sys.argv[1] + '.up').touch()
time.sleep(180)
"""
SHORE = """
import glob, time, rclpy
rclpy.init()
node = rclpy.create_node('shore')
while 'open' not in node.get_node_names() or len(glob.glob('*.up')) < 4:
    time.sleep(0.1)
time.sleep(2)  # four of our announcements
print(*sorted(node.get_node_names()))
"""
TETHER = f"""
ip netns add shore
ip link add tether type veth peer name tether netns shore
ip address add 192.168.2.2/24 dev tether; ip link set tether up
ip -n shore address add 192.168.2.1/24 dev tether; ip -n shore link set tether up; ip -n shore link set lo up
# A link takes up to a second to run, and Fast DDS uses only those that run when it starts.
until ip link show tether | grep -q 'state UP' && ip -n shore link show tether | grep -q 'state UP'; do sleep 0.1; done
mount -o remount,size=256m /dev/shm
unset ROS_AUTOMATIC_DISCOVERY_RANGE ROS_LOCALHOST_ONLY {' '.join(transport.PROFILE_VARIABLES)}
alone='env ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST ROS_LOCALHOST_ONLY=1'
ours='{config_file('fastdds.xml')}'
$PYTHON node.py open &
$alone $PYTHON node.py isolated &
$alone FASTRTPS_DEFAULT_PROFILES_FILE="$ours" FASTDDS_DEFAULT_PROFILES_FILE="$ours" $PYTHON node.py exported &
ROS_STATIC_PEERS=192.168.2.1 $PYTHON node.py demo &
ip netns exec shore $PYTHON shore.py
"""


def test_another_computer_sees_no_isolated_node(apart):
    assert apart(TETHER, node=NODE, shore=SHORE) == ['open', 'shore']


CONTAINER = """
import contextlib, pathlib, rclpy, numpy as np
from rig import Camera, Rig
from uw_segmentation.ros.environment import prepare_for_ros
prepare_for_ros()
rclpy.init()
with contextlib.ExitStack() as stack:
    rig = Rig('/container', pathlib.Path(), stack)
    for number in range(3):
        rig.start('kmeans', {'method': 'otsu'}, namespace=f'/camera{number}')
    cameras = [Camera(rig, 'kmeans', namespace=f'camera{number}/') for number in range(3)]
    frame = np.zeros((1080, 1920, 3), np.uint8)
    masks = [camera.connect().show(frame)[0] for camera in cameras]
    segments = [file for file in pathlib.Path('/dev/shm').iterdir() if file.stat().st_size > masks[0].size]
    print(*(mask.size for mask in masks), len(segments))
"""


def test_three_nodes_and_a_1080p_camera_fit_a_containers_shared_memory(apart):
    script = f'PYTHONPATH="{Path(__file__).parent}:$PYTHONPATH" $PYTHON container.py'
    assert apart(script, container=CONTAINER) == [str(1920 * 1080)] * 3 + ['4']
