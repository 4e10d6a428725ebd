"""Floors under the headline scores. `pytest -s` prints the figures of docs/accuracy.md."""

import itertools

import cv2
import numpy as np
import pytest

import uw_segmentation as uw
from uw_segmentation.evaluation.cases import find_cases
from uw_segmentation.evaluation.truth import with_truth
from uw_segmentation.media.recording import Recording


def f1_of(case, grey):
    segmenter, total = uw.create('gsm', threads=1), uw.Confusion()
    for frame, truth in with_truth(Recording(case.input, threads=1), case.truth, True, case.truth_topic):
        mask = segmenter.process(cv2.cvtColor(frame.image, cv2.COLOR_BGR2GRAY) if grey else frame.image).mask
        if truth is not None:
            total += uw.Confusion.of(mask, truth)
    return total.scores()['f1']


@pytest.mark.parametrize(
    ('name', 'grey', 'floor'),
    [
        ('underwater', False, 0.95),
        ('underwater', True, 0.88),
        ('vehicle', False, 0.88),
        ('moving', False, 0.75),
        ('fixed', False, 0.85),
        ('restless', False, 0.5),
        ('air', False, 0.91),
    ],
)
def test_the_mean_f1_holds(shared_data, name, grey, floor):
    scores = {case.name: round(f1_of(case, grey), 3) for case in find_cases(str(shared_data / name))}
    print(name, 'as grey frames' * grey, scores, f'{np.mean(list(scores.values())):.3f}')
    assert np.mean(list(scores.values())) > floor


@pytest.mark.parametrize('working_size', [165, 213])
def test_a_school_at_the_lens_of_a_drifting_camera_is_not_taken_for_the_ground(shared_data, working_size):
    segmenter, shares = uw.create('gsm', threads=1, working_size=working_size), []
    for frame in itertools.islice(uw.read(shared_data / 'vehicle/close/video.mp4', threads=1), 50, 190):
        grey = cv2.cvtColor(frame.image, cv2.COLOR_BGR2GRAY)
        shares.append(segmenter.process(grey).metrics['foreground_fraction'])
    assert min(shares[55:]) > 0.3
