"""Release 0.1.0 fitted this judge on the demo scene, and gave `mask.png` for `picture.png` with it."""

from pathlib import Path

import cv2
import numpy as np

import uw_segmentation as uw

FOLDER = Path(__file__).parent / 'version_1/judge'


def test_a_judge_of_version_1_gives_the_mask_that_it_gave():
    picture, expected = (cv2.imread(str(FOLDER / name), cv2.IMREAD_ANYCOLOR) for name in ('picture.png', 'mask.png'))
    with_file, with_shipped = (
        uw.create('kmeans', judge=judge).process(picture).mask for judge in (FOLDER / 'judge.npz', 'fitted')
    )
    assert np.mean(with_file != expected) <= 0.001 < np.mean(with_shipped != expected)
