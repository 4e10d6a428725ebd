import cv2
import numpy as np
import pytest

from uw_segmentation.methods.kmeans.specks import remove_specks


@pytest.mark.parametrize('seed', range(5))
def test_regions_with_too_little_evidence_are_cleared(seed):
    margin = 8 * cv2.GaussianBlur(np.random.default_rng(seed).standard_normal((50, 70), np.float32), (0, 0), 1.3)
    margin -= seed / 2
    mask = (margin > 0) * np.uint8(255)
    _, regions = cv2.connectedComponents(mask)
    expected = (margin > 0) & (np.bincount(regions.ravel(), margin.ravel())[regions] >= 20)
    remove_specks(mask, margin, 20)
    np.testing.assert_array_equal(mask > 0, expected)
    assert 0 < expected.sum() < (margin > 0).sum()
