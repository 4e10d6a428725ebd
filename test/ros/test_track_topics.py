"""Tracks, bearings, the target and the overlay on their topics. The method finds what is red, so places are exact."""

import math
import os
from pathlib import Path

import cv2
import numpy as np
import pytest

pytest.importorskip('rclpy', reason='needs ROS 2: pip install ".[ros]"')

from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PointStamped, Vector3Stamped
from rclpy.qos import DurabilityPolicy, QoSProfile
from rig import Camera, pixels
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, RegionOfInterest
from std_msgs.msg import Int64
from std_srvs.srv import Trigger

from uw_segmentation.ros.messages import values_of
from uw_segmentation.ros.nodes.optics import sibling_topic

LARGE, CENTRAL, SMALL = (220, 20, 60, 40), (140, 80, 30, 24), (30, 130, 24, 20)
K, D = np.array([[700.0, 0, 650], [0, 690, 350], [0, 0, 1]]), np.array([-0.3, 0.1, 0.001, -0.002, 0])
WINDOW = RegionOfInterest(x_offset=400, y_offset=100, width=640, height=360)
INFO = CameraInfo(width=1280, height=720, distortion_model='plumb_bob', d=D.tolist(), k=K.ravel(), roi=WINDOW)
INFO.binning_x = INFO.binning_y = 2


def scene(*boxes, scale=1):
    image = np.random.default_rng(0).integers((90, 90, 20), (140, 140, 60), (180, 320, 3), dtype=np.uint8)
    for left, top, width, height in boxes:
        image[top : top + height, left : left + width] = (30, 40, 230)
    return image.repeat(scale, 0).repeat(scale, 1)


def center_of(box):
    return np.add(box[:2], (np.array(box[2:]) - 1) / 2)


@pytest.fixture(scope='module')
def red(module_rig):
    path = os.pathsep.join([str(Path(__file__).parents[2] / 'examples'), os.environ.get('PYTHONPATH', '')])
    parameters = {'method': 'red_things:RedThings', 'color': 'none'}
    process = module_rig.start('kmeans', parameters, {'image_raw': 'bow/image_raw'}, environment={'PYTHONPATH': path})
    camera = Camera(module_rig, 'kmeans', process)
    camera.publisher = module_rig.publisher('bow/image_raw')
    camera.tracks = module_rig.listen('kmeans/tracks')
    return camera.connect(camera.tracks)


@pytest.fixture
def camera(red):
    assert red.set(rotate=0, field_of_view=0, flat_port=False).successful
    return red.connect()


def heard_for(camera, image, heard):
    """The first message of `heard` that answers this image, once its tracks are confirmed and the topic matched."""
    heard.clear()
    sent = []
    return camera.rig.until(
        lambda: [each for message in sent for each in camera.about(message, heard) if getattr(each, 'status', True)],
        meanwhile=lambda: (sent.append(camera.message(image)), camera.show(sent[-1])),
    )[0]


def tracks_in(camera, image):
    for _ in range(10):
        camera.show(image)
    message = heard_for(camera, image, camera.tracks)
    return [values_of(message, place) for place in range(len(message.status))]


def test_with_no_calibration_there_is_no_bearing_and_diagnostics_say_why(camera):
    def showing():
        camera.show(scene(LARGE))

    camera.diagnosis(lambda text, _: text.startswith('Running. | No bearing'), showing)
    bearings = camera.rig.listen('kmeans/bearing', Vector3Stamped)
    status, _ = camera.diagnosis(lambda text, _: 'No bearing' in text and 'Running' not in text, showing)
    assert status.level == DiagnosticStatus.WARN
    assert f'{camera.rig.namespace}/bow/camera_info' in status.message
    assert 'field_of_view' in status.message
    [track] = tracks_in(camera, scene(LARGE))
    assert ('azimuth_rad' in track, bearings) == (False, [])
    assert tuple(track[name] for name in ('x_px', 'y_px', 'width_px', 'height_px')) == LARGE

    assert camera.set(field_of_view=90).successful
    in_air = heard_for(camera, scene(LARGE), bearings).vector
    assert (in_air.x / in_air.z, in_air.y / in_air.z) == pytest.approx((90 / 160, -50 / 160))
    assert camera.set(flat_port=True).successful
    assert heard_for(camera, scene(LARGE), bearings).vector.x == pytest.approx(in_air.x / 1.335)


@pytest.mark.parametrize('rotate', [0, 90, 180, 270])
def test_bearings_are_in_the_images_own_frame(camera, rotate):
    node, latching = camera.rig.node, QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    publisher = node.create_publisher(CameraInfo, 'bow/camera_info', latching if rotate else 1)
    publisher.publish(INFO)
    if not rotate:
        camera.rig.until(publisher.get_subscription_count)
        publisher.publish(INFO)
    assert camera.set(rotate=rotate).successful
    bearing = heard_for(camera, scene(LARGE), camera.rig.listen('kmeans/bearing', Vector3Stamped))
    [track] = tracks_in(camera, scene(LARGE))
    node.destroy_publisher(publisher)

    ray = np.array([bearing.vector.x, bearing.vector.y, bearing.vector.z])
    on_sensor = cv2.projectPoints(ray[None], np.zeros(3), np.zeros(3), K, D)[0].ravel()
    assert on_sensor == pytest.approx(2 * center_of(LARGE) + 0.5 + (400, 100), abs=0.01)
    assert (np.linalg.norm(ray), bearing.header.frame_id) == (pytest.approx(1), 'camera_optical')
    assert (track['azimuth_rad'], track['elevation_rad']) == pytest.approx((math.atan2(*ray[::2]), -math.asin(ray[1])))
    assert track['angular_size_rad'] == pytest.approx(120 / 700, rel=0.05)


@pytest.mark.parametrize('rotate', [0, 90, 180, 270])
def test_detections_are_in_the_images_own_frame(camera, rotate):
    vision_msgs = pytest.importorskip('vision_msgs.msg', reason='needs vision_msgs')
    heard = camera.rig.listen('kmeans/detections', vision_msgs.Detection2DArray)
    assert camera.set(rotate=rotate).successful
    tracks = tracks_in(camera, scene(LARGE, SMALL))
    message = heard_for(camera, scene(LARGE, SMALL), heard)
    for detection, track, (left, top, width, height) in zip(message.detections, tracks, (LARGE, SMALL), strict=True):
        box, [result] = detection.bbox, detection.results
        assert (box.center.position.x, box.center.position.y) == (left + width / 2, top + height / 2)
        assert (box.size_x, box.size_y) == (width, height)
        assert (int(detection.id), detection.header) == (track['id'], message.header)
        assert 0 < result.hypothesis.score <= 1


def test_a_user_picks_and_releases_the_target_and_it_is_silent_while_hidden(camera):
    rig, everything = camera.rig, scene(LARGE, CENTRAL, SMALL)
    places, pick = rig.listen('kmeans/target', PointStamped), rig.publisher('kmeans/pick', Int64)
    assert not rig.call('kmeans/pick_center', Trigger).success
    large, central, small = tracks_in(camera, everything)
    assert [track['is_target'] for track in (large, central, small)] == [1, 0, 0]

    def target(image=everything):
        metrics = camera.show(image)[1]
        return metrics['target_id'], metrics['target_visible']

    assert rig.call('kmeans/pick_center', Trigger).message == f'Following track {central["id"]:.0f}.'
    assert target() == (central['id'], 1)
    assert rig.call('kmeans/release', Trigger).success
    assert target() == (0, 0)
    assert rig.call('kmeans/pick_largest', Trigger).success
    assert target() == (large['id'], 1)
    rig.until(lambda: target()[0] == small['id'], meanwhile=lambda: pick.publish(Int64(data=int(small['id']))))

    hidden = [camera.message(scene(LARGE, CENTRAL)) for _ in range(12)]
    assert {target(message) for message in hidden} == {(small['id'], 0)}
    rig.until(lambda: target() == (small['id'], 1))
    place = heard_for(camera, everything, places).point
    assert (place.x, place.y) == pytest.approx((center_of(SMALL) + 0.5) / (160, 90) - 1)
    pick.publish(Int64(data=9999))
    rig.until(lambda: 'There is no track 9999' in rig.log(camera.process))


def test_the_overlay_is_small_and_slow_while_every_mask_comes_whole(camera):
    raw, compressed = (
        camera.rig.listen('kmeans/overlay', Image),
        camera.rig.listen('kmeans/overlay/compressed', CompressedImage),
    )
    frame = scene(LARGE, scale=4)
    tracks_in(camera, frame)
    picture = pixels(heard_for(camera, frame, raw))
    assert picture.shape == (360, 640, 3)
    assert (picture[50:110, 450:550] == (30, 40, 230)).all()
    assert (picture[:45, 440:560] != frame[:90:2, 880:1120:2]).any(axis=2).sum() > 200

    assert camera.set(overlay_size=160).successful
    jpeg = heard_for(camera, frame, compressed)
    assert cv2.imdecode(np.array(jpeg.data, np.uint8), cv2.IMREAD_COLOR).shape == (90, 160, 3)
    assert camera.set(overlay_rate=0.01).successful
    compressed.clear()
    assert [camera.show(frame)[0].shape for _ in range(20)] == [(720, 1280)] * 20
    assert len(compressed) <= 2  # those that were under way
    assert camera.set(overlay_rate=10).successful
    heard_for(camera, frame, compressed)


@pytest.mark.parametrize(
    ('image', 'info'),
    [
        ('/image_raw', '/camera_info'),
        ('/bow/image_rect', '/bow/camera_info'),
        ('/bow/image_raw/compressed', '/bow/camera_info'),
        ('/bow/h264', '/bow/camera_info'),
    ],
)
def test_camera_info_lies_beside_the_image(image, info):
    assert sibling_topic(image) == info
