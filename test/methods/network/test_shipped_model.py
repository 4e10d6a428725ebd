import cv2
import numpy as np
import pytest

import uw_segmentation as uw
from uw_segmentation.media.demo import DemoScene
from uw_segmentation.methods.network.model import SHIPPED

FRAME = DemoScene(320, 180).frame(9)


def test_the_file_is_small():
    assert SHIPPED.stat().st_size < 5e6


@pytest.mark.parametrize('color', [(0, 0, 0), (160, 110, 30), (70, 120, 60), (255, 255, 255)])
def test_plain_noisy_water_holds_no_animal(color):
    water = np.random.default_rng(0).normal(color, 3, (180, 320, 3)).clip(0, 255).astype(np.uint8)
    assert not uw.create('network').process(water).mask.any()


@pytest.mark.parametrize('shape', [(1, 1), (2, 900), (900, 2), (37, 53), (640, 360)])
@pytest.mark.parametrize('working_size', [0, 16, 320])
def test_a_frame_of_any_shape_gets_its_mask(shape, working_size):
    segmenter = uw.create('network', working_size=working_size)
    for _ in range(2):
        assert segmenter.process(cv2.resize(FRAME.image, shape[::-1])).mask.shape == shape


def test_the_three_classes_divide_the_picture():
    def confidence(classes):
        segmenter = uw.create('network', classes=classes)
        segmenter.process(FRAME.image)
        return segmenter.confidence()

    water, ground, animal = map(confidence, ('water', 'ground', 'animal'))
    assert np.abs(water + ground + animal - 1).mean() < 0.01
    assert np.allclose(confidence('ground,animal'), 1 - water, atol=1e-3)
    assert np.mean((water < 0.5) == (FRAME.not_water > 0)) > 0.85


def test_a_picture_gets_the_same_mask_after_an_unrelated_one():
    segmenter = uw.create('network')
    for seed in range(6):
        picture = DemoScene(320, 180, seed=seed).frame(9).image
        assert np.array_equal(segmenter.process(picture).mask, uw.create('network').process(picture).mask)


def test_the_mask_of_a_still_noisy_scene_is_steadied():
    def flicker(**parameters):
        segmenter, random = uw.create('network', **parameters), np.random.default_rng(0)
        frames = (random.normal(FRAME.image, 3).clip(0, 255).astype(np.uint8) for _ in range(16))
        return np.count_nonzero(np.diff([segmenter.process(frame).mask for frame in frames][6:], axis=0))

    assert flicker() < 0.5 * flicker(steadiness=0)
