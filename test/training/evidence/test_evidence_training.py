import numpy as np
import pytest

from uw_segmentation.methods.gsm.network import BYTE_ZERO, NEUTRAL_BETA, SHIPPED, EvidenceNetwork
from uw_segmentation.methods.gsm.spatial.labelling import EVIDENCE_PER_LOG_ODDS

torch = pytest.importorskip('torch', reason='needs PyTorch: pip install ".[train]"')

from uw_segmentation.training.evidence.export import to_onnx  # noqa: E402
from uw_segmentation.training.evidence.fitting import Plan, train  # noqa: E402
from uw_segmentation.training.evidence.unet import BYTE_STEP, UNet  # noqa: E402


def test_the_exported_model_gives_the_networks_odds():
    torch.manual_seed(0)
    random, network = np.random.default_rng(0), UNet()
    planes = [random.integers(256, size=shape, dtype=np.uint8) for shape in ((20, 48, 80), (8, 24, 40))]
    inputs = [(torch.from_numpy(each).permute(1, 2, 0)[None].float() - BYTE_ZERO) * BYTE_STEP for each in planes]
    expected = network(*inputs)[0].detach().numpy()
    found = EvidenceNetwork(to_onnx(network, *inputs), 48, 80).weigh(*planes, NEUTRAL_BETA) / EVIDENCE_PER_LOG_ODDS
    assert np.abs(found - expected).max() < 0.1 < expected.std()


def test_training_learns_and_resumes(classed_photographs, tmp_path, capsys):
    out = tmp_path / 'evidence.onnx'
    for rounds in (1, 2):
        train(classed_photographs, out, Plan(rounds, clips=1, steps=2, batch=4, kept=200), workers=1)
    lines = capsys.readouterr().out.splitlines()
    assert [line.split(':')[0] for line in lines] == ['round 1 of 1', 'round 2 of 2']
    trained = torch.load(out.with_suffix('.checkpoint'))[1][0]['stem.weight']
    torch.manual_seed(0)
    assert 0 < (trained - UNet().stem.weight).abs().max() < 0.1
    assert out.stat().st_size == pytest.approx(SHIPPED.stat().st_size, rel=0.02)
