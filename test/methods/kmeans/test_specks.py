import cv2
import numpy as np
import pytest

from uw_segmentation.methods.kmeans.specks import remove_specks


@pytest.mark.parametrize('seed', range(5))
def test_regions_of_either_class_with_too_little_evidence_change_sides(seed):
    margin = 8 * cv2.GaussianBlur(np.random.default_rng(seed).standard_normal((50, 70), np.float32), (0, 0), 1.3)
    margin += seed - 2
    mask, expected = (margin > 0) * np.uint8(255), margin > 0
    for label, sign in ((True, 1), (False, -1)):
        count, regions = cv2.connectedComponents((expected == label).astype(np.uint8))
        evidence = np.bincount(regions.ravel(), (sign * margin).clip(0).ravel(), count)
        expected[(evidence[regions] < 20) & (regions > 0)] = not label
    remove_specks(mask, margin, 20)
    np.testing.assert_array_equal(mask > 0, expected)
    assert (expected != (margin > 0)).any()


@pytest.mark.parametrize('label', [0, 255])
def test_a_mask_of_one_class_stays_however_weak(label):
    mask = np.full((4, 4), label, np.uint8)
    remove_specks(mask, np.zeros((4, 4), np.float32), 20)
    assert (mask == label).all()
