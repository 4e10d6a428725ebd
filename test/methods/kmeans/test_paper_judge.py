import colorsys

import cv2
import numpy as np
import pytest

import uw_segmentation as uw
from uw_segmentation.core.kernels import read_only
from uw_segmentation.evaluation.scores import Confusion
from uw_segmentation.media.boards import draw_board
from uw_segmentation.methods.kmeans.paper_judge import level_measures
from uw_segmentation.methods.kmeans.quantizer import histogram, quantize

BLUE, GREEN, YELLOW = (160, 60, 20), (50, 110, 20), (40, 220, 230)


def board_in(water):
    image = np.full((120, 160, 3), water, np.uint8)
    image[40:80, 60:100] = YELLOW
    return image


def judged(image, **parameters):
    return uw.create('kmeans', preset='paper', color='none', **parameters).process(image)


@pytest.mark.parametrize('seed', range(5))
def test_measures_follow_the_equations(seed):
    random = np.random.default_rng(seed)
    height, width = random.integers(2, 50, 2)
    image = random.integers(256, size=(height, width, 3), dtype=np.uint8)
    image[0, 0] = 77
    grey = read_only(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY))
    original = read_only(random.integers(256, size=grey.shape, dtype=np.uint8))
    levels = quantize(histogram(grey), 7)

    hue = np.array([[360 * colorsys.rgb_to_hsv(*pixel[::-1] / 255)[0] for pixel in row] for row in image])
    smd2 = np.zeros(grey.shape)
    smd2[:-1, :-1] = np.abs(np.diff(original.astype(int), axis=0)[:, :-1] * np.diff(original.astype(int), axis=1)[:-1])
    y, x = np.indices(grey.shape)
    planes = np.exp(-(((hue - 240) / 120) ** 2)), smd2, np.hypot(y - (height - 1) / 2, x - (width - 1) / 2)
    expected = [[plane[levels.of_grey[grey] == level].mean() for level in range(len(levels))] for plane in planes]

    measures = level_measures(image, grey, original, histogram(grey), levels, 240)
    np.testing.assert_allclose(measures, expected, atol=0.004)


def test_a_board_in_blue_water_is_cut_out():
    image = board_in(BLUE)
    result = judged(image)
    board = (image == YELLOW).all(axis=2)
    assert result.metrics['k'] == 2
    np.testing.assert_array_equal(result.mask, board * 255)
    np.testing.assert_array_equal(uw.cut_out(image, result.mask), image * board[..., None])


def test_water_must_be_blue_unless_told_otherwise():
    assert judged(board_in(GREEN)).mask.all()
    assert not judged(board_in(GREEN), water_hue=140).mask[0].any()


def test_water_must_be_smooth():
    image = board_in(BLUE)
    image[::2, ::2] += 5
    image[1::2, 1::2] += 5
    assert judged(image).mask.all()
    assert not judged(image, max_roughness=40).mask[0].any()


def test_water_must_lie_far_from_the_centre():
    image = board_in(YELLOW)
    image[40:80, 60:100] = BLUE
    assert judged(image, max_roughness=1000).mask.all()
    assert not judged(image, max_roughness=1000, min_eccentricity=0).mask[60, 80]


@pytest.mark.parametrize('paint', [YELLOW, (230, 230, 230), (220, 120, 230)])
def test_the_correction_leaves_noisy_water_blue_and_smooth_enough(paint):
    water = np.full((480, 640, 3), BLUE, float)
    water[200:280, 260:380] = paint
    image = np.random.default_rng(0).normal(water, 3).clip(0, 255).astype(np.uint8)
    mask = uw.create('kmeans', preset='paper').process(image).mask
    assert Confusion.of(mask, water[..., 0] == paint[0]).scores()['validity'] > 90


def test_it_beats_conventional_kmeans_and_otsu_on_colour_boards():
    boards = [draw_board(number) for number in range(16)]
    improved, *rivals = (
        np.mean(
            [
                Confusion.of(uw.create(method, preset='paper').process(image).mask, truth).scores()['validity']
                for image, truth in boards
            ]
        )
        for method in ('kmeans', 'conventional_kmeans', 'otsu')
    )
    assert improved > max(0, *rivals)
