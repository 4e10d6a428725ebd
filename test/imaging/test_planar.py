import numpy as np
import pytest

from uw_segmentation.core.kernels import read_only
from uw_segmentation.imaging.planar import Gains, PlanarFrame
from uw_segmentation.imaging.resampling import shrink, upsample


def random_frame(rng):
    """With padded rows and many colours that clip. Returns it with its BGR by the formulas of BT.709."""
    height, width, padding = 2 * rng.integers(1, 40), 2 * rng.integers(1, 90), 2 * rng.integers(0, 9)
    y = rng.integers(0, 256, (height, width + padding), np.uint8)
    u, v = rng.integers(0, 256, (2, height // 2, width // 2 + padding), np.uint8)
    blue, red = (plane.repeat(2, 0).repeat(2, 1)[:, :width] - 128.0 for plane in (u, v))
    luma = 1.1644 * (y[:, :width] - 16.0)
    exact = np.dstack([luma + 2.1124 * blue, luma - 0.2132 * blue - 0.5329 * red, luma + 1.7927 * red])
    return PlanarFrame(y, u, v, width, Gains.of(0.2126, 0.0722, False)), exact.clip(0, 255)


@pytest.mark.parametrize('seed', range(40))
def test_every_way_to_its_pixels_agrees_with_the_converted_frame(seed):
    rng = np.random.default_rng(seed)
    frame, exact = random_frame(rng)
    height, width, _ = frame.shape
    whole = read_only(frame.region(0, 0, width, height))
    assert abs(whole - exact).max() <= 3  # each of up to three products is rounded down
    left, top = rng.integers(width), rng.integers(height)
    assert np.array_equal(frame.region(left, top, width - left, height - top), whole[top:, left:])

    factor = 1 + seed % 13
    small = read_only(frame.shrunk(factor, 1))
    assert np.array_equal(small, shrink(whole, factor, 1))
    mask = np.uint8(255) * (rng.random(small.shape[:2]) < rng.choice([0.03, 0.5, 0.97]))
    assert np.array_equal(
        upsample(mask, small, frame.along_outline(mask, factor), factor, 1), upsample(mask, small, whole, factor, 1)
    )
