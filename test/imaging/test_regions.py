import cv2
import numpy as np
import pytest

from uw_segmentation.core.result import to_objects
from uw_segmentation.imaging.regions import measure


@pytest.mark.parametrize('seed', range(30))
def test_objects_are_opencvs_connected_components(seed):
    random = np.random.default_rng(seed)
    height, width = random.integers(3, 90, 2)
    noise = cv2.blur(random.random((height, width)), (1 + seed % 5,) * 2)
    mask = np.where(noise >= np.quantile(noise, random.choice([0, 0.3, 0.6, 0.9])), 255, 0).astype(np.uint8)
    min_area = int(random.integers(1, 6))
    regions = measure(mask, min_area)
    objects, metrics = to_objects(regions.objects), regions.metrics()

    _, _, stats, centroids = cv2.connectedComponentsWithStats(mask)
    expected = sorted((*s, *c) for s, c in zip(stats[1:], centroids[1:], strict=True) if s[4] >= min_area)
    assert np.allclose(sorted((*each.box, each.area, *each.centroid) for each in objects), expected)
    assert [each.area for each in objects] == sorted((each.area for each in objects), reverse=True)
    assert metrics['object_count'] == len(expected)
    if objects:
        largest = [value for name, value in metrics.items() if name.startswith('largest_')]
        assert largest == [*objects[0].box, *objects[0].centroid, objects[0].area]
    assert metrics['foreground_fraction'] == pytest.approx(mask.mean() / 255)
    assert metrics['top_right_fraction'] == pytest.approx(mask[: height // 3, 2 * width // 3 :].mean() / 255)
    assert metrics['middle_left_fraction'] == pytest.approx(
        mask[height // 3 : 2 * height // 3, : width // 3].mean() / 255
    )


def test_an_empty_mask_has_no_object():
    regions = measure(np.zeros((5, 7), np.uint8), 1)
    assert to_objects(regions.objects) == []
    assert not any(regions.metrics().values())
