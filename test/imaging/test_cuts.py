import cv2
import numpy as np
import pytest

from uw_segmentation.core.kernels import read_only
from uw_segmentation.imaging.cuts import CutDetector


def scene(seed):
    return cv2.resize(np.random.default_rng(seed).integers(200, size=(6, 8, 3), dtype=np.uint8), (320, 180))


def is_cut(before, after):
    detector = CutDetector()
    detector.is_cut(read_only(before))
    return detector.is_cut(read_only(after))


@pytest.mark.parametrize('seed', range(10))
def test_another_scene_is_a_cut_but_a_lamp_a_pan_and_a_fish_are_not(seed):
    picture = scene(seed)
    assert is_cut(picture, scene(seed + 100))
    assert not is_cut(picture, picture // 2)
    assert not is_cut(picture, np.roll(picture, 8, axis=1))
    assert not is_cut(picture, cv2.circle(picture.copy(), (160, 90), 60, (255, 255, 255), cv2.FILLED))
