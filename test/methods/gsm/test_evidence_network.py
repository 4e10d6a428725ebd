import numpy as np
import pytest

from uw_segmentation.methods.gsm.dense_motion import MOTION_PLANES
from uw_segmentation.methods.gsm.network import APPEARANCE_PLANES, BYTE_ZERO, NEUTRAL_BETA, shipped_network


def random_planes(random, height, width):
    shapes = (APPEARANCE_PLANES, height, width), (MOTION_PLANES, height // 2, width // 2)
    return [random.integers(100, 156, shape, dtype=np.uint8) for shape in shapes]


@pytest.mark.parametrize('seed', range(5))
def test_planes_become_padded_pixels(seed):
    random = np.random.default_rng(seed)
    height, width = random.integers(2, 70, 2).tolist()
    network, stacks = shipped_network(height, width), random_planes(random, height, width)
    network.weigh(*stacks, NEUTRAL_BETA)
    for planes, [pixels] in zip(stacks, (network.appearance, network.motion), strict=True):
        padding = [(0, gap) for gap in np.subtract(pixels.shape, planes.transpose(1, 2, 0).shape)]
        assert np.array_equal(pixels, np.pad(planes.transpose(1, 2, 0), padding, constant_values=BYTE_ZERO))


def test_halving_beta_doubles_the_odds():
    planes = random_planes(np.random.default_rng(0), 37, 50)
    usual, keener = (shipped_network(37, 50).weigh(*planes, beta) for beta in (NEUTRAL_BETA, NEUTRAL_BETA / 2))
    unclipped = abs(usual.astype(int)) < 100
    assert usual.shape == (37, 50)
    assert set((keener - usual)[unclipped]) == {round(16 * np.log(2))}


def test_each_frame_gets_its_own_answer_although_streams_share_a_session():
    random = np.random.default_rng(0)
    first, second = (random_planes(random, 32, 48) for _ in range(2))
    one, other = shipped_network(32, 48), shipped_network(32, 48)
    answers = [network.weigh(*planes, 1.0) for network, planes in ((one, first), (other, second), (one, second))]
    assert not np.array_equal(answers[0], answers[1])
    assert np.array_equal(answers[1], answers[2])
