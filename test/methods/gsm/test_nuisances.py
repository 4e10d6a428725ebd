"""The default model on the demo scene: each nuisance, and what the parameters do to it."""

import functools

import cv2
import numpy as np
import pytest

import uw_segmentation as uw
from uw_segmentation.evaluation.scores import Confusion
from uw_segmentation.media.demo import NUISANCES, DemoScene


@functools.lru_cache(maxsize=2)
def clip(nuisances, frame_rate=30, fish=5):
    scene = DemoScene(426, 240, frame_rate, seed=1, nuisances=nuisances.split(), fish=fish)
    return [scene.frame(index) for index in range(4 * frame_rate)]


def f1(nuisances, frame_rate=30, fish=5, **parameters):
    segmenter, total = uw.create('gsm', **parameters), Confusion()
    for index, frame in enumerate(clip(nuisances, frame_rate, fish)):
        mask = segmenter.process(frame.image, index * 10**9 // frame_rate).mask
        if index >= 1.5 * frame_rate:
            total += Confusion.of(mask, frame.moving)
    return total.scores()['f1']


@pytest.mark.parametrize('nuisance', NUISANCES)
def test_the_defaults_cope_with(nuisance):
    # Under these caustics the mask trails behind a fish in places.
    assert f1(nuisance) > (0.8 if nuisance == 'caustics' else 0.85)


def test_following_the_camera_earns_its_place():
    assert f1('cruise') > f1('cruise', camera_motion=False) + 0.02


@pytest.mark.parametrize('spatial', ['none', 'mrf'])
def test_n2cut_is_about_as_good_as(spatial):
    assert f1('snow') > f1('snow', spatial=spatial) - 0.005


def test_a_lower_beta_finds_more():
    def area(beta):
        segmenter = uw.create('gsm', beta=beta)
        return sum(segmenter.process(frame.image).metrics['foreground_fraction'] for frame in clip('turbid')[:60])

    areas = [area(beta) for beta in (1, 4, 12, 40, 1000)]
    assert areas == sorted(areas, reverse=True)
    assert areas[0] > 2 * areas[-1]


def test_retired_switches_still_open_and_change_nothing():
    with pytest.warns(FutureWarning, match='color_prior'):
        assert f1('snow', color_prior=False, clear_ghosts=False) == f1('snow')


def test_a_school_is_not_absorbed():
    assert f1('hover', fish=30) > 0.85


@pytest.mark.parametrize('nuisances', ['hover snow', 'caustics'])
def test_slow_and_fast_cameras_behave_alike(nuisances):
    assert f1(nuisances, 5) == pytest.approx(f1(nuisances, 60), abs=0.06)


def test_our_colour_correction_leaves_the_mask_alone():
    assert f1('lights') == f1('lights', color='none')


@pytest.mark.parametrize('width', [320, 640, 1920])
def test_a_clear_object_of_one_and_a_half_percent_is_found(width):
    scene, segmenter = DemoScene(width, width * 9 // 16, nuisances=(), fish=0), uw.create('gsm')
    ground = scene.frame(0).image
    for _ in range(30):
        segmenter.process(ground)
    for step in range(15):
        centre = np.array([0.2 + 0.011 * step, 0.1 + 0.023 * step]) * width
        frame = cv2.circle(ground.copy(), (16 * centre).astype(int), round(0.12 * width), (40, 150, 255), -1, 16, 4)
        [found] = segmenter.process(frame).objects
        assert np.abs(found.centroid - centre).max() < 0.005 * width
