import numpy as np
import pytest

from uw_segmentation.methods.gsm.calm import Calm, _misfit

RANDOM = np.random.default_rng(0)
GROUND = (120 + RANDOM.normal(0, 12, (3, 90, 160))).astype(np.float32)
NOTHING = np.zeros((90, 160), np.float32)


def seen(scene):
    return (scene + RANDOM.normal(0, 1, scene.shape)).astype(np.float32)


def begun():
    calm = Calm()
    calm.begin(seen(GROUND), GROUND, NOTHING)
    return calm


@pytest.mark.parametrize('seed', range(5))
def test_the_misfit_is_a_mean_over_the_ground_in_view(seed):
    random = np.random.default_rng(seed)
    colors, means = random.normal(100, 8, (2, 3, *random.integers(1, 50, 2))).astype(np.float32)
    hidden = random.random(colors.shape[1:], np.float32)
    weighed = (abs(colors - means).clip(max=10) * (1 - hidden))[:, ::3]
    assert _misfit(colors, means, hidden) == pytest.approx(weighed.sum() / (3 * (1 - hidden[::3]).sum() + 1), rel=1e-3)


def test_a_calm_lasts_a_quarter_of_a_second():
    calm = begun()
    assert [calm.lasts(seen(GROUND), GROUND, NOTHING, 0.1) for _ in range(4)] == [True, True, False, False]


@pytest.mark.parametrize(
    'scene',
    [0.9 * GROUND + 0.1 * np.roll(GROUND, 1, 2), 1.01 * GROUND, GROUND * [[[1]], [[1]], [[1.02]]]],
    ids=['a tenth of a pixel', 'brighter', 'redder'],
)
def test_the_least_change_ends_it_at_once(scene):
    calm = begun()
    assert not calm.lasts(seen(scene), GROUND, NOTHING, 0.01)
    assert not calm.lasts(seen(GROUND), GROUND, NOTHING, 0.01)
