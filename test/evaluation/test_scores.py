import numpy as np
import pytest

import uw_segmentation as uw
from uw_segmentation.evaluation.scores import BoundaryMatch, Confusion, time_per_pixel_ms


def test_the_scores_of_a_worked_example():
    truth = np.uint8([[255, 255, 255, 255, 0, 0, 50, 50, 0, 0, 85, 170]])
    mask = np.uint8([[255, 255, 255, 0, 255, 0, 255, 0, 0, 0, 255, 0]])
    assert Confusion.of(mask, truth) == Confusion(3, 2, 1, 4)
    assert Confusion.of(mask, truth).scores() == pytest.approx(
        {
            'precision': 3 / 5,
            'recall': 3 / 4,
            'f1': 2 / 3,
            'iou': 1 / 2,
            'miou': (1 / 2 + 4 / 7) / 2,
            'mcc': np.corrcoef(mask[0, :10] > 0, truth[0, :10] == 255)[0, 1],
            'wrong_pixels': 3,
            'validity': 100 - 200 * 3 / 4,
        }
    )
    assert time_per_pixel_ms(6, 12) == 0.5


def test_an_undefined_score_is_missing():
    assert Confusion(true_negative=9).scores() == {'wrong_pixels': 0}
    assert set(Confusion(false_positive=1, true_negative=8).scores()) == {
        'precision',
        'f1',
        'iou',
        'miou',
        'wrong_pixels',
    }
    assert Confusion().scores() == BoundaryMatch().scores() == {}


def test_the_boundary_score_has_a_tolerance():
    truth = np.zeros((100, 100), np.uint8)
    truth[30:70, 30:70] = 255
    near, far = (BoundaryMatch.of(np.roll(truth, (n, n), (0, 1)), truth, 3).scores()['boundary_f'] for n in (2, 8))
    assert near == 1
    assert far < 0.15


def test_sizes_must_agree():
    with pytest.raises(ValueError, match='cannot be scored'):
        Confusion.of(np.zeros((2, 3), np.uint8), np.zeros((3, 2), np.uint8))


@pytest.mark.parametrize('kind', [bool, np.uint8, np.int64])
def test_the_public_scores_take_masks_as_programs_hold_them(kind):
    mask, truth = np.array([[1, 1, 0, 0]], kind), np.array([[1, 0, 1, 0]], kind)
    assert uw.Confusion.of(mask, truth) == uw.Confusion(1, 1, 1, 1)
    assert uw.BoundaryMatch.of(truth, truth).scores() == {'boundary_f': 1}
    with pytest.raises(ValueError, match='apply a threshold'):
        uw.Confusion.of(mask * 0.9, truth)
