"""Floors just under the figures of docs/accuracy.md for single pictures and colour. `pytest -s` prints the figures."""

import cv2
import numpy as np
import pytest

import uw_segmentation as uw
from uw_segmentation.evaluation.scores import Confusion


def lamp_lit(image, truth):
    y, x = np.mgrid[-1 : 1 : len(truth) * 1j, -1 : 1 : truth.shape[1] * 1j]
    light = np.exp(-0.7 * (x * x + y * y)) * cv2.blur(np.where(truth, 1.0, 0.1), (9, 9))
    return (image * light[..., None]).astype(np.uint8), truth


VARIATIONS = {
    'as taken': (0.855, lambda image, truth: (image, truth)),
    'blue and green swapped': (0.82, lambda image, truth: (image[..., [1, 0, 2]], truth)),
    'blue and red swapped': (0.835, lambda image, truth: (image[..., ::-1], truth)),
    'mono': (0.825, lambda image, truth: (cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), truth)),
    'lamp-lit': (0.93, lamp_lit),
    'upside down': (0.815, lambda image, truth: (image[::-1], truth[::-1])),
    'quarter size': (
        0.855,
        lambda *pair: [cv2.resize(p, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA) for p in pair],
    ),
}


@pytest.fixture(scope='module')
def photographs(shared_data):
    folder = shared_data / 'stills/check'
    return [
        (cv2.imread(str(path)), cv2.imread(str(folder / f'masks/{path.stem}.png'), cv2.IMREAD_GRAYSCALE))
        for path in sorted((folder / 'images').iterdir())
    ]


@pytest.mark.parametrize('variation', VARIATIONS)
def test_the_default_judge_holds_on_unseen_photographs(photographs, variation):
    least, vary = VARIATIONS[variation]
    totals = dict.fromkeys(('kmeans', 'canny'), Confusion())
    for image, truth in (vary(*pair) for pair in photographs):
        for method in totals:
            totals[method] += Confusion.of(uw.create(method).process(image).mask, truth).normalised(truth.size)
    ours, canny = (total.scores()['miou'] for total in totals.values())
    print(f'{variation}: mIoU {ours:.3f}, Canny {canny:.3f}')
    assert ours > max(least, canny)


@pytest.mark.parametrize(('color', 'least'), [('none', 14.6), ('paper', 17.5), ('auto', 25.9)])
def test_corrected_colour_is_near_the_reference(shared_data, color, least):
    scores = [
        cv2.PSNR(
            uw.ColorCorrector(color=color).process(cv2.imread(str(path))),
            cv2.imread(str(shared_data / 'color/reference' / path.name)),
        )
        for path in (shared_data / 'color/raw').iterdir()
    ]
    print(f'color={color}: {np.mean(scores):.1f} dB')
    assert np.mean(scores) > least
