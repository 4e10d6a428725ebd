import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from uw_segmentation.methods.gsm.spatial.mrf import solve_mrf


def energies(labellings, evidence, window, penalty):
    against = np.where(labellings != (evidence > 0), np.abs(evidence.astype(int)), 0).sum(axis=(-2, -1))
    windows = sliding_window_view(labellings, (window, window), axis=(-2, -1))
    mixed = windows.any(axis=(-2, -1)) & ~windows.all(axis=(-2, -1))
    return against + penalty * mixed.sum(axis=(-2, -1))


def least_energy(evidence, window, penalty):
    every = (np.arange(2**evidence.size)[:, None] >> np.arange(evidence.size) & 1).astype(bool)
    return energies(every.reshape(-1, *evidence.shape), evidence, window, penalty).min()


@pytest.mark.parametrize('window', [2, 3])
def test_one_window_has_no_loop_and_is_solved_exactly(window):
    random = np.random.default_rng(window)
    for _ in range(200):
        # Even evidence and an odd penalty rule out ties, which beliefs about single pixels cannot break.
        evidence = random.integers(-40, 41, (window, window)).astype(np.int8) * np.int8(2)
        penalty = 2 * int(random.integers(60)) + 1
        if evidence.all() and evidence.sum():
            found = solve_mrf(evidence, window, penalty, 1) > 0
            assert energies(found, evidence, window, penalty) == least_energy(evidence, window, penalty)


@pytest.mark.parametrize(('shape', 'window'), [((3, 4), 2), ((3, 4), 3), ((2, 6), 2)])
def test_loopy_grids_mostly_reach_the_optimum_of_exhaustive_search(shape, window):
    random = np.random.default_rng(1)
    found, best, unrefined = [], [], []
    for _ in range(100):
        evidence = random.normal(random.normal(0, 15), 30, shape).clip(-127, 127).astype(np.int8)
        found.append(energies(solve_mrf(evidence, window, 25, 10) > 0, evidence, window, 25))
        best.append(least_energy(evidence, window, 25))
        unrefined.append(energies(evidence > 0, evidence, window, 25))
    assert np.mean(np.equal(found, best)) >= 0.85
    assert sum(found) - sum(best) <= 0.15 * (sum(unrefined) - sum(best))


@pytest.mark.parametrize('window', [2, 3, 5, 9])
def test_noise_goes_and_an_object_stays(window):
    random = np.random.default_rng(window)
    truth = np.zeros((90, 130), bool)
    truth[20:70, 30:100] = True
    evidence = random.normal(np.where(truth, 30, -30), 22).clip(-127, 127).astype(np.int8)
    wrong = ((solve_mrf(evidence, window, 60, 4) > 0) != truth).sum()
    assert wrong < ((evidence > 0) != truth).sum() / 8


def test_without_a_penalty_or_room_for_a_window_the_evidence_stands():
    random = np.random.default_rng(0)
    for shape, penalty in [((40, 50), 0), ((1, 1), 70), ((2, 30), 70), ((30, 2), 70)]:
        evidence = random.integers(-127, 128, shape).astype(np.int8)
        assert np.array_equal(solve_mrf(evidence, 3, penalty, 3) > 0, evidence > 0)
