import cv2
import numpy as np
import pytest

import uw_segmentation as uw
from uw_segmentation.methods.gsm.patches import TERMS, fit_correction

WIDTH, HEIGHT = 640, 360


@pytest.fixture(scope='module')
def ground():
    random = np.random.default_rng(0)
    layers = (cv2.resize(random.normal(0, 25, (n, 2 * n, 3)), (2000, 1000), None, 0, 0, 2) for n in (25, 110))
    return (120 + sum(layers)).clip(0, 255).astype(np.uint8)


def watch(ground, homographies, **parameters):
    """The results for views of the ground's middle, each through a homography about the view's centre."""
    segmenter = uw.create('gsm', **parameters)
    centred = np.array([[1, 0, -WIDTH / 2], [0, 1, -HEIGHT / 2], [0, 0, 1]])
    placed = np.array([[1, 0, 1000], [0, 1, 500], [0, 0, 1]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    views = (
        cv2.warpPerspective(ground, placed @ each @ centred, (WIDTH, HEIGHT), None, flags) for each in homographies
    )
    return [segmenter.process(view) for view in views]


def similarity(dx=0, dy=0, degrees=0, scale=1):
    matrix = np.vstack([cv2.getRotationMatrix2D((0, 0), degrees, 1 / scale), [0, 0, 1]])
    matrix[:2, 2] = -dx, -dy
    return matrix


@pytest.mark.parametrize(
    ('step', 'metric', 'expected'),
    [
        (lambda n: similarity(dx=2.5 * n), 'camera_dx_px', 2.5),
        (lambda n: similarity(dy=-4 * n), 'camera_dy_px', -4),
        (lambda n: similarity(dx=25 * n), 'camera_dx_px', 25),
        (lambda n: similarity(degrees=0.5 * n), 'camera_roll_deg', 0.5),
        (lambda n: similarity(scale=1.01**n), 'camera_zoom', 0.01),
    ],
)
def test_motion_is_measured_in_the_inputs_pixels_and_is_no_foreground(ground, step, metric, expected):
    results = watch(ground, map(step, range(25)))[10:]
    assert np.mean([result.metrics[metric] for result in results]) == pytest.approx(expected, rel=0.05)
    assert all(result.metrics['valid'] and result.metrics['foreground_fraction'] < 0.001 for result in results)


def test_a_wide_lens_may_pan(ground):
    lens = np.diag([500.0, 500, 1])
    pans = [
        lens @ cv2.Rodrigues(np.array([0, angle, 0]))[0] @ np.linalg.inv(lens) for angle in np.arange(-0.3, 0.3, 0.008)
    ]
    results = watch(ground, pans)[10:]
    assert all(result.metrics['valid'] and result.metrics['foreground_fraction'] < 0.001 for result in results)


def test_featureless_water_means_no_motion():
    random, segmenter = np.random.default_rng(0), uw.create('gsm')
    for _ in range(30):
        metrics = segmenter.process(random.normal((150, 110, 30), 3, (HEIGHT, WIDTH, 3)).astype(np.uint8)).metrics
        assert [value for name, value in metrics.items() if name.startswith('camera_')] == [0] * 4
    assert (metrics['valid'], metrics['tracking_lost'], metrics['foreground_fraction']) == (1, 0, 0)


def terms(u, v):
    return np.array([np.ones_like(u), u, v, u * u, u * v, v * v])


@pytest.mark.parametrize('seed', range(5))
def test_the_fit_recovers_a_flow_despite_outliers(seed):
    random = np.random.default_rng(seed)
    flow, (u, v) = random.normal(0, [1, 0.2, 0.2, 0.1, 0.1, 0.1], (2, TERMS)), random.uniform(-1, 1, (2, 60))
    misses = flow @ terms(u, v)
    misses[:, :12] += random.uniform(2, 4, (2, 12))
    found, agreeing = fit_correction(np.column_stack([u, v, *misses, np.tile([0.5, 0, 0.5], (60, 1))]))
    assert np.abs((found - flow) @ terms(u, v)).max() < 0.1
    assert agreeing == 48


def test_a_switch_turned_off_live_really_turns_off(ground):
    segmenter, views = uw.create('gsm'), (ground[:HEIGHT, left : left + WIDTH] for left in range(0, 200, 4))
    assert [segmenter.process(next(views)).metrics['camera_dx_px'] for _ in range(10)][-1] == pytest.approx(-4, abs=0.2)
    segmenter.configure(camera_motion=False)
    metrics = segmenter.process(next(views)).metrics
    assert (metrics['camera_dx_px'], metrics['tracking_lost']) == (0, 0)


def test_no_frame_is_valid_while_tracking_is_lost(ground):
    random, segmenter = np.random.default_rng(0), uw.create('gsm')
    shading = cv2.GaussianBlur(ground[:HEIGHT, :WIDTH], (0, 0), 25)

    def view(grain):
        return cv2.add(shading, cv2.resize(grain, (WIDTH, HEIGHT))[..., None].repeat(3, 2), dtype=cv2.CV_8U)

    steady = random.normal(0, 12, (120, 213))
    assert [segmenter.process(view(steady)) for _ in range(20)][-1].validity
    # Each frame has a new grain, so no patch can be found again.
    results = [segmenter.process(view(random.normal(0, 40, (120, 213)))) for _ in range(30)]
    lost = [result for result in results if result.metrics['tracking_lost']]
    assert uw.Validity.TRACKING_LOST in [result.validity for result in lost]
    assert not any(result.metrics['valid'] for result in lost)
