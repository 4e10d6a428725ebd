import cv2
import numpy as np
import pytest

from uw_segmentation.methods.kmeans.cues import TILE, View, level_cues, tile_cues
from uw_segmentation.methods.kmeans.network import Network, patches
from uw_segmentation.methods.kmeans.quantizer import histogram, quantize


@pytest.fixture
def view():
    return View.of(np.random.default_rng(0).integers(256, size=(40, 320, 3), dtype=np.uint8))


@pytest.mark.parametrize('seed', range(10))
def test_a_layer_over_patches_is_a_rectified_convolution(seed):
    random = np.random.default_rng(seed)
    rows, columns, inputs, outputs = random.integers(1, 12, 4)
    grid = random.standard_normal((rows, columns, inputs), np.float32)
    matrix = random.standard_normal((outputs, 9 * inputs + 1), np.float32)
    padded, taps = np.pad(grid, ((1, 1), (1, 1), (0, 0))), matrix[:, :-1].reshape(outputs, 3, 3, inputs)
    sums = matrix[:, -1] + sum(padded[y : y + rows, x : x + columns] @ taps[:, y, x].T for y, x in np.ndindex(3, 3))
    network = Network({'hidden': matrix, 'last_out': matrix})
    np.testing.assert_allclose(network.layer('hidden', patches(grid)), sums.clip(0), atol=1e-4)
    np.testing.assert_allclose(network.layer('last_out', patches(grid)), sums, atol=1e-4)


def test_texture_cues_are_tile_means_of_differences(view):
    grey = np.pad(view.grey.astype(float), 1, 'edge')
    centre = grey[1:-1, 1:-1]
    across, down = grey[1:-1, 2:] - centre, grey[2:, 1:-1] - centre
    planes = np.abs([across, down, across * down, across + down + grey[1:-1, :-2] + grey[:-2, 1:-1] - 2 * centre])
    means = planes.reshape(4, -1, TILE, 320 // TILE, TILE).mean(axis=(2, 4)).transpose(1, 2, 0)
    np.testing.assert_allclose(tile_cues(view)[0][:, 1:-1, :4], 0.8 * np.log(means[:, 1:-1] + 0.3) - 0.5, atol=1e-4)


def test_each_level_of_each_doubtful_tile_gets_one_row_of_cues(view):
    colors, levels = tile_cues(view)[1], quantize(histogram(view.grey), 2)
    tile_odds = np.random.default_rng(1).standard_normal(colors.shape[:2], np.float32)
    pixel_odds, doubtful = cv2.resize(tile_odds, (320, 40)), tile_odds > 0
    cues, row_of_pixel = level_cues(view, levels, colors, tile_odds, pixel_odds, doubtful)

    y, x = np.indices(view.grey.shape) // TILE
    judged = doubtful[y, x]
    groups = np.stack([y, x, levels.of_grey[view.grey], row_of_pixel])[:, judged]
    assert np.unique(groups, axis=1).shape[1] == np.unique(groups[:3], axis=1).shape[1] == len(cues)
    assert (row_of_pixel[~judged] == -1).all()
    pixels = np.bincount(row_of_pixel[judged])
    np.testing.assert_allclose(cues[:, 4], np.log(pixels / 10), atol=1e-4)
    np.testing.assert_allclose(
        cues[:, 11], np.bincount(row_of_pixel[judged], pixel_odds[judged]) / pixels / 2, atol=1e-4
    )
    assert np.isfinite(cues).all()
