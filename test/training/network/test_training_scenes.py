import numpy as np
import pytest

pytest.importorskip('torch', reason='needs PyTorch: pip install ".[train]"')

import torch

from uw_segmentation.training.network.scenes import Scenes
from uw_segmentation.training.network.stock import read_photographs
from uw_segmentation.training.network.water import varied


def test_labels_and_features_follow_the_animals_through_warping_and_pasting(classed_photographs):
    photographs = read_photographs(classed_photographs)[:2]  # too few for drawn backdrops
    for photograph in photographs:
        photograph[..., :3] = np.where(photograph[..., 4:], 255, 0)
    torch.manual_seed(0)
    animals = torch.tensor(np.stack(photographs)[:, None, ..., 4]) / 255
    scenes = Scenes(photographs, torch.nn.functional.avg_pool2d(animals, 4))  # features that say where the animal is
    pictures, shares, features, described = scenes.batch(16, (96, 128), zoom=0.6)
    assert torch.allclose(shares.sum(1), torch.tensor(1.0), atol=1e-4)
    brightness = pictures.mean(1)
    assert brightness[shares[:, 0] > 0.999].max() < 0.01
    assert (brightness[shares[:, 2] > 0.999] > 0.01).float().mean() > 0.99
    own = described > 0.999
    assert 0.5 < own.float().mean() < 1
    in_middle = shares[:, 2, 8::16, 8::16][own] > 0.5
    assert ((features[:, 0][own] > 0.5) & in_middle).sum() > 0.85 * in_middle.sum() > 0
    assert not features[:, 0][own & (torch.nn.functional.max_pool2d(shares[:, 2], 16) == 0)].any()


def test_other_water_changes_the_colours_and_leaves_things_in_place():
    torch.manual_seed(0)
    pictures = torch.full((40, 3, 64, 96), 0.6)
    pictures[..., 28:36, 44:52] = 0.1
    changed = varied(pictures)
    assert 0 <= changed.min() <= changed.max() <= 1
    assert changed.mean((2, 3)).std() > 0.1
    darker = changed[..., 30:34, 46:50].mean((1, 2, 3)) < changed[..., 22:26, 46:50].mean((1, 2, 3))
    assert darker.float().mean() > 0.9


def test_a_folder_without_animals_is_refused(tmp_path):
    with pytest.raises(ValueError, match='needs images/ and classes/'):
        read_photographs(tmp_path)
