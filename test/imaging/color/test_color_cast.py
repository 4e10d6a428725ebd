import cv2
import numpy as np
import pytest

import uw_segmentation as uw


def tinted(tint, seed=0):
    return np.random.default_rng(seed).normal(tint, 12, (60, 80, 3)).clip(0, 255).astype(np.uint8)


def lab(image):
    """CIE L*a*b* from its definition, for sRGB under D65."""
    rgb = image[..., ::-1] / 255
    linear = np.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)
    matrix = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])
    xyz = linear @ matrix.T / matrix.sum(axis=1)
    x, y, z = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116).reshape(-1, 3).T
    return np.array([116 * y - 16, 500 * (x - y), 200 * (y - z)])


@pytest.mark.parametrize('color', ['none', 'paper', 'auto'])
@pytest.mark.parametrize('tint', [(150, 110, 50), (90, 140, 70), (120, 120, 126)])
def test_the_cast_factor_is_the_circles_distance_over_its_radius(tint, color):
    chroma = lab(tinted(tint))[1:]
    centre = chroma.mean(axis=1, keepdims=True)
    corrector = uw.ColorCorrector(color=color)
    corrector.process(tinted(tint))
    expected = np.linalg.norm(centre) / np.linalg.norm(np.abs(chroma - centre).mean(axis=1))
    assert corrector.metrics['cast_factor'] == pytest.approx(expected, abs=0.08)


@pytest.mark.parametrize(
    ('tint', 'parameters', 'left'),
    [
        ((150, 110, 50), {}, (0, 0.5)),
        ((150, 110, 50), {'blue_kept': 0}, (0, 0)),
        ((90, 140, 70), {}, (0, 0)),
        ((110, 120, 126), {}, (1, 1)),
    ],
)
def test_only_a_strong_cast_is_reduced_and_half_of_its_blue_stays(tint, parameters, left):
    corrected = uw.ColorCorrector(preset='paper', **parameters).process(tinted(tint))
    before, after = (lab(image)[1:].mean(axis=1) for image in (tinted(tint), corrected))
    np.testing.assert_allclose(after, left * before, atol=1)


def test_lightness_is_equalised_with_limited_contrast():
    image = tinted((120, 120, 120))
    lightness = cv2.createCLAHE(3.0, (2, 2)).apply(np.round(lab(image)[0] * 2.55).astype(np.uint8).reshape(60, 80))
    corrected = uw.ColorCorrector(preset='paper', clahe_limit=3, clahe_tiles=2).process(image)
    assert np.abs(lab(corrected)[0] * 2.55 - lightness.ravel()).mean() < 1.5
