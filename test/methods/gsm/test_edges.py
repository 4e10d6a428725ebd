import numpy as np
import pytest

from uw_segmentation.methods.gsm.edges import compare_edges


@pytest.mark.parametrize('seed', range(5))
def test_the_planes_compare_central_differences(seed):
    random = np.random.default_rng(seed)
    shape = random.integers(3, 40, 2)
    pair, planes = random.normal(100, 10, (2, 3, *shape)).astype(np.float32), np.empty((2, shape.prod()), np.uint8)
    compare_edges(*pair, planes)
    new, old = (2 * np.array(np.gradient(each, axis=(1, 2))) for each in pair)
    total = (new**2 + old**2).sum(axis=(0, 1)) + 150
    expected = 128 + 127 * np.array([new**2 - old**2, 2 * new * old]).sum(axis=(1, 2)) / total
    assert np.abs(planes.reshape(2, *shape) - expected)[:, 1:-1, 1:-1].max() < 0.51
