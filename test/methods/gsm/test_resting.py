import numpy as np
import pytest

from uw_segmentation.methods.gsm.resting import RestTimer

GROUND = np.random.default_rng(0).normal(100, 8, (3, 60, 80)).astype(np.float32)


def animal_at(left):
    probability = np.zeros((60, 80), np.float32)
    probability[20:40, left : left + 30] = 1
    return probability, GROUND + 60 * probability


def seconds_until_due(states, rest_time):
    timer = RestTimer(60, 80)
    due = (number / 10 for number, state in enumerate(states) if timer.overdue(*state, 0.1, rest_time) is not None)
    return next(due, None)


@pytest.mark.parametrize('rest_time', [0, 1, 5])
def test_a_still_animal_is_due_after_the_rest_time(rest_time):
    assert rest_time <= seconds_until_due([(*animal_at(20), GROUND)] * 80, rest_time) <= rest_time + 0.45


def test_an_animal_that_keeps_shifting_is_due_after_ten_rest_times():
    states = [(*animal_at(20 + number // 4 % 2), GROUND) for number in range(150)]
    assert seconds_until_due(states, 1) == pytest.approx(10, abs=0.5)


@pytest.mark.parametrize('belief', [1, 0.5])
def test_a_ghost_is_due_at_once(belief):
    probability, learned = animal_at(20)
    assert seconds_until_due([(belief * probability, GROUND, learned)] * 20, 10) < 0.7
