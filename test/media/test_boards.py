import cv2
import numpy as np
import pytest

from uw_segmentation.evaluation.truth import with_truth
from uw_segmentation.media.boards import draw_board
from uw_segmentation.media.discovery import find_input
from uw_segmentation.media.recording import Recording
from uw_segmentation.media.selection import Selection
from uw_segmentation.media.settings import DecodeSettings
from uw_segmentation.runs.identity import describe_input


@pytest.mark.parametrize('number', range(4))
def test_the_truth_outlines_a_board_in_blue_water(number):
    image, truth = draw_board(number)
    hue, saturation, _ = cv2.split(cv2.cvtColor(image, cv2.COLOR_BGR2HSV))
    water = cv2.dilate(truth, np.ones((15, 15))) == 0
    rim = truth > cv2.erode(truth, np.ones((7, 7)))
    assert 0.05 < (truth > 0).mean() < 0.6
    assert 180 < 2 * int(hue[water].min()) < 2 * int(hue[water].max()) < 245
    assert saturation[rim].mean() < 0.7 * saturation[water].mean()


def test_the_boards_are_an_input_of_separate_photographs_with_truth():
    recording = Recording('demo_boards', Selection(stride=40), DecodeSettings(rotate=180))
    pairs = list(with_truth(recording, '', fish_only=False))
    assert recording.independent
    assert [frame.index for frame, _ in pairs] == [0, 40]
    for frame, truth in pairs:
        for read, drawn in zip((frame.image, truth), draw_board(frame.index), strict=True):
            np.testing.assert_array_equal(read, drawn[::-1, ::-1])
    assert describe_input(recording.input)['content'] != describe_input(find_input('demo'))['content']
