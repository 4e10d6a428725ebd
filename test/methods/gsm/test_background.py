"""The default model's Gaussians and its light, against the same rules in plain NumPy."""

import cv2
import numpy as np
import pytest

from uw_segmentation.methods.gsm import background as module
from uw_segmentation.methods.gsm.background import COMPARISON_PLANES, Background
from uw_segmentation.methods.gsm.settings import GsmSettings

SHAPE, DT, SETTINGS = (24, 37), 1 / 30, GsmSettings()
NOTHING = np.zeros(SHAPE, np.float32)


def features(colors):
    blue, green, red = colors.astype(float)
    return 0.114 * blue + 0.587 * green + 0.299 * red, (np.array([red, blue]) + 10) / (blue + green + red + 30)


def seeded(colors):
    background = Background(*colors.shape[1:])
    background.seed_unseen(colors, SETTINGS.initial_variance)
    return background


@pytest.mark.parametrize('seed', range(5))
def test_learning_and_the_distance_follow_the_rules(seed):
    random = np.random.default_rng(seed)
    ground = random.uniform(30, 220, (3, *SHAPE)).astype(np.float32)
    background, mean, age = seeded(ground), ground.astype(float), 1e-3
    variance, share_variance = 0.001 * 255**2, 0.0001
    for _ in range(40):
        frame = (ground + random.normal(0, 3, ground.shape)).astype(np.float32)
        held = (random.random(SHAPE) ** 4).astype(np.float32)
        (level, shares), (known, known_shares) = features(frame), features(mean)
        squared, share_squared = (level - known) ** 2, ((shares - known_shares) ** 2).sum(axis=0)
        allowed, share_allowed = variance + 1 + (0.015 * known) ** 2, share_variance + 0.003**2 + (3 * known + 30) ** -2
        distance = np.sqrt(squared / allowed + share_squared / share_allowed)
        planes = np.empty((COMPARISON_PLANES, NOTHING.size), np.uint8)
        background.compare(frame, 9.0, planes)
        assert np.abs(planes[module.DISTANCE].reshape(SHAPE) - 255 * distance / (distance + 3)).max() < 1.1

        background.learn(frame, held, NOTHING + 1, DT, SETTINGS)
        free = (1 - held / 0.4).clip(0)
        rate = free * np.clip(1.7 * DT / (age + DT), 1 - SETTINGS.alpha, 0.5)
        variance = variance + rate * (np.minimum(squared, 16 * allowed) - variance)
        share_variance = share_variance + rate * (np.minimum(share_squared, 16 * share_allowed) - share_variance)
        mean, age = mean + rate * (frame - mean), age + free * DT
    assert np.abs(background.picture() - mean.transpose(1, 2, 0)).max() < 0.51


@pytest.mark.parametrize(('lately_foreground', 'switched'), [(0, True), (1, False)])
def test_the_switch_takes_only_what_is_calm_and_no_foreground(lately_foreground, switched):
    ground = np.full((3, *SHAPE), 60, np.float32)
    background = seeded(ground)
    for frame in [ground] * 300 + [ground + 100] * 12:
        background.learn(frame, NOTHING, NOTHING + lately_foreground, DT, SETTINGS)
    assert (background.picture().min() > 155) == switched


@pytest.mark.parametrize('seed', range(5))
def test_a_lamp_is_followed_and_an_animal_is_not(seed):
    random = np.random.default_rng(seed)
    ground = (
        cv2.resize(random.uniform(50, 120, (30, 52, 3)), (208, 120)).transpose(2, 0, 1).astype(np.float32, order='C')
    )
    lit = (ground * random.uniform(0.6, 1.6, (3, 1, 1)) * np.linspace(0.9, 1.1, 208)).astype(np.float32)
    frame, background = lit.copy(), seeded(ground)
    frame[:, 30:80, 60:130] = random.uniform(0, 255, (3, 1, 1))
    for _ in range(5):
        background.relight(frame, np.zeros((120, 208), np.float32))
    assert np.abs(background.picture() / lit.transpose(1, 2, 0) - 1).max() < 0.05
