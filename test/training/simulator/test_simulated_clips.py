import numpy as np
import pytest

from uw_segmentation.training.simulator.camera_path import random_path
from uw_segmentation.training.simulator.chance import Chance
from uw_segmentation.training.simulator.clips import FULL_COVER, NOT_SCORED, random_clip
from uw_segmentation.training.simulator.figures import Figure, Sprite
from uw_segmentation.training.simulator.materials import Materials
from uw_segmentation.training.simulator.raycasting import CANVAS_CHANNELS, DEPTH, FAR_M, FOREGROUND
from uw_segmentation.training.simulator.scenery import Scenery

SIZE, TIMES = (80, 60), np.arange(20, dtype=np.float32) / 30


@pytest.fixture(scope='module')
def materials(classed_photographs):
    return Materials(classed_photographs)


def test_a_seed_fixes_a_clip(materials):
    clips = [random_clip(seed, materials) for seed in (1, 2, 3, 1)]
    assert np.array_equal(clips[0].truths, clips[3].truths)
    assert np.array_equal(clips[0].images, clips[3].images)
    assert not np.array_equal(clips[0].images[0], clips[1].images[0])
    assert any(FULL_COVER in truth for clip in clips for truth in clip.truths)
    assert all(np.isin(clip.truths[0], (0, NOT_SCORED)).all() for clip in clips), 'nothing has moved yet'


@pytest.mark.parametrize('seed', range(12))
def test_the_ground_is_as_deep_as_the_camera_says(materials, seed):
    chance, canvas = Chance(seed), np.empty((*SIZE[::-1], CANVAS_CHANNELS), np.float32)
    path = random_path(chance, SIZE, TIMES)
    Scenery(chance, materials, path, underwater=True).draw(19, canvas)
    pixel = np.array([30, 57])
    point = path.eyes[19] + canvas[57, 30, DEPTH] * path.ray(19, pixel)
    assert path.project(np.tile(point, (20, 1)))[0][19] == pytest.approx(pixel, abs=0.01)
    assert point[1] < 1.001 if path.deep else 4 < point[2] < 5.001
    assert np.isfinite(canvas).all()


@pytest.mark.parametrize(('alive', 'speed', 'foreground'), [(True, 1, True), (True, 0, False), (False, 1, False)])
def test_only_an_animal_that_has_moved_is_foreground_and_its_truth_is_its_cover(alive, speed, foreground):
    path = next(path for seed in range(99) if (path := random_path(Chance(seed), SIZE, TIMES)).fixed and not path.deep)
    places, ones = np.outer(TIMES, (speed, 0, 0)) + np.array([0, 0, 4]), np.ones_like(TIMES)
    white = Sprite(np.full((20, 40, 4), 255, np.uint8))
    figure = Figure(white, places, 1.0, 0 * ones, ones, np.zeros((20, 4), np.float32), ones, alive)
    figure.film(path)
    canvas = np.zeros((*SIZE[::-1], CANVAS_CHANNELS), np.float32)
    canvas[..., DEPTH] = FAR_M
    figure.draw(19, 100, np.zeros((4, 3), np.float32), canvas)
    assert canvas[..., 0].sum() / 255 == pytest.approx((path.focals_px[0] / 4) ** 2 / 2, rel=0.1)
    assert canvas[..., FOREGROUND] == pytest.approx(foreground * canvas[..., 0] / 255, abs=1e-4)


def test_a_folder_without_classes_is_refused(tmp_path):
    with pytest.raises(ValueError, match='needs images/ and classes/'):
        Materials(tmp_path)
