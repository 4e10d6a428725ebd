import signal
import socket
import time

import pytest
from live_senders import HOST, blueos, ffmpeg, free_port, in_band, make_clip, rtsp_server

pytest.importorskip('rclpy', reason='needs ROS 2: pip install ".[ros]"')

from diagnostic_msgs.msg import DiagnosticStatus
from rcl_interfaces.msg import ParameterEvent
from rcl_interfaces.srv import GetParameters
from rig import pixels, stamps
from sensor_msgs.msg import CameraInfo, Image

from uw_segmentation.ros.messages import values_of

CALIBRATION = """\
image_width: 320
image_height: 192
camera_matrix: {rows: 3, cols: 3, data: [200, 0, 159.5, 0, 200, 95.5, 0, 0, 1]}
distortion_model: plumb_bob
distortion_coefficients: {rows: 1, cols: 5, data: [-0.1, 1e-3, 0, 0, 0]}
"""


@pytest.fixture(scope='module')
def clips(tmp_path_factory):
    return tmp_path_factory.mktemp('clips')


def diagnosis(rig, heard, words):
    """The next message on /diagnostics from the stream node that has those words."""
    heard.clear()
    name = f'{rig.namespace[1:]}/stream'
    return rig.until(lambda: [m for m in heard if m.status[0].name == name and words in m.status[0].message])[0]


def test_a_sender_that_comes_late_and_returns_changed_gives_pictures_calibration_and_diagnostics(rig, clips):
    port, calibration = free_port(), rig.folder / 'my camera.yaml'
    calibration.write_text(CALIBRATION)
    parameters = {'input': f'rtp://{HOST}:{port}', 'camera_info_url': calibration.as_uri(), 'frame_id': 'nose'}
    images, infos = rig.listen('nose/image', Image), rig.listen('nose/camera_info', CameraInfo)
    diagnostics = rig.listen('/diagnostics')
    node = rig.start('stream', parameters, {'image_raw': 'nose/image'})
    assert diagnosis(rig, diagnostics, 'No packets').status[0].level == DiagnosticStatus.ERROR

    clip = make_clip(clips)
    with ffmpeg(clip, port, 'rtp', *in_band(clip), loop=True):
        running = diagnosis(rig, diagnostics, 'Running')
        rig.until(lambda: len(images) > 5 and set(stamps(images)) & set(stamps(infos)))
    assert (values_of(running)['width'], running.status[0].level) == (160, DiagnosticStatus.OK)
    assert None not in [clip.place_of(pixels(image)) for image in images]
    assert stamps(images) == sorted(set(stamps(images)))
    assert abs(stamps(images)[-1] - time.time_ns()) < 10e9
    info = infos[-1]
    assert (info.header.frame_id, info.width, info.height) == ('nose', 160, 96)
    assert (list(info.k), list(info.d)) == ([100, 0, 79.5, 0, 100, 47.5, 0, 0, 1], [-0.1, 0.001, 0, 0, 0])

    other = make_clip(clips, 'h265', (96, 96))
    with ffmpeg(other, port, 'mpegts', loop=True):
        assert diagnosis(rig, diagnostics, 'calibration is for 320×192').status[0].level == DiagnosticStatus.WARN
        rig.until(lambda: other.place_of(pixels(images[-1])) is not None)
        assert stamps(images)[-1] not in stamps(infos)
        node.send_signal(signal.SIGINT)
        assert rig.exit_status(node) == 0


def test_the_stream_of_blueos_gives_masks(rig, clips):
    port, masks = free_port(), rig.listen('gsm/mask', Image)
    rig.start('stream', {'input': f'rtp://{HOST}:{port}'})
    rig.start('gsm')
    for _ in range(30):
        with blueos(make_clip(clips), port) as sender:
            rig.until(lambda: masks or sender.poll() is not None)
        if masks:
            break
    assert (masks[0].width, masks[0].height, masks[0].header.frame_id) == (160, 96, 'camera_optical_frame')


def test_a_password_shows_nowhere(rig, clips):
    port, diagnostics = free_port(socket.SOCK_STREAM), rig.listen('/diagnostics')
    events = rig.listen('/parameter_events', ParameterEvent)
    node = rig.start('stream', {'input': f'rtsp://pilot:hunter2@{HOST}:{port}/video'})
    refused = diagnosis(rig, diagnostics, 'Connection refused')
    with rtsp_server(make_clip(clips), port, '--digest', 'pilot', 'hunter2'):
        running = diagnosis(rig, diagnostics, 'Running')
    shown = rig.call('stream/get_parameters', GetParameters, names=['input']).values[0].string_value
    assert shown == running.status[0].hardware_id == f'rtsp://pilot:***@{HOST}:{port}/video'
    assert 'hunter2' not in f'{refused} {running} {events} {rig.log(node)}'


@pytest.mark.parametrize(
    ('parameters', 'cause'),
    [({'input': 'missing.sdp'}, 'missing.sdp cannot be read'), ({'camera_info_url': 'flash://1'}, 'accepts a path')],
)
def test_a_wrong_parameter_ends_the_node_with_one_line(rig, parameters, cause):
    node = rig.start('stream', {'input': f'rtp://{HOST}:{free_port()}'} | parameters)
    assert rig.exit_status(node) == 1
    assert cause in rig.log(node)
    assert 'Traceback' not in rig.log(node)
