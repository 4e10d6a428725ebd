import logging
import math

import pytest

pytest.importorskip('torch', reason='needs PyTorch: pip install ".[train]"')

import torch

import uw_segmentation as uw
from uw_segmentation.training.network import distilling, student
from uw_segmentation.training.network.descent import progress
from uw_segmentation.training.network.stock import read_photographs


class PatchEncoder(torch.nn.Module):
    """One layer with the interface of a vision transformer, so that the test downloads nothing."""

    def __init__(self):
        super().__init__()
        self.patches = torch.nn.Conv2d(3, 128, 14, 14)

    def forward_features(self, pictures):
        return self.patches(pictures).flatten(2).transpose(1, 2)


@pytest.mark.slow
def test_a_stopped_distillation_goes_on_and_writes_a_model_that_runs(
    classed_photographs, tmp_path, monkeypatch, caplog
):
    def distil(teacher):
        plan = distilling.Plan(steps=1, batch=2, seconds=math.inf, hold_out=3, seed=0)
        distilling.Distillation(photographs, teacher, student.Student(), plan, out).run()

    def stop(*_):
        raise KeyboardInterrupt

    photographs, out = read_photographs(classed_photographs), tmp_path / 'new/model.onnx'
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(distilling, 'varied', stop)
        distil(PatchEncoder())
    with caplog.at_level(logging.INFO):
        distil(None)  # the checkpoint holds what the teacher saw
    assert 'Trained, after 1 steps' in caplog.text
    assert "Trained in 8 bits: the animals' IoU on 2 held-out photographs" in caplog.text
    assert list(out.parent.iterdir()) == [out]
    assert uw.create('network', model=out).process(photographs[0][..., :3]).mask.shape == (240, 320)


def test_a_deadline_runs_the_whole_schedule_in_fewer_steps(monkeypatch):
    clock = iter(range(100))
    monkeypatch.setattr('uw_segmentation.training.network.descent.time.monotonic', lambda: next(clock, 100))
    assert list(progress(1000, deadline=4)) == [0.25, 0.5, 0.75]
    assert list(progress(4, start=0.5)) == [0.625, 0.875]
