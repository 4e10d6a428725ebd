import numpy as np
import pytest

import uw_segmentation as uw
from uw_segmentation.methods.kmeans.judge_file import SHIPPED, load_judge, save_judge

WATER = np.full((48, 64, 3), (150, 100, 20), np.uint8)


def test_the_shipped_judge_is_small_plain_data_with_its_credit():
    assert SHIPPED.stat().st_size < 200_000
    with np.load(SHIPPED, allow_pickle=False) as archive:
        assert archive['format_version'] == 2
        assert 'SUIM' in str(archive['notes'])


def test_the_judge_parameter_takes_a_file_and_notices_a_rewritten_one(tmp_path):
    path, weights = tmp_path / 'my judge', load_judge('fitted').networks.weights
    save_judge(path, weights, '')
    assert not uw.create('kmeans', judge=path).process(WATER).mask.any()
    alarmist = np.zeros_like(weights['tile_out'])
    alarmist[:, -1] = 10
    save_judge(path, weights | {'tile_out': alarmist}, '')
    assert uw.create('kmeans', judge=path).process(WATER).mask.all()


@pytest.mark.parametrize('content', [b'', b'text', SHIPPED.read_bytes()[:5000]], ids=['empty', 'text', 'cut'])
def test_other_files_are_refused(tmp_path, content):
    (tmp_path / 'judge.npz').write_bytes(content)
    with pytest.raises(ValueError, match=r'judge accepts .*judge\.npz is not one'):
        uw.create('kmeans', judge=tmp_path / 'judge.npz')


def test_a_missing_file_is_named():
    with pytest.raises(ValueError, match=r'judge accepts .*papr cannot be read'):
        uw.create('kmeans', judge='papr')


@pytest.mark.parametrize(
    ('change', 'complaint'),
    [
        ({'format_version': 99}, 'format version 99'),
        ({'tile_in': np.zeros((2, 2))}, "layer 'tile_in'"),
        ({'level_out': np.full((1, 33), np.nan)}, "layer 'level_out'"),
        ({'notes': np.array([{}])}, 'is not one'),
    ],
)
def test_unsound_archives_are_refused(tmp_path, change, complaint):
    with np.load(SHIPPED) as archive:
        np.savez(tmp_path / 'judge.npz', **dict(archive) | change)
    with pytest.raises(ValueError, match=complaint):
        uw.create('kmeans', judge=tmp_path / 'judge.npz')
