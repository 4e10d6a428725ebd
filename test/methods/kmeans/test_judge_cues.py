import cv2
import numpy as np
import pytest

from uw_segmentation.methods.kmeans.level_cues import LEVEL_CUES, NO_GROUP, level_groups
from uw_segmentation.methods.kmeans.quantizer import histogram, quantize
from uw_segmentation.methods.kmeans.tile_cues import tile_cues
from uw_segmentation.methods.kmeans.view import TILE, View


@pytest.fixture
def view():
    return View.of(np.random.default_rng(0).integers(256, size=(40, 320, 3), dtype=np.uint8))


def test_texture_cues_are_tile_means_of_differences(view):
    grey = np.pad(view.grey.astype(float), 1, 'edge')
    centre = grey[1:-1, 1:-1]
    across, down = grey[1:-1, 2:] - centre, grey[2:, 1:-1] - centre
    planes = np.abs([across, down, across * down, across + down + grey[1:-1, :-2] + grey[:-2, 1:-1] - 2 * centre])
    means = planes.reshape(4, -1, TILE, 320 // TILE, TILE).mean(axis=(2, 4))
    np.testing.assert_allclose(tile_cues(view)[0][:4, :, 1:-1], 0.8 * np.log(means[..., 1:-1] + 0.3) - 0.5, atol=1e-4)


def test_each_level_of_each_uncertain_tile_gets_one_row_of_cues(view):
    colors, levels = tile_cues(view)[1], quantize(histogram(view.grey), 2)
    tile_odds = np.random.default_rng(1).standard_normal(colors.shape[:2], np.float32)
    groups = level_groups(view, levels, colors, tile_odds, sure_odds=0.7)

    y, x = np.indices(view.grey.shape) // TILE
    judged = np.abs(tile_odds[y, x]) < 0.7
    keys = np.stack([y, x, levels.of_grey[view.grey], groups.group_of_pixel])[:, judged]
    assert np.unique(keys, axis=1).shape[1] == np.unique(keys[:3], axis=1).shape[1] == len(groups.cues)
    assert (groups.group_of_pixel[~judged] == NO_GROUP).all()
    assert np.isfinite(groups.cues).all()

    pixels = np.bincount(groups.group_of_pixel[judged])

    def mean_of(plane):
        return np.bincount(groups.group_of_pixel[judged], plane[judged]) / pixels

    expected = {
        'pixel_count': np.log(pixels / 10),
        'brightness': np.log(mean_of(view.bgr.mean(axis=2)) / 100 + 0.05),
        'tile_odds': mean_of(tile_odds[y, x]) / 2,
        'group_odds': mean_of(cv2.resize(tile_odds, (320, 40))) / 2,
    }
    for name, values in expected.items():
        np.testing.assert_allclose(groups.cues[:, LEVEL_CUES.index(name)], values, atol=1e-4, err_msg=name)
