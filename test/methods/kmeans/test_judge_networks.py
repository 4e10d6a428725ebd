"""The shipped graphs, given any weights, compute what docs/stills.md says that a judge file means."""

import multiprocessing
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import uw_segmentation as uw
from uw_segmentation.media.demo import DemoScene
from uw_segmentation.methods.kmeans.network import LAYERS, Networks


@pytest.fixture(scope='module')
def networks():
    random = np.random.default_rng(0)
    return Networks(
        {name: random.normal(0, (2 / shape[1]) ** 0.5, shape).astype(np.float32) for name, shape in LAYERS.items()}
    )


def layer(weights, name, inputs):
    outputs = inputs @ weights[name][:, :-1].T + weights[name][:, -1]
    return outputs[..., 0] if name.endswith('_out') else outputs.clip(0)


def convolved(weights, name, grid):
    rows, columns, _ = grid.shape
    padded = np.pad(grid, ((1, 1), (1, 1), (0, 0)))
    return layer(weights, name, np.dstack([padded[y : y + rows, x : x + columns] for y, x in np.ndindex(3, 3)]))


def unet(weights, grid, depth=0):
    rows, columns, _ = grid.shape
    grid = convolved(weights, f'down{depth}', grid)
    if depth:
        grid = convolved(weights, f'across{depth}', grid)
    if depth < 3:
        even = np.pad(grid, ((0, rows % 2), (0, columns % 2), (0, 0)))
        coarse = unet(weights, sum(even[y::2, x::2] for y, x in np.ndindex(2, 2)) / 4, depth + 1)
        grid = grid + coarse.repeat(2, axis=0).repeat(2, axis=1)[:rows, :columns]
    return convolved(weights, f'up{depth}', grid)


@pytest.mark.parametrize('short_side', range(1, 41))
def test_the_tile_network_on_every_grid_that_a_frame_can_have(networks, short_side):
    weights = networks.weights
    for grid in ((short_side, 40), (40, short_side)):
        cues = np.random.default_rng(short_side).standard_normal((32, *grid), np.float32)
        expected = layer(weights, 'tile_out', unet(weights, layer(weights, 'tile_in', cues.transpose(1, 2, 0))))
        np.testing.assert_allclose(networks.tile_odds(cues), expected, atol=1e-3)


@pytest.mark.parametrize('groups', [0, 1, 777])
def test_the_level_network(networks, groups):
    cues = np.random.default_rng(groups).standard_normal((groups, 16), np.float32)
    expected = layer(networks.weights, 'level_out', layer(networks.weights, 'level_in', cues))
    assert networks.level_corrections(cues).shape == (groups,)
    np.testing.assert_allclose(networks.level_corrections(cues), expected, atol=1e-4)


def mask_of(picture):
    return uw.create('kmeans', threads=1).process(picture).mask


def test_threads_and_forked_children_share_an_open_judge():
    pictures = [DemoScene(160, 90, seed=seed).frame(0).image for seed in range(4)] * 3
    expected = list(map(mask_of, pictures))
    with ThreadPoolExecutor(4) as threads:
        np.testing.assert_array_equal(list(threads.map(mask_of, pictures)), expected)
    with multiprocessing.get_context('fork').Pool(2) as children:
        np.testing.assert_array_equal(children.map_async(mask_of, pictures).get(timeout=60), expected)


def test_segmenting_loads_no_training_library():
    program = (
        'import sys, numpy, uw_segmentation as uw; uw.create("kmeans").process(numpy.zeros((9, 9, 3), "uint8"));'
        'print(*sys.modules)'
    )
    loaded = set(subprocess.check_output([sys.executable, '-c', program], text=True).split())
    assert 'onnxruntime' in loaded
    assert not loaded & {'torch', 'onnx', 'onnxscript', 'uw_segmentation.training'}
