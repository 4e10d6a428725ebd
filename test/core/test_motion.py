import cv2
import numpy as np
import pytest

import uw_segmentation as uw
from uw_segmentation.media.demo import DemoScene


@pytest.mark.parametrize('seed', range(5))
def test_points_move_as_opencvs_matrices_move_them(seed):
    random = np.random.default_rng(seed)
    points = random.uniform(0, (200, 120), (1, 20, 2))
    affine = np.eye(2, 3) + random.normal(0, (0.02, 0.02, 3), (2, 3))
    homography = np.vstack([affine, [*random.normal(0, 5e-5, 2), 1]])
    assert np.allclose(uw.CameraMotion.from_matrix(affine, (200, 120)).apply(points), cv2.transform(points, affine))
    moved = uw.CameraMotion.from_matrix(homography, (200, 120)).apply(points)
    assert np.allclose(moved, cv2.perspectiveTransform(points, homography), atol=0.05)


def test_a_turn_about_the_centre_is_told_in_the_inputs_pixels():
    def turn(centre, shift):
        return cv2.getRotationMatrix2D(centre, -1, 1.01) + np.array([[0, 0, shift], [0, 0, 0]])

    motion = uw.CameraMotion.from_matrix(turn((99.5, 59.5), 2), (200, 120)).scaled(3)
    expected = {'camera_dx_px': 6, 'camera_dy_px': 0, 'camera_roll_deg': 1, 'camera_zoom': 0.01, 'tracking_lost': 0}
    assert motion.metrics() == pytest.approx(expected, rel=0.02, abs=1e-9)
    assert np.allclose(motion.apply((10, 300)), turn((299.5, 179.5), 6) @ (10, 300, 1))


def test_a_lost_camera_moves_nothing():
    motion = uw.CameraMotion.still((200, 120), lost=True)
    assert (motion.apply([[3, 4]]).tolist(), motion.metrics()['tracking_lost']) == ([[3, 4]], 1)


def test_a_result_carries_points_along_with_the_ground():
    ground, segmenter = DemoScene(800, 450, fish=0).frame(0).image, uw.create('gsm')
    for step in range(12):
        result = segmenter.process(ground[90:, 6 * step : 6 * step + 640])
    assert result.camera_motion.apply((320, 250)) == pytest.approx((314, 250), abs=0.6)
    assert uw.create('otsu').process(ground).camera_motion is None
