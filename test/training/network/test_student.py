import numpy as np
import pytest

pytest.importorskip('torch', reason='needs PyTorch: pip install ".[train]"')

import torch

from uw_segmentation.core.networks import open_network
from uw_segmentation.media.demo import DemoScene
from uw_segmentation.methods.network.levels import levelled_bytes
from uw_segmentation.methods.network.model import SHIPPED
from uw_segmentation.training.network.export import from_onnx, to_onnx
from uw_segmentation.training.network.student import Student

PICTURE = DemoScene(160, 96).frame(9).image
BATCH = torch.tensor(PICTURE).permute(2, 0, 1)[None] / 255


def scores_of(model):
    return open_network(model).run(None, {'picture': levelled_bytes(PICTURE)[None]})[0]


def test_the_shipped_file_reads_back_as_the_network_that_it_runs():
    student, scores = from_onnx(SHIPPED.read_bytes()), scores_of(SHIPPED.read_bytes())
    assert np.abs(student(BATCH).detach().numpy() - scores).mean() < 0.05 * scores.std()
    assert np.abs(scores_of(to_onnx(student)) - scores).mean() < 0.02 * scores.std()


def test_rounding_to_8_bits_keeps_what_the_network_computes():
    torch.manual_seed(0)
    student = Student().eval()
    with torch.no_grad():
        for layer in student.layers.values():
            for statistic in (layer.norm.weight, layer.norm.running_var):
                statistic.uniform_(0.7, 1.3)
            for statistic in (layer.norm.bias, layer.norm.running_mean):
                statistic.normal_(0, 0.1)
        exact = student(BATCH).numpy()
    student.quantise(BATCH)
    assert np.abs(scores_of(to_onnx(student)) - exact).mean() < 0.1 * exact.std()
