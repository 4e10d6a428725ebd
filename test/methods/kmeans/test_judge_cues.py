import cv2
import numpy as np
import pytest

from uw_segmentation.methods.kmeans.level_cues import LEVEL_CUES, SURE_ODDS, level_groups
from uw_segmentation.methods.kmeans.quantizer import histogram, quantize
from uw_segmentation.methods.kmeans.tile_cues import describe_tiles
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
    np.testing.assert_allclose(
        describe_tiles(view).cues[:4, :, 1:-1], 0.8 * np.log(means[..., 1:-1] + 0.3) - 0.5, atol=1e-4
    )


def test_colour_and_place_cues(view):
    cues, colors, gradients = describe_tiles(view)
    blue, green, red = color = colors.transpose(2, 0, 1).astype(float)
    np.testing.assert_allclose(gradients, (np.exp((cues[4:6] + 0.5) / 0.8) - 0.3).sum(axis=0), rtol=1e-4)
    smoothness = 1 / (gradients + 0.5) ** 2
    water = (color * smoothness).sum(axis=(1, 2), keepdims=True) / smoothness.sum()
    y, x = np.mgrid[-1:1:5j, -1:1:40j]
    expected = [
        np.log(blue + green + red + 12) - 5.5,
        2 * np.log((blue + 16) / (green + 16)),
        np.log((red + 16) / (green + 16)),
        *2 * np.log((color + 8) / (water + 8)),
        np.log(np.abs(color - water).sum(axis=0) + 4) - 4,
        0.4 * np.log(smoothness.mean() / smoothness),
        (blue - green) / 40,
        (red - green) / 80,
        y,
        x * x + y * y - 0.7,
    ]
    np.testing.assert_allclose(cues[20:], expected, atol=1e-4)


def test_each_level_of_each_uncertain_tile_that_is_not_flat_gets_one_row_of_cues(view):
    tiles, levels = describe_tiles(view), quantize(histogram(view.grey), 2)
    tile_odds = np.random.default_rng(1).uniform(-4, 4, tiles.gradients.shape).astype(np.float32)
    least_gradient = float(np.quantile(tiles.gradients, 0.3))
    groups = level_groups(view, levels, tiles, tile_odds, least_gradient)
    numbers = np.full(view.grey.shape, -1, np.float32)
    groups.add(np.arange(1, len(groups.cues) + 1, dtype=np.float32), numbers)

    y, x = np.indices(view.grey.shape) // TILE
    judged = ((np.abs(tile_odds) < SURE_ODDS) & (tiles.gradients >= least_gradient))[y, x]
    keys = np.stack([y, x, levels.of_grey[view.grey], numbers])[:, judged]
    assert np.unique(keys, axis=1).shape[1] == np.unique(keys[:3], axis=1).shape[1] == len(groups.cues)
    assert (numbers[~judged] == -1).all()
    assert np.isfinite(groups.cues).all()

    group_of_pixel = numbers[judged].astype(int)
    pixels = np.bincount(group_of_pixel)

    def mean_of(plane):
        return np.bincount(group_of_pixel, plane[judged]) / pixels

    grey = np.pad(view.grey.astype(float), 1, 'edge')
    across, down = np.abs(grey[1:-1, 2:] - grey[1:-1, :-2]), np.abs(grey[2:, 1:-1] - grey[:-2, 1:-1])
    weight = (1 / (1 + np.exp(tile_odds[..., None]))) ** 3 + 1e-4
    water = cv2.GaussianBlur(tiles.colors * weight, (5, 5), 1.2) / cv2.GaussianBlur(weight, (5, 5), 1.2)[..., None]
    to_water = sum(mean_of(plane) ** 2 for plane in (view.bgr - water[y, x]).transpose(2, 0, 1))
    expected = {
        'pixel_count': np.log(pixels / 10),
        'brightness': np.log(mean_of(view.bgr.mean(axis=2)) / 100 + 0.05),
        'gradient': np.log((mean_of(across + down) + 1) / 10),
        'smd2': np.log(np.sqrt(mean_of(across * down) + 1) / 4),
        'water_distance': np.log(np.sqrt(to_water + 4) / 24),
        'tile_odds': mean_of(tile_odds[y, x]) / 2,
        'neighbourhood_odds': mean_of(cv2.blur(tile_odds, (3, 3))[y, x]) / 2,
        'group_odds': mean_of(cv2.resize(tile_odds, (320, 40))) / 2,
    }
    for name, values in expected.items():
        np.testing.assert_allclose(groups.cues[:, LEVEL_CUES.index(name)], values, atol=1e-4, err_msg=name)
