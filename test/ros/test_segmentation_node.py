import os

import cv2
import numpy as np
import pytest

pytest.importorskip('rclpy', reason='needs ROS 2: pip install ".[ros]"')

from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PointStamped
from rig import PERIOD_NS, Camera, picture, pixels
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Float64
from std_srvs.srv import SetBool, Trigger

import uw_segmentation as uw
from uw_segmentation.core.parameters import declared
from uw_segmentation.media.demo import DemoScene
from uw_segmentation.ros.messages import header_at, raw_message, stamp_ns
from uw_segmentation.ros.settings import segmenter_settings

# Numba then prints a line whenever it loads or compiles a kernel.
TRACE_KERNELS = {'NUMBA_DEBUG_CACHE': '1'}

_USERS_METHOD = """
import sys

import uw_segmentation as uw
from uw_segmentation.core.parameters import Parameter

assert sys.modules.get('scipy', 'not loaded') is not None, 'importing SciPy is blocked'

class Settings(uw.PipelineSettings):
    RETIRED = {'old': Parameter(True, 'Leave it out.')}

class Bright(uw.Algorithm):
    SETTINGS = Settings

    def segment(self, frame):
        return uw.Segmentation(frame.raw[..., 2] > 200)
"""


@pytest.fixture(scope='module')
def cameras(module_rig):
    """Two cameras side by side, each with its own method in its own namespace."""
    sides = {'gsm': 'left', 'kmeans': 'right'}
    started = {name: module_rig.start(name, namespace=f'/{sides[name]}', environment=TRACE_KERNELS) for name in sides}
    return {name: Camera(module_rig, name, started[name], namespace=f'{sides[name]}/') for name in sides}


@pytest.fixture(params=['gsm', 'kmeans'])
def method(request):
    return request.param


@pytest.fixture
def camera(cameras, method):
    return cameras[method].connect()


@pytest.fixture
def gsm(cameras):
    return cameras['gsm'].connect()


def test_masks_and_metrics_are_those_of_the_library(camera, method):
    scene, segmenter = DemoScene(320, 180), uw.create(method)
    fractions = camera.rig.listen(f'{camera.name}/foreground_fraction', Float64)
    camera.connect(fractions)
    for index in range(40):
        frame = scene.frame(index).image
        message = camera.message(frame)
        mask, metrics = camera.show(message)
        expected = segmenter.process(frame, stamp_ns(message.header))
        assert np.array_equal(mask, expected.mask)
        del metrics['target_id'], metrics['target_visible']
        assert metrics | {'processing_ms': 0} == expected.metrics | {'processing_ms': 0}
    assert mask.any()
    assert camera.images[-1].encoding == 'mono8'
    camera.rig.until(lambda: fractions[-1].data == metrics['foreground_fraction'])


def test_pictures_match_the_mask(gsm):
    kinds = {'mask/compressed': CompressedImage, 'overlay/compressed': CompressedImage}
    kinds |= {'foreground': Image, 'background': Image}
    heard = [gsm.rig.listen(f'{gsm.name}/{topic}', kind) for topic, kind in kinds.items()]
    gsm.connect(*heard).learn()
    message = gsm.message(picture(left=60))
    mask, _ = gsm.show(message)
    png, jpeg, foreground, background = (gsm.rig.until(lambda h=each: gsm.about(message, h))[0] for each in heard)

    assert mask[35, 75] == 255
    assert np.array_equal(cv2.imdecode(np.array(png.data, np.uint8), cv2.IMREAD_UNCHANGED), mask)
    assert cv2.imdecode(np.array(jpeg.data, np.uint8), cv2.IMREAD_UNCHANGED).shape == (120, 160, 3)
    assert pixels(foreground)[35, 75].any()
    assert not pixels(foreground)[mask == 0].any()
    assert np.abs(pixels(background)[20:50, 60:90].mean(axis=(0, 1)) - 85).max() < 25


def test_the_target_follows_an_object_and_is_otherwise_silent(gsm):
    targets = gsm.rig.listen(f'{gsm.name}/target', PointStamped)
    gsm.learn()
    gsm.rig.until(lambda: targets, meanwhile=lambda: gsm.show(picture(left=100)))
    assert (targets[0].point.x, targets[0].point.y) == pytest.approx((115 / 80 - 1, 35 / 60 - 1), abs=0.05)

    gsm.connect().learn()
    silent = [gsm.message(picture()), gsm.message(np.zeros((120, 160, 3), np.uint8))]
    assert [gsm.show(message)[1]['valid'] for message in silent] == [1, 0]
    gsm.learn()
    for left in range(10, 22):
        gsm.show(last := gsm.message(picture(left=left)))
    assert gsm.rig.until(lambda: gsm.about(last, targets))[0].point.x < -0.4
    assert not any(gsm.about(message, targets) for message in silent)


def test_reset_and_a_lasting_jump_backwards_both_forget_the_background(gsm):
    gsm.learn()
    assert gsm.rig.call(f'{gsm.name}/reset', Trigger).success
    assert gsm.show(picture())[1]['valid'] == 0
    gsm.learn()
    looped = [raw_message(picture(), header_at(index * PERIOD_NS, 'looped')) for index in range(1, 7)]
    assert [gsm.show(message)[1]['valid'] for message in looped] == [1, 1, 1, 1, 1, 0]


def test_a_disabled_node_answers_without_a_mask(gsm):
    assert gsm.rig.call(f'{gsm.name}/enable', SetBool, data=False).success
    ignored = gsm.message(picture())
    assert gsm.send(ignored).message == 'Disabled.'
    assert gsm.rig.call(f'{gsm.name}/enable', SetBool, data=True).success
    following = gsm.message(picture())
    gsm.send(following)
    gsm.rig.until(lambda: gsm.about(following, gsm.images))
    assert not gsm.about(ignored, gsm.images)


def test_bad_frames_are_answered_counted_and_logged_sparingly(gsm):
    _, before = gsm.diagnosis(lambda *_: True)
    faults = [({'height': 500}, 'truncated'), ({'width': 8193}, '8192×8192'), ({'encoding': '32FC1'}, 'depth')] * 4
    for fields, cause in faults:
        message = gsm.message(picture())
        for name, value in fields.items():
            setattr(message, name, value)
        status = gsm.send(message)
        assert status.level == DiagnosticStatus.ERROR
        assert cause in status.message
        assert {pair.key: pair.value for pair in status.values} == {'skipped': '1', 'valid': '0'}
    gsm.diagnosis(lambda _, values: values['bad_frames'] == before['bad_frames'] + len(faults))
    assert 1 <= gsm.rig.log(gsm.process).count('Skipped a bad frame') < len(faults)
    assert gsm.show(picture())[0].shape == (120, 160)


def test_a_live_change_keeps_the_background_and_a_bad_one_changes_nothing(gsm):
    gsm.learn()
    assert gsm.set(min_area=5000, max_gap=4).successful
    mask, metrics = gsm.show(picture(left=60))
    assert (mask[35, 75], metrics['valid'], metrics['object_count']) == (255, 1, 0)
    assert repr(gsm.get('max_gap')) == '4.0'

    for change, reason in [
        ({'threads': -1}, 'threads accepts a whole number'),
        ({'working_size': 1e19}, 'working_size accepts a whole number from 0 to 2147483647'),
        ({'ignore_mask': '/no/such.png'}, '/no/such.png'),
        ({'min_arae': 3}, "Did you mean 'min_area'"),
    ]:
        result = gsm.set(min_area=16, **change)
        assert not result.successful
        assert reason in result.reason
    assert gsm.get('min_area') == 5000
    assert gsm.show(picture(left=64))[1]['object_count'] == 0

    assert gsm.set(min_area=16, max_gap='3e0').successful
    assert gsm.get('max_gap') == 3.0


def test_a_preset_moves_only_the_values_that_the_user_left_alone(gsm):
    assert gsm.set(preset='pi', threads=2).successful
    assert (gsm.get('max_rate'), gsm.get('threads')) == (15.0, 2)
    assert gsm.set(preset='default', threads=0).successful
    assert gsm.get('max_rate') == 0.0


def test_a_users_method_may_import_scipy_and_retire_a_parameter(rig, tmp_path):
    (tmp_path / 'lab.py').write_text(_USERS_METHOD)
    environment = {'PYTHONPATH': os.pathsep.join([str(tmp_path), *filter(None, [os.environ.get('PYTHONPATH')])])}
    process = rig.start('kmeans', {'method': 'lab:Bright', 'old': False}, environment=environment)
    camera = Camera(rig, 'kmeans').connect()
    assert camera.set(old=True).successful
    assert camera.show(picture(left=40))[1]['largest_area_px'] == 900
    assert rig.log(process).count('Retired, and ignored: old. Leave it out.') >= 1


def test_rotate_turns_the_mask(gsm):
    assert gsm.set(rotate=180).successful
    gsm.learn()
    mask, _ = gsm.show(picture(left=10))
    assert gsm.set(rotate=0).successful
    assert (mask[119 - 35, 159 - 25], mask[35, 25]) == (255, 0)


@pytest.mark.slow
def test_no_kernel_loads_after_the_node_has_subscribed(camera, method):
    parameters = declared(segmenter_settings(method))
    trials = [
        (name, choice) for name in ('spatial', 'color') if name in parameters for choice in parameters[name].choices
    ]
    scene = DemoScene(1280, 720, nuisances=['cruise'])
    frames = [scene.frame(index).image for index in range(4)]
    camera.rig.listen(f'{camera.name}/overlay/compressed', CompressedImage)
    for name, choice in [*trials, ('preset', 'paper')]:
        assert camera.set(**{name: choice}).successful
        for frame in (*frames, *[picture()] * 2, *[frames[0][::2, ::2, 0]] * 2):
            camera.show(frame)
        assert camera.set(**{name: parameters[name].default}).successful
    before, _, after = camera.rig.log(camera.process).partition('Subscribed to')
    assert '[cache]' in before
    assert '[cache]' not in after
