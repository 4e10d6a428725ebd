import numpy as np
import pytest

pytest.importorskip('torch', reason='needs PyTorch: pip install ".[train]"')

import torch

from uw_segmentation.media.demo import DemoScene
from uw_segmentation.methods.kmeans import network
from uw_segmentation.methods.kmeans.judge_file import load_judge
from uw_segmentation.training.examples import Example
from uw_segmentation.training.judge.export import export_graphs
from uw_segmentation.training.judge.fitting import fit
from uw_segmentation.training.judge.networks import LevelNetwork, TileNetwork
from uw_segmentation.training.settings import FitSettings


def assert_pytorch_agrees_with(networks):
    tiles, levels = TileNetwork(networks.weights).eval(), LevelNetwork(networks.weights).eval()
    torch.manual_seed(0)
    with torch.no_grad():
        for grid in ((30, 40), (40, 23), (1, 40)):
            cues = torch.randn(32, *grid)
            np.testing.assert_allclose(networks.tile_odds(cues.numpy()), tiles(cues[None])[0], atol=1e-3)
        cues = torch.randn(50, 16)
        np.testing.assert_allclose(networks.level_corrections(cues.numpy()), levels(cues), atol=1e-4)


def test_the_shipped_graphs_are_the_networks_that_are_trained():
    assert_pytorch_agrees_with(load_judge('fitted').networks)


def test_exported_graphs_take_a_judges_weights_and_name_no_path(tmp_path, monkeypatch):
    export_graphs(tmp_path)
    for name in ('TILE_GRAPH', 'LEVEL_GRAPH'):
        exported = tmp_path / getattr(network, name).name
        assert b'.py' not in exported.read_bytes() + getattr(network, name).read_bytes()
        monkeypatch.setattr(network, name, exported)
    assert_pytorch_agrees_with(network.Networks(load_judge('fitted').networks.weights))


def example(width, height):
    frame = DemoScene(width, height).frame(0)
    return Example(frame.image, frame.not_water, np.full_like(frame.not_water, 255))


def test_pictures_of_mixed_shapes_move_every_layer_a_little_and_leave_the_starting_judge_alone():
    start = {name: matrix.copy() for name, matrix in load_judge('fitted').networks.weights.items()}
    examples = [example(320, 240), example(184, 320), example(320, 96)]
    fitted = fit(examples, load_judge('fitted').networks.weights, FitSettings(epochs=2, threads=1))
    for name, matrix in start.items():
        assert 1e-5 < np.abs(fitted[name] - matrix).max() < 0.01
        np.testing.assert_array_equal(load_judge('fitted').networks.weights[name], matrix)
