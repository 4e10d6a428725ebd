import cv2
import numpy as np
import pytest

from uw_segmentation.methods.kmeans.cues import TILE, View
from uw_segmentation.methods.kmeans.fitted_judge import judge
from uw_segmentation.methods.kmeans.network import layer_shapes
from uw_segmentation.methods.kmeans.quantizer import histogram, quantize
from uw_segmentation.training.judge.gradients import Learner, random_weights


@pytest.mark.parametrize('name', layer_shapes())
def test_gradients_agree_with_finite_differences(name):
    random = np.random.default_rng(0)
    view = View.of(cv2.resize(random.integers(256, size=(9, 30, 3), dtype=np.uint8), (320, 88)))
    levels = quantize(histogram(view.grey), 4)
    scored = (random.random(view.grey.shape) < 0.8).astype(np.float32)
    truth = (view.grey > 150) * scored
    weights = random_weights(random)
    learner = Learner(weights, np.random.default_rng(1))
    learner.learn(judge(learner, view, levels), truth, scored)
    gradient = learner.gradients[name]
    length = np.linalg.norm(gradient)

    def loss(distance):
        moved = weights | {name: weights[name] + distance / length * gradient}
        verdict = judge(Learner(moved, np.random.default_rng(1)), view, levels)
        if name.startswith('level'):
            odds, area = verdict.pixel_odds.astype(float), 1
        else:
            odds, area = np.kron(verdict.tile_odds, np.ones((TILE, TILE))), TILE * TILE
        return (scored * np.logaddexp(0, odds) - truth * odds).sum() / area

    assert length > 0
    assert (loss(0.0005) - loss(-0.0005)) / 0.001 == pytest.approx(length, rel=0.05)  # rectifiers have kinks
