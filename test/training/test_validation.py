import numpy as np
import pytest

from uw_segmentation.evaluation.scores import Confusion
from uw_segmentation.training.settings import FitSettings
from uw_segmentation.training.validation import miou, plan_trials, wins


def pictures(wrong_shares):
    return [Confusion(0.5 - wrong, 0, wrong, 0.5) for wrong in wrong_shares]


@pytest.mark.parametrize('count', [2, 15, 190])
def test_a_small_set_has_each_picture_held_out_once_beside_its_neighbours(count):
    trials = plan_trials(range(count), FitSettings())
    assert [picture for trial in trials for picture in trial.held_out] == list(range(count))
    for trial in trials:
        assert trial.learned
        assert sorted(trial.learned + trial.held_out) == list(range(count))


def test_a_large_set_is_split_once():
    [trial] = plan_trials(range(300), FitSettings())
    assert len(trial.held_out) == 30
    assert sorted(trial.learned + trial.held_out) == list(range(300))


def test_only_a_steady_gain_on_enough_pictures_wins():
    before = np.linspace(0.05, 0.2, 15)
    assert wins(pictures(before - 0.01), pictures(before))
    assert not wins(pictures(before + 0.01), pictures(before))
    assert not wins(pictures(before - 0.0001), pictures(before))
    assert not wins(pictures(before[:5] - 0.04), pictures(before[:5]))
    one_lucky_picture = np.append(before[:-1] + 0.003, 0)
    assert one_lucky_picture.mean() < before.mean() - 0.01
    assert not wins(pictures(one_lucky_picture), pictures(before))


def test_a_large_gain_wins_if_two_pictures_bring_it_but_not_if_one_does():
    for mended, has_won in ((1, False), (2, True)):
        before = np.array([0.5] * mended + [0.05] * (15 - mended))
        after = np.array([0] * mended + [0.051] * (15 - mended))
        assert miou(pictures(after)) > miou(pictures(before)) + 0.04
        assert wins(pictures(after), pictures(before)) == has_won
