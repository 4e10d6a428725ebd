import cv2
import numpy as np
import pytest

from uw_segmentation.methods.gsm.dense_motion import _ACROSS, _ALONG, DenseMotion
from uw_segmentation.methods.gsm.optical_flow import carry, dense_flow

PIXELS = np.mgrid[:120, :200][::-1].astype(np.float32)


def texture(random):
    layers = (cv2.resize(random.normal(0, 20, (120 // n, 200 // n)), (200, 120), None, 0, 0, 2) for n in (3, 8, 20))
    return (128 + sum(layers)).astype(np.float32)


def moved(plane, offsets):
    return cv2.remap(plane, *(PIXELS + offsets).astype(np.float32), cv2.INTER_CUBIC, None, cv2.BORDER_REFLECT)


@pytest.mark.parametrize('reach', [0.2, 1.5, 4.5])
@pytest.mark.parametrize('seed', range(3))
def test_a_shift_is_found_whatever_the_light_adds(seed, reach):
    random = np.random.default_rng(seed)
    before, shift = texture(random), random.uniform(-reach, reach, (2, 1, 1))
    flow = dense_flow(moved(before, shift) + 15, before)
    assert np.median(np.abs(flow.offsets - shift)[:, 8:-8, 8:-8]) < 0.05
    assert np.median(flow.texture) > 0.9


def test_open_water_has_no_flow():
    flow = dense_flow(*np.random.default_rng(0).normal(100, 0.7, (2, 120, 200)).astype(np.float32))
    assert np.abs(flow.offsets).max() < 0.3
    assert flow.texture.max() < 0.3


@pytest.mark.parametrize('block', [1, 2])
def test_carrying_is_bilinear_sampling(block):
    random = np.random.default_rng(block)
    planes, offsets = random.random((2, 9 * block, 14 * block), np.float32), random.normal(0, 3, (2, 9, 14))
    places = np.mgrid[: 9 * block, : 14 * block][::-1] + offsets.repeat(block, 1).repeat(block, 2) * block / 2
    expected = [cv2.remap(plane, *places.astype(np.float32), 1, None, cv2.BORDER_REPLICATE) for plane in planes]
    assert np.abs(carry(planes, offsets.astype(np.float32), block) - expected).max() < 0.04


def test_rocks_move_along_their_epipolar_lines_and_a_fish_across():
    before, offsets = texture(np.random.default_rng(0)), np.zeros((2, 120, 200))
    rocks = [np.s_[y : y + 30, x : x + 30] for y, x in ((10, 10), (80, 20), (80, 160), (45, 165), (88, 90))]
    for nearness, rock in enumerate(rocks, 3):
        offsets[:, rock[0], rock[1]] = -0.002 * nearness * (PIXELS - [[[100]], [[50]]])[:, rock[0], rock[1]]
    offsets[1, 30:54, 120:144] = 0.8
    motion, zeros = DenseMotion(120, 200), np.zeros((2, 120, 200), np.float32)
    for _ in range(6):
        motion.measure(moved(before, offsets), before, zeros, zeros[0], 1 / 30)
    for rows, columns in rocks:
        middle = (rows.start + 15) // 2, (columns.start + 15) // 2
        assert motion.planes[_ACROSS][middle] < 90 < 160 < motion.planes[_ALONG][middle]
    assert motion.planes[_ACROSS, 21, 66] > 150

    evidence = np.full((120, 200), 10, np.int8)
    motion.doubt_parallax(evidence)
    assert evidence[42, 132] == 10
    assert all(evidence[rows.start + 15, columns.start + 15] < 10 for rows, columns in rocks)
