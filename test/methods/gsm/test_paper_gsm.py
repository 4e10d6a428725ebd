"""The paper preset, against Radolko's equations in plain NumPy."""

import numpy as np
import pytest

import uw_segmentation as uw
from uw_segmentation.methods.gsm.published import FULL, to_features


def features_of(frame):
    total = frame.sum(axis=2, dtype=float)
    shares = [np.where(total > 0, frame[..., channel] / np.maximum(total, 1), 1 / 3) for channel in (2, 0)]
    return np.array([total / 765, *shares])


def equations(frames, alpha, beta=6.25):
    mean = overall_mean = features_of(frames[0])
    variance = overall_variance = np.full_like(mean, 0.001)
    for frame in frames:
        x = features_of(frame)
        foreground = ((x - mean) ** 2 > np.maximum(beta * variance, 0.001)).sum(axis=0) >= 2
        yield foreground
        variance = np.where(foreground, variance, alpha * variance + (1 - alpha) * (x - mean) ** 2)
        mean = np.where(foreground, mean, alpha * mean + (1 - alpha) * x)
        overall_variance = alpha * overall_variance + (1 - alpha) * (x - overall_mean) ** 2
        overall_mean = alpha * overall_mean + (1 - alpha) * x
        switch = (overall_mean - mean) ** 2 > np.maximum(9 * overall_variance, 0.001)
        mean, variance = np.where(switch, overall_mean, mean), np.where(switch, overall_variance, variance)


def paper(**parameters):
    return uw.create('gsm', preset='paper', **{'spatial': 'none'} | parameters)


@pytest.mark.parametrize(('seed', 'alpha'), [(0, 0.99), (1, 0.9), (2, 0.8)])
def test_the_labels_follow_the_equations(seed, alpha):
    random = np.random.default_rng(seed)
    ground, frames = random.integers(256, size=(30, 41, 3)), []
    for _ in range(150):
        other = random.integers(256, size=ground.shape)
        ground = np.where(random.random((30, 41, 1)) < 0.01, other, ground)
        seen = np.where(random.random((30, 41, 1)) < 0.05, other, ground)
        frames.append(random.normal(seen, 3).clip(0, 255).astype(np.uint8))
    segmenter = paper(alpha=alpha, overall_alpha=alpha)
    ours = np.array([segmenter.process(frame).mask > 0 for frame in frames])
    expected = np.array(list(equations(frames, alpha)))
    assert 0.03 < expected.mean() < 0.6
    # The model has 16 bits, so a pixel right at its threshold may go the other way.
    assert (ours != expected).mean() < 0.001


def test_the_colour_space_is_the_papers_and_has_an_inverse():
    frame = np.random.default_rng(0).integers(256, size=(20, 30, 3), dtype=np.uint8)
    frame[0, :2] = [[0], [255]]
    features = np.empty((3, 20, 30), np.uint16)
    to_features(frame.reshape(-1), features.reshape(3, -1))
    assert np.abs(features / FULL - features_of(frame)).max() < 1e-4
    segmenter = paper()
    segmenter.process(frame)
    assert np.array_equal(segmenter.background(), frame)


@pytest.mark.parametrize('there_at_first', [False, True], ids=['a parked object', 'a ghost'])
def test_the_switch_absorbs_what_stays(there_at_first):
    ground = np.full((20, 20, 3), (150, 110, 30), np.uint8)
    occupied = ground.copy()
    occupied[5:15, 5:15] = (40, 140, 250)
    first, later = (occupied, ground) if there_at_first else (ground, occupied)
    segmenter = paper()
    segmenter.process(first)
    areas = [np.count_nonzero(segmenter.process(later).mask) for _ in range(400)]
    assert areas[:100] == [100] * 100
    assert areas[-1] == 0


def test_the_vote_is_blind_to_brightness_alone():
    segmenter = paper()
    segmenter.process(np.full((8, 8, 3), 60, np.uint8))
    assert not segmenter.process(np.full((8, 8, 3), 200, np.uint8)).mask.any()
