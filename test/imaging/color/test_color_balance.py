import cv2
import numpy as np
import pytest

import uw_segmentation as uw
from uw_segmentation.imaging.color.balance import Balance


def in_air(seed=0):
    """Patches of every brightness, mildly coloured."""
    random = np.random.default_rng(seed)
    patches = random.uniform(10, 235, (9, 12, 1)) + random.normal(0, 8, (9, 12, 3))
    return cv2.resize(patches.clip(0, 255).astype(np.uint8), (160, 120), interpolation=cv2.INTER_NEAREST)


def submerged(image, transmission=(0.55, 0.7, 0.35), veil=(40, 60, 10)):
    return (image * np.array(transmission) + veil).astype(np.uint8)


def corrected(image, **parameters):
    return uw.ColorCorrector(**parameters).process(image)


def test_it_undoes_green_water():
    assert cv2.PSNR(submerged(in_air()), in_air()) < 15
    assert cv2.PSNR(corrected(submerged(in_air())), in_air()) > 25


@pytest.mark.parametrize('image', [in_air(), in_air() // 2 + 60, in_air()[..., 0]], ids=['vivid', 'soft', 'mono'])
def test_a_balanced_picture_is_left_alone(image):
    np.testing.assert_array_equal(corrected(image), image)


def test_none_returns_an_equal_copy():
    image = submerged(in_air())
    result = corrected(image, color='none')
    np.testing.assert_array_equal(result, image)
    assert not np.shares_memory(result, image)


@pytest.mark.parametrize('depth', [0, 0.5])
def test_open_water_gains_no_red_noise(depth):
    light = 1 + depth * np.linspace(1, -1, 120)[:, None, None]
    water = np.random.default_rng(0).normal(light * (150, 90, 6), 3, (120, 160, 3)).clip(0, 255).astype(np.uint8)
    blue, _, red = cv2.split(corrected(water).astype(float))
    assert (red > blue + 10).mean() < 0.01
    assert np.diff(red).std() < 2 * np.diff(water[..., 2].astype(float)).std()


def test_highlights_roll_off_and_do_not_clip():
    image = submerged(in_air())
    image[0, :40] = np.linspace(image.max(axis=(0, 1)), 250, 40)
    result = corrected(image)
    assert result.max() < 255
    assert (result[0, 39] > result[0, 0]).all()


@pytest.mark.parametrize('seed', range(40))
def test_every_tone_curve_rises(seed):
    random = np.random.default_rng(seed)
    sample = random.normal(random.uniform(-20, 275, 3), random.uniform(0, 60, 3), (32, 32, 3))
    assert (np.diff(Balance.of(sample.clip(0, 255).astype(np.uint8), 3).knots) > -1e-9).all()


@pytest.mark.parametrize('color', ['paper', 'auto'])
@pytest.mark.parametrize('shape', [(1, 1), (1, 1, 3), (17, 9, 3)])
@pytest.mark.parametrize('value', [0, 128, 255])
def test_flat_frames_stay_flat(color, shape, value):
    corrector = uw.ColorCorrector(color=color)
    result = corrector.process(np.full(shape, value, np.uint8))
    assert result.shape == shape
    assert np.ptp(result) <= 1
    assert corrector.metrics['cast_factor'] == 0


def test_gains_glide_when_the_light_changes():
    before, after = submerged(in_air()), submerged(in_air(), (0.4, 0.5, 0.25))
    corrector = uw.ColorCorrector()
    corrector.process(before)
    means = np.array([corrector.process(after).mean() for _ in range(150)])
    assert means[-1] == pytest.approx(corrected(after).mean(), abs=1)
    assert means[-1] - means[0] > 20
    assert np.abs(np.diff(means)).max() < 2


def test_gains_start_afresh_at_a_cut():
    other = submerged(in_air(1), (0.7, 0.5, 0.2), (70, 30, 0))
    corrector = uw.ColorCorrector()
    corrector.process(submerged(in_air()))
    np.testing.assert_array_equal(corrector.process(other), corrected(other))
