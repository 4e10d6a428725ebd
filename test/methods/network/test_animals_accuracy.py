"""Floors just under the figures of docs/network.md. `pytest -s` prints the figures."""

import cv2
import numpy as np
import pytest

import uw_segmentation as uw
from uw_segmentation.evaluation.scores import Confusion

DIVER_ROBOT_AND_FISH = 1, 4, 6
VARIATIONS = {
    'as taken': (0.65, lambda image: image),
    'mono': (0.6, lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)),
    'blue and green swapped': (0.61, lambda image: image[..., [1, 0, 2]]),
    'murky': (0.65, lambda image: cv2.add(image // 4, (60, 80, 50, 0))),
}


@pytest.fixture(scope='module')
def photographs(shared_data):
    folder = shared_data / 'stills/check'
    return [
        (cv2.imread(str(path)), cv2.imread(str(folder / f'classes/{path.stem}.png'), cv2.IMREAD_GRAYSCALE))
        for path in sorted((folder / 'images').iterdir())
    ]


@pytest.mark.parametrize('variation', VARIATIONS)
def test_animals_are_found_in_unseen_photographs(photographs, variation):
    (least, vary), total, segmenter = VARIATIONS[variation], Confusion(), uw.create('network')
    for image, classes in photographs:
        truth = np.isin(classes, DIVER_ROBOT_AND_FISH) * np.uint8(255)
        total += Confusion.of(segmenter.process(vary(image)).mask, truth).normalised(truth.size)
    print(f'{variation}: IoU {total.scores()["iou"]:.3f}')
    assert total.scores()['iou'] > least


def test_no_photograph_affects_the_next(photographs):
    segmenter = uw.create('network')
    for image, _ in photographs:
        picture = cv2.resize(image, (320, 240), interpolation=cv2.INTER_AREA)  # a new size would start afresh anyway
        assert np.array_equal(segmenter.process(picture).mask, uw.create('network').process(picture).mask)
