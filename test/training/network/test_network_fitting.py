import sys

import cv2
import numpy as np
import pytest

pytest.importorskip('torch', reason='needs PyTorch: pip install ".[train]"')

from onnx_models import color_model

import uw_segmentation as uw
from uw_segmentation.cli.main import main
from uw_segmentation.evaluation.scores import Confusion
from uw_segmentation.media.demo import DemoScene
from uw_segmentation.methods.network.model import SHIPPED
from uw_segmentation.training.examples import Example
from uw_segmentation.training.network.fitter import NetworkFitter
from uw_segmentation.training.settings import FitSettings


def with_sponge(seed):
    """A yellow block on the seabed is all that this user wants found."""
    image, truth = DemoScene(224, 160, seed=seed).frame(0).image.copy(), np.zeros((160, 224), np.uint8)
    left = 20 + 27 * (seed % 6)
    truth[100:150, left : left + 40] = 255
    image[truth > 0] = image[truth > 0] // 2 + np.uint8([0, 90, 100])
    return Example(image, truth, np.full_like(truth, 255))


def iou(model, example):
    mask = uw.create('network', model=model, working_size=224).process(example.image).mask
    return Confusion.of(mask, example.truth).scores()['iou']


@pytest.mark.slow
def test_a_fit_learns_what_the_masks_mark(tmp_path):
    NetworkFitter(FitSettings(epochs=32)).fit([with_sponge(seed) for seed in range(4)], tmp_path / 'mine.onnx')
    assert iou(tmp_path / 'mine.onnx', with_sponge(10)) > iou(SHIPPED, with_sponge(10)) + 0.2


@pytest.mark.slow
def test_the_command_goes_on_from_the_shipped_model_and_needs_no_pretrained_one(tmp_path, monkeypatch, capsys):
    for name in ('timm', 'transformers', 'torchvision'):
        monkeypatch.setitem(sys.modules, name, None)
    for seed in range(2):
        for name, picture in (('images', with_sponge(seed).image), ('masks', with_sponge(seed).truth)):
            (tmp_path / name).mkdir(exist_ok=True)
            cv2.imwrite(str(tmp_path / name / f'{seed}.png'), picture)
    out = tmp_path / 'mine.onnx'
    assert main(['fit', str(tmp_path), '--method', 'network', '--epochs', '1', '--keep-loser', '--out', str(out)]) == 0
    assert 'Keep the model in the package' in capsys.readouterr().out
    assert out.read_bytes() != SHIPPED.read_bytes()
    picture = DemoScene(320, 180).frame(9).image
    ours, shipped = (uw.create('network', model=model).process(picture).mask for model in (out, SHIPPED))
    assert Confusion.of(ours, shipped).scores()['iou'] > 0.7


def test_only_a_model_like_the_shipped_one_can_be_the_start(tmp_path):
    with pytest.raises(ValueError, match='too large to be fitted from random'):
        NetworkFitter(FitSettings(start='random'))
    with pytest.raises(ValueError, match='another kind of model'):
        NetworkFitter(FitSettings(start=str(color_model(tmp_path / 'mine.onnx'))))
