"""Rays are projected by OpenCV, and must come back from their pixels."""

import math
from dataclasses import replace

import cv2
import numpy as np
import pytest

from uw_segmentation.core.result import Track
from uw_segmentation.tracking.bearings import Calibration, Lens, before_rotation

SIZE = (1920, 1080)
K = np.array([[1100.0, 0, 972], [0, 1085, 525], [0, 0, 1]])
STILL = np.zeros(3)
RATIONAL = (0.6, -0.1, 0.001, -0.002, 0.01, 0.95, 0.03, 0.002)
MODELS = {
    'none': ('', ()),
    'barrel': ('plumb_bob', (-0.36, 0.17, 0.001, -0.002, -0.025)),
    'pincushion': ('plumb_bob', (0.2, 0.05, 0, 0)),
    'rational': ('rational_polynomial', RATIONAL),
    'prism and tilt': ('rational_polynomial', (*RATIONAL, 0.002, 0.001, -0.003, 0.001, 0.01, -0.02)),
    'fisheye': ('equidistant', (-0.03, 0.01, -0.004, 0.0005)),
}


def calibration(name='barrel', **changes):
    return replace(Calibration(SIZE, tuple(K.flat), *MODELS[name]), **changes)


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def random_rays(reach=(1.0, 0.6), count=300):
    sideways = np.random.default_rng(0).uniform(-1, 1, (count, 2)) * reach
    return unit(np.column_stack([[*sideways, (0, 0)], np.ones(count + 1)]))


def project(rays, name='barrel'):
    model, coefficients = MODELS[name]
    projector = cv2.fisheye if model == 'equidistant' else cv2
    return projector.projectPoints(rays[:, None], STILL, STILL, K, np.array(coefficients or [0.0] * 4))[0][:, 0]


def track_of(mask):
    ys, xs = np.nonzero(mask)
    return Track(1, cv2.boundingRect(mask), (xs.mean(), ys.mean()), len(xs), (3.0, 1.0), 1, 1, 1)


@pytest.mark.parametrize('name', MODELS)
def test_every_distortion_model_is_undone(name):
    rays = random_rays()
    assert Lens.from_calibration(calibration(name), SIZE).rays(project(rays, name)) == pytest.approx(rays, abs=1e-6)


def test_a_fisheye_sees_behind_itself():
    lens = Lens.from_calibration(calibration('fisheye', d=()), SIZE)
    assert lens.rays([972 + 1100 * 2.0, 525])[0] == pytest.approx((math.sin(2), 0, math.cos(2)))


@pytest.mark.parametrize(('binning', 'size'), [((2, 2), (400, 300)), ((4, 2), (200, 300)), ((0, 0), (200, 150))])
def test_a_spot_is_found_after_cropping_binning_or_resizing(binning, size):
    sensor = np.zeros(SIZE[::-1], np.float32)
    sensor[300:340, 1500:1540] = 1
    image = cv2.resize(sensor[200:800, 1000:1800], size, interpolation=cv2.INTER_AREA)
    lens = Lens.from_calibration(calibration(binning=binning, roi=(1000, 200, 800, 600)), size)
    [bearing] = lens.bearings([track_of((image > 0.5).astype(np.uint8))])
    assert project(np.array([bearing.ray]))[0] == pytest.approx((1519.5, 319.5), abs=1e-3)


def test_a_rectified_image_gives_the_rays_of_the_raw_one():
    turn = cv2.Rodrigues(np.array([0.02, -0.05, 0.01]))[0]
    projection = np.array([[900.0, 0, 950, -60], [0, 900, 545, 0], [0, 0, 1, 0]])
    maps = cv2.initUndistortRectifyMap(K, np.array(MODELS['barrel'][1]), turn, projection, SIZE, cv2.CV_32FC2)[0]
    pixels = np.random.default_rng(0).integers((0, 0), SIZE, (50, 2))
    lens = Lens.from_calibration(calibration(r=tuple(turn.flat), p=tuple(projection.flat)), SIZE, rectified=True)
    rays = lens.rays(pixels)
    assert project(rays) == pytest.approx(maps[pixels[:, 1], pixels[:, 0]], abs=0.01)


def test_a_flat_port_bends_rays_by_snells_law():
    in_water = random_rays((0.5, 0.3))[:-1]
    angle_in_air = np.arcsin(1.335 * np.sin(np.arccos(in_water[:, 2])))
    in_air = np.column_stack([unit(in_water[:, :2]) * np.sin(angle_in_air)[:, None], np.cos(angle_in_air)])
    lens = Lens.from_calibration(calibration(), SIZE).behind_flat_port()
    assert lens.rays(project(in_air)) == pytest.approx(in_water, abs=1e-6)


def test_a_field_of_view_spans_the_width_and_angles_run_right_and_up():
    lens = Lens.from_field_of_view(80, (200, 100))
    whole, corner = np.ones((100, 200), np.uint8), np.zeros((100, 200), np.uint8)
    corner[:10, -10:] = 1
    ahead, upper_right = lens.bearings([track_of(whole), track_of(corner)])
    assert (ahead.azimuth, ahead.elevation, math.degrees(ahead.angular_size)) == pytest.approx((0, 0, 80))
    focal = 100 / math.tan(math.radians(40))
    assert upper_right.azimuth == pytest.approx(math.atan(95 / focal))
    assert upper_right.elevation == pytest.approx(math.atan(45 / math.hypot(95, focal)))
    assert lens.bearings([]) == []


@pytest.mark.parametrize('center', [(0, 0, 3), (1.9, -0.9, 2.2), (-1, 0.4, 6)])
def test_a_balls_angular_size_tells_its_distance_anywhere_in_the_picture(center):
    surface = center + 0.2 * unit(np.random.default_rng(0).normal(size=(3000, 3)))
    mask = np.zeros(SIZE[::-1], np.uint8)
    cv2.fillConvexPoly(mask, cv2.convexHull(project(surface).round().astype(np.int32)), 1)
    [bearing] = Lens.from_calibration(calibration(), SIZE).bearings([track_of(mask)])
    assert bearing.ray == pytest.approx(unit(np.array(center)), abs=0.005)
    assert bearing.angular_size == pytest.approx(2 * math.asin(0.2 / np.linalg.norm(center)), rel=0.04)


@pytest.mark.parametrize('model', ['plumb_bob', 'equidistant'])
def test_there_is_no_bearing_where_the_model_folds_back(model):
    lens = Lens.from_calibration(calibration(distortion_model=model, d=(-0.4, 0, 0, 0)), SIZE)
    reach = 1100 * 2 / 3 * math.sqrt(1 / 1.2)  # the peak of r − 0.4 r³
    assert np.isnan(lens.rays([(972 + reach + step, 525) for step in range(1, 280)])).all()
    outside, astride = (Track(1, (x - 40, 505, 80, 40), (x, 525), 9, (0, 0), 1, 1, 1) for x in (1850, 1630))
    none, some = lens.bearings([outside, astride])
    assert none is None
    assert 0 < some.angular_size < 1


@pytest.mark.parametrize(
    ('changes', 'reason'),
    [
        ({'k': (0.0,) * 9}, 'not calibrated'),
        ({'d': (math.nan,) * 5}, 'not calibrated'),
        ({'size': (640, 480)}, 'describes 640×480 images, but these are 1920×1080'),
        ({'distortion_model': 'omni'}, "'omni' is not one of"),
        ({'distortion_model': 'equidistant'}, 'at most 4 coefficients'),
    ],
)
def test_a_calibration_that_cannot_serve_says_why(changes, reason):
    with pytest.raises(ValueError, match=reason):
        Lens.from_calibration(calibration(**changes), SIZE)


@pytest.mark.parametrize('degrees', [0, 90, 180, 270])
def test_a_track_is_turned_back_into_the_cameras_image(degrees):
    mask = np.zeros((60, 100), np.uint8)
    mask[5:12, 70:90] = mask[12:20, 70:73] = 1
    turned, turned_later = (np.rot90(each, -degrees // 90).copy() for each in (mask, np.roll(mask, (1, 3), (0, 1))))
    velocity = tuple(np.subtract(track_of(turned_later).centroid, track_of(turned).centroid))
    back, expected = (
        before_rotation(track_of(turned)._replace(velocity=velocity), degrees, turned.shape[::-1]),
        track_of(mask),
    )
    assert back.box == expected.box
    assert (*back.centroid, *back.velocity) == pytest.approx((*expected.centroid, *expected.velocity))
