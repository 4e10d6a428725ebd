"""Fifteen pictures of new water help. `pytest -s` prints the figure of docs/fitting.md."""

import cv2
import numpy as np
import pytest

pytest.importorskip('torch', reason='needs PyTorch: pip install ".[train]"')

from uw_segmentation.methods.kmeans.view import resized, view_size
from uw_segmentation.training.examples import Example
from uw_segmentation.training.judge.fitter import JudgeFitter
from uw_segmentation.training.settings import FitSettings
from uw_segmentation.training.validation import confusions, miou

# Bright, pale green and of little contrast, like water full of glacial silt. The last column is added.
MILKY = np.array([[0.1, 0.1, 0.1, 90], [0.2, 0.1, 0, 130], [0.05, 0.05, 0.2, 120]])


def in_milky_water(path):
    image, truth = cv2.imread(str(path)), cv2.imread(str(path.parents[1] / f'masks/{path.stem}.png'), 0)
    image, truth = (resized(plane, view_size(*plane.shape[:2])) for plane in (image, truth))
    return Example(cv2.transform(image, MILKY), truth, np.full_like(truth, 255))


@pytest.mark.slow
def test_fifteen_pictures_of_new_water_help_on_other_pictures_of_it(shared_data, tmp_path):
    learned = [in_milky_water(path) for path in sorted((shared_data / 'stills/fit/images').iterdir())[::89]]
    unseen = [in_milky_water(path) for path in (shared_data / 'stills/check/images').iterdir()]
    assert len(learned) == 15
    fitter = JudgeFitter(FitSettings())
    fitter.fit(learned, tmp_path / 'judge.npz')
    before, after = (miou(confusions(fitter, judge, unseen)) for judge in (fitter.baseline, tmp_path / 'judge.npz'))
    print(f'mIoU {before:.3f} before fitting, {after:.3f} after')
    assert after > before + 0.03
