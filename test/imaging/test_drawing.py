import cv2
import numpy as np
import pytest

import uw_segmentation as uw


@pytest.fixture
def result():
    mask = np.zeros((120, 200), np.uint8)
    mask[40:80, 30:90] = mask[:30, 160:] = mask[100:104, 150:154] = 255
    boxes = {7: (30, 40, 60, 40), 8: (160, 0, 40, 30)}
    tracks = [uw.Track(number, box, (0, 0), box[2] * box[3], (0, 0), 1, 1, 1) for number, box in boxes.items()]
    return uw.Result(mask, {}, {}, np.zeros((0, 7)), tracks=tracks)


@pytest.mark.parametrize('shape', [(120, 200), (120, 200, 3)])
def test_an_overlay_of_a_mask_draws_its_outline_and_nothing_else(result, shape):
    image = np.full(shape, 60, np.uint8)
    drawn = (uw.overlay(image, result.mask) != 60).any(axis=2)
    inside = cv2.erode(result.mask, np.ones((3, 3), np.uint8), borderType=cv2.BORDER_CONSTANT, borderValue=0)
    assert np.array_equal(drawn, result.mask != inside)
    assert (image == 60).all()


@pytest.mark.parametrize('scale', [1, 0.5, 2])
def test_an_overlay_of_a_result_outlines_and_labels_each_track_and_leaves_the_animal_alone(result, scale):
    picture = uw.overlay(np.full((round(120 * scale), round(200 * scale), 3), 60, np.uint8), result)
    picture = cv2.resize(picture, (400, 240), interpolation=cv2.INTER_NEAREST)
    first, second, speck = (
        max(map(tuple, picture[y, x : x + 2]), key=max) for y, x in ((120, 60), (30, 320), (204, 300))
    )
    assert len({first, second, speck, (60, 60, 60)}) == 4
    assert (picture[86:154, 66:174] == 60).all()
    assert (picture[6:54, 326:394] == 60).all()
    # The second has no room above it.
    assert (picture[:78, :200] == first).all(axis=2).sum() > 50
    assert (picture[62:140, 260:] == second).all(axis=2).sum() > 50
