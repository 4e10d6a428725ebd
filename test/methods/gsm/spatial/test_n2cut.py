import numpy as np
import pytest

from uw_segmentation.core.kernels import read_only
from uw_segmentation.methods.gsm.spatial.n2cut import refine_n2cut


def energy(mask, image):
    """Radolko's equations 4 to 9, edge by edge."""
    pixels = np.arange(mask.size).reshape(mask.shape)
    first = np.concatenate([pixels[:, :-1].ravel(), pixels[:-1].ravel()])
    second = np.concatenate([pixels[:, 1:].ravel(), pixels[1:].ravel()])
    colors, labels = image.reshape(-1, 3).astype(int), mask.ravel() > 0
    distance = np.abs(colors[first] - colors[second]).sum(axis=1)
    weight = np.exp(-distance / (2 * distance.mean()))
    cut = weight[labels[first] != labels[second]].sum()
    ends_by_side = [(labels[first] == side).astype(int) + (labels[second] == side) for side in (False, True)]
    return sum(cut / (((ends * weight).sum() + 1) / (ends.sum() + 1)) for ends in ends_by_side)


@pytest.mark.parametrize('seed', range(20))
def test_the_energy_is_right_and_never_rises(seed):
    random = np.random.default_rng(seed)
    shape = random.integers(1, 30), random.integers(2, 30)
    image = read_only(random.integers(256, size=(*shape, 3), dtype=np.uint8))
    start = np.where(random.random(shape) < random.random(), 255, 0).astype(np.uint8)
    before = energy(start, image)
    for sweeps in range(1, 6):
        mask = start.copy()
        claimed = refine_n2cut(mask, image, sweeps, np.zeros(mask.shape, np.int8), 0, 30_000)
        assert claimed == pytest.approx(energy(mask, image), abs=1e-6)
        assert claimed <= before + 1e-6
        before = claimed


@pytest.mark.parametrize('size', [40, 400])
def test_specks_go_and_the_outline_snaps_to_the_edge_but_for_firm_pixels(size):
    random = np.random.default_rng(0)
    truth = np.zeros((size, size), np.uint8)
    truth[10:30, 8:32] = 255
    image = read_only((truth[..., None] // 2 + random.integers(12, size=(size, size, 3))).astype(np.uint8))
    mask = truth.copy()
    mask[3, 3] = mask[9, 12:14] = 255
    mask[20, 20] = mask[15:17, 8] = 0
    evidence = np.zeros(mask.shape, np.int8)
    mask[34, 34], evidence[34, 34] = 255, 9
    refine_n2cut(mask, image, 4, evidence, 8, 30_000)
    assert np.argwhere(mask != truth).tolist() == [[34, 34]]
