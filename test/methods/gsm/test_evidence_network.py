import numpy as np
import pytest

from uw_segmentation.methods.gsm.dense_motion import MOTION_PLANES
from uw_segmentation.methods.gsm.network import BYTE_ZERO, NEUTRAL_BETA, shipped_network, to_pixels
from uw_segmentation.methods.gsm.scene import APPEARANCE_PLANES


@pytest.mark.parametrize('count', [APPEARANCE_PLANES, MOTION_PLANES])
@pytest.mark.parametrize('seed', range(5))
def test_planes_become_padded_pixels(seed, count):
    random = np.random.default_rng(seed)
    (height, width), (below, right) = random.integers(1, 70, 2), random.integers(16, size=2)
    planes = random.integers(256, size=(count, height, width), dtype=np.uint8)
    expected = np.pad(planes.transpose(1, 2, 0), ((0, below), (0, right), (0, 0)), constant_values=BYTE_ZERO)
    assert np.array_equal(to_pixels(planes, height + below, width + right), expected[None])


def test_halving_beta_doubles_the_odds():
    random = np.random.default_rng(0)
    appearance = random.integers(100, 156, (APPEARANCE_PLANES, 37, 50), dtype=np.uint8)
    motion = random.integers(100, 156, (MOTION_PLANES, 18, 25), dtype=np.uint8)
    usual, keener = (shipped_network().weigh(appearance, motion, beta) for beta in (NEUTRAL_BETA, NEUTRAL_BETA / 2))
    unclipped = abs(usual.astype(int)) < 100
    assert usual.shape == (37, 50)
    assert set((keener - usual)[unclipped]) == {round(16 * np.log(2))}
