import cv2
import numpy as np
import pytest

from uw_segmentation.core.kernels import read_only
from uw_segmentation.imaging.resampling import sampled_rows, shrink, upsample


@pytest.mark.parametrize('seed', range(20))
def test_shrinking_is_the_mean_of_each_block(seed):
    random = np.random.default_rng(seed)
    (height, width), factor, channels = random.integers(1, 70, 2), int(random.integers(2, 20)), (3,) * (seed % 2)
    frame = read_only(random.integers(256, size=(height, width, *channels), dtype=np.uint8))
    padded = np.pad(frame, [(0, -height % factor), (0, -width % factor), *[(0, 0)] * len(channels)], 'edge')
    blocks = padded.reshape(len(padded) // factor, factor, -1, factor, *channels)
    means = (blocks if factor < 8 else blocks[:, sampled_rows(factor)]).mean(axis=(1, 3))
    assert np.abs(shrink(frame, factor, 1) - means).max() <= 0.501


@pytest.mark.parametrize('factor', [8, 12, 23, 64, 65, 256])
def test_a_large_block_is_sampled_evenly_and_never_overflows(factor):
    rows = sampled_rows(factor)
    assert abs(rows.mean() - (factor - 1) / 2) <= 0.5
    assert np.diff(rows, append=factor + rows[0]).max() <= -(-factor // len(rows))
    assert (shrink(read_only(np.full((300, 300, 3), 255, np.uint8)), factor, 1) == 255).all()


@pytest.mark.parametrize('factor', [2, 3, 9])
def test_upsampling_finds_the_frames_own_edge(factor):
    truth = cv2.ellipse(np.zeros((301, 403), np.uint8), ((200, 150), (300, 140), 25), 255, -1)
    frame = read_only(np.where(truth[..., None], (40, 150, 255), (150, 110, 30)).astype(np.uint8))
    coarse = np.where(shrink(read_only(truth), factor, 1) > 127, 255, 0).astype(np.uint8)
    fine = upsample(coarse, read_only(shrink(frame, factor, 1)), frame, factor, 1)
    blocky = coarse.repeat(factor, 0).repeat(factor, 1)[:301, :403]
    assert (fine != truth).sum() < (blocky != truth).sum() / 10
