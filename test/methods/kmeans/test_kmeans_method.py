import cv2
import numpy as np
import pytest

import uw_segmentation as uw
from uw_segmentation.evaluation.scores import Confusion
from uw_segmentation.media.demo import DemoScene

WATERS = {'blue': (160, 100, 20), 'green': (70, 130, 40), 'brown': (40, 80, 110), 'grey': (120,) * 3, 'black': (9,) * 3}
VARIATIONS = {
    'as it is': lambda image: image,
    'green': lambda image: image[..., [1, 0, 2]],
    'brown': lambda image: image[..., ::-1],
    'mono': lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2GRAY),
    'dim': lambda image: image // 3,
}


@pytest.fixture(scope='module')
def scene():
    return DemoScene().frame(40)


def mask_of(image, method='kmeans', **parameters):
    return uw.create(method, **parameters).process(image).mask


def miou(mask, truth):
    return Confusion.of(mask, truth).scores()['miou']


def noisy(image, spread, seed=0):
    return (image + np.random.default_rng(seed).normal(0, spread, image.shape)).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize('method', ['kmeans', 'conventional_kmeans', 'otsu', 'canny'])
@pytest.mark.parametrize('preset', ['default', 'paper'])
@pytest.mark.parametrize('shape', [(1, 1), (1, 1, 3), (1, 700, 3), (700, 2), (31, 45), (31, 45, 3)])
def test_featureless_frames_give_a_valid_mask_and_no_nan(method, preset, shape):
    segmenter = uw.create(method, preset=preset)
    for color in ((0, 0, 0), (255, 255, 255), (128, 128, 128), (200, 90, 10)):
        result = segmenter.process(np.full(shape, color if len(shape) == 3 else color[0], np.uint8))
        assert result.mask.shape == shape[:2]
        assert result.mask.dtype == np.uint8
        assert np.isin(result.mask, (0, 255)).all()
        assert np.isfinite(list(result.metrics.values())).all()


@pytest.mark.parametrize('variation', VARIATIONS)
def test_it_holds_in_other_waters(scene, variation):
    assert miou(mask_of(VARIATIONS[variation](scene.image)), scene.not_water) > 0.9


def test_it_holds_in_lamp_lit_black_water(scene):
    assert miou(mask_of(noisy(scene.image * (scene.not_water[..., None] > 0), 3)), scene.not_water) > 0.9


def test_it_holds_upside_down(scene):
    assert miou(mask_of(scene.image[::-1]), scene.not_water[::-1]) > 0.85


@pytest.mark.parametrize(
    ('size', 'working_size'), [((160, 90), 320), ((451, 333), 320), ((1920, 1080), 320), ((1280, 720), 0)]
)
def test_it_holds_at_any_resolution(scene, size, working_size):
    truth = cv2.resize(scene.not_water, size, interpolation=cv2.INTER_NEAREST)
    image = cv2.resize(scene.image, size, interpolation=cv2.INTER_AREA)
    assert miou(mask_of(image, working_size=working_size), truth) > 0.9


@pytest.mark.parametrize('water', WATERS)
@pytest.mark.parametrize('noise', [0, 4])
def test_empty_water_gives_an_empty_mask_in_any_light(water, noise):
    y, x = np.mgrid[-1:1:240j, -1:1:320j][..., None]
    for light in (1 + 0 * y, 1 - 0.35 * y, np.exp(-1.2 * (x * x + y * y))):
        assert not mask_of(noisy(light * WATERS[water], noise)).any()


def test_a_frame_with_no_water_gives_a_full_mask(scene):
    assert mask_of(scene.image[260:, :160]).all()


def test_a_higher_threshold_keeps_part_of_the_mask(scene):
    eager, strict = (mask_of(scene.image, working_size=0, threshold=threshold) for threshold in (0.1, 0.9))
    assert (eager >= strict).all()
    assert (eager > strict).any()


def test_noise_does_not_flicker_the_mask(scene):
    hazy = cv2.resize(scene.image, (320, 180), interpolation=cv2.INTER_AREA) * 0.15 + 90
    frames = [noisy(hazy, 3, seed) for seed in range(20)]
    flips = []
    for segmenter in (uw.create('kmeans'), uw.create('kmeans', steadiness=0)):
        masks = np.array([segmenter.process(frame).mask for frame in frames])
        flips.append(np.count_nonzero(masks[6:] != masks[5:-1]))
    assert flips[0] < flips[1] / 5


def test_the_mask_does_not_trail_behind_moving_fish():
    demo, segmenter = DemoScene(), uw.create('kmeans')
    for index in range(20):
        frame = demo.frame(index)
        mask = segmenter.process(frame.image).mask
    assert miou(mask, frame.not_water) > miou(mask_of(frame.image), frame.not_water) - 0.005


def test_a_repeated_picture_a_cut_and_a_reset_all_give_the_mask_of_the_picture_alone(scene):
    alone, segmenter = mask_of(scene.image), uw.create('kmeans')
    for earlier in (scene.image, DemoScene(seed=5).frame(0).image[::-1]):
        segmenter.process(earlier)
        np.testing.assert_array_equal(segmenter.process(scene.image).mask, alone)
    segmenter.process(noisy(scene.image, 5))
    segmenter.reset()
    np.testing.assert_array_equal(segmenter.process(scene.image).mask, alone)


@pytest.mark.parametrize('border', [0, 40])
def test_photographs_of_the_same_water_do_not_affect_each_other(border):
    """They share their water, its gradient and perhaps black bars, which is too much for a cut between them to show."""
    segmenter = uw.create('kmeans')
    for seed in range(8):
        picture = (DemoScene(320, 180, seed=seed).frame(7 * seed).image * 0.3 + 80).astype(np.uint8)
        picture = cv2.copyMakeBorder(picture, border, border, 0, 0, cv2.BORDER_CONSTANT)
        np.testing.assert_array_equal(segmenter.process(picture).mask, mask_of(picture))
