import numpy as np
import pytest

from uw_segmentation.core.motion import CameraMotion
from uw_segmentation.methods.gsm.warping import Warp


def random_motion(random, size):
    return CameraMotion(random.normal(0, [4, 1, 1, 0.3, 0.3, 0.3], (2, 6)), size)


def along_rows(plane, offsets, sharp):
    places = np.arange(plane.shape[1]) + offsets.astype(float)
    t, whole = places % 1, np.floor(places).astype(int)
    cubic = [-t * (1 - t) ** 2, 2 - 5 * t**2 + 3 * t**3, t + 4 * t**2 - 3 * t**3, t**3 - t**2]
    weights = np.array(cubic) / 2 if sharp else [0, 1 - t, t, 0]
    samples = [np.take_along_axis(plane, (whole + step).clip(0, plane.shape[1] - 1), 1) for step in (-1, 0, 1, 2)]
    return sum(weight * sample for weight, sample in zip(weights, samples, strict=True))


@pytest.mark.parametrize('sharp', [False, True])
@pytest.mark.parametrize('seed', range(8))
def test_planes_are_resampled_along_rows_and_then_columns(seed, sharp):
    random = np.random.default_rng(seed)
    width, height = random.integers(1, 60, 2).tolist()
    warp, planes = Warp(random_motion(random, (width, height))), random.random((2, height, width), np.float32)
    expected = [along_rows(along_rows(plane, warp.offsets[0], sharp).T, warp.offsets[1].T, sharp).T for plane in planes]
    warp.apply(planes, sharp)
    assert np.abs(planes - expected).max() < 1e-4


@pytest.mark.parametrize('seed', range(8))
def test_each_pixel_comes_from_where_the_motion_says_and_new_ground_is_cleared(seed):
    motion = random_motion(np.random.default_rng(seed), (200, 120))
    pixels = np.mgrid[:120, :200][::-1].astype(np.float32)
    warp, sources, seen = Warp(motion), pixels.copy(), np.ones((120, 200), np.float32)
    warp.apply(sources)
    warp.clear_new_ground(seen)
    misses = np.abs(motion.apply(sources.transpose(1, 2, 0)) - pixels.transpose(1, 2, 0)).max(axis=2)
    assert misses[20:-20, 20:-20].max() < 0.03
    assert misses[seen > 0].max() < 0.5
    assert misses[seen == 0].min() > 0.1
