import cv2
import numpy as np
import pytest

import uw_segmentation as uw
from uw_segmentation.evaluation.cases import find_cases
from uw_segmentation.evaluation.truth import with_truth
from uw_segmentation.media.demo import DemoScene
from uw_segmentation.media.discovery import DEMO_SCENES, find_input
from uw_segmentation.media.recording import Recording
from uw_segmentation.media.selection import Selection
from uw_segmentation.runs.identity import describe_input


def test_a_travelling_camera_sees_near_ground_pass_faster():
    scene = DemoScene(nuisances=['travel'], fish=0)
    before, after = (scene.frame(index) for index in (0, 4))

    def shift(rows):
        scores = cv2.matchTemplate(before.image[rows], after.image[rows, :-40], cv2.TM_CCOEFF_NORMED)
        return int(scores.argmax())

    assert shift(np.s_[340:350]) >= 2 * shift(np.s_[200:220]) > 0
    assert not after.moving.any()


@pytest.mark.parametrize('name', DEMO_SCENES)
def test_each_built_in_input_has_its_own_frames_and_truth(name):
    [case] = find_cases(name)
    *_, (frame, truth) = with_truth(Recording(case.input, Selection(end=1.1, stride=30)), case.truth, fish_only=True)
    drawn = DemoScene(nuisances=DEMO_SCENES[name]).frame(30)
    assert np.array_equal(frame.image, drawn.image)
    assert np.array_equal(truth, drawn.moving)


def test_the_input_demo_is_the_default_scene():
    assert np.array_equal(next(iter(uw.read('demo'))).image, DemoScene().frame(0).image)


def test_a_run_tells_the_built_in_inputs_apart():
    assert len({describe_input(find_input(name))['content'] for name in DEMO_SCENES}) == len(DEMO_SCENES)
