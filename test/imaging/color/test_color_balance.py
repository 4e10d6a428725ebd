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


@pytest.mark.parametrize('image', [in_air(), in_air() // 2, in_air()[..., 0]], ids=['vivid', 'dim', 'mono'])
def test_a_clear_and_balanced_picture_is_left_alone(image):
    np.testing.assert_array_equal(corrected(image), image)


@pytest.mark.parametrize('clear', [in_air(), in_air()[..., 0]], ids=['colour', 'mono'])
@pytest.mark.parametrize('border', [0, 20])
def test_haze_with_no_cast_is_cleared_also_between_black_bars(clear, border):
    hazy = clear // 2 + 60
    hazy[:, :border] = 0
    result = corrected(hazy)
    assert cv2.PSNR(hazy[:, border:], clear[:, border:]) < 18
    assert cv2.PSNR(result[:, border:], clear[:, border:]) > 27
    assert not result[:, :border].any()


def test_murk_around_a_white_object_gains_contrast_and_no_tint():
    murky = in_air() // 4 + 30
    murky[:30, :30] = 240
    result = corrected(murky)
    assert result[30:].std() > 1.8 * murky[30:].std()
    assert np.ptp(result.mean(axis=(0, 1))) < 3


@pytest.mark.parametrize(
    ('deep', 'shallow', 'animal'),
    [
        ((255, 140, 38), (255, 190, 48), (240, 230, 95)),  # so bright that blue clips
        ((150, 70, 5), (170, 90, 10), (170, 190, 180)),
        ((125, 120, 25), (135, 135, 30), (150, 190, 110)),
    ],
)
def test_blue_water_does_not_turn_violet(deep, shallow, animal):
    image = np.random.default_rng(0).normal(np.linspace(deep, shallow, 120)[:, None], 1, (120, 160, 3))
    image[80:100, 60:100] = np.linspace(0.8, 1, 40)[:, None] * animal
    image = image.clip(0, 255).astype(np.uint8)
    result = corrected(image)
    before, after = (2.0 * cv2.cvtColor(one[:80], cv2.COLOR_BGR2HSV)[..., 0].mean() for one in (image, result))
    assert after < max(before, 210) + 8
    assert result[..., 1].std() > 1.3 * image[..., 1].std()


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
def test_every_tone_curve_rises_and_stays_in_range(seed):
    random = np.random.default_rng(seed)
    for means in (random.uniform(-20, 275, 3), random.uniform(-20, 275) + random.normal(0, 8, 3)):
        sample = random.normal(means, random.uniform(0, 60, 3), (32, 32, 3))
        curves = Balance.of(sample.clip(0, 255).astype(np.uint8), 3).curves
        assert (np.diff(curves) > -1e-9).all()
        assert 0 <= curves.round().min() <= curves.round().max() <= 255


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
