import os
import subprocess
import sys
import tempfile

import pytest

from uw_segmentation.core.private_folder import private_folder

pytestmark = pytest.mark.skipif(not hasattr(os, 'getuid'), reason='needs POSIX permissions')


def test_kernels_are_cached_there_when_neither_package_nor_home_is_writable(tmp_path):
    (tmp_path / 'script.py').write_text(
        'from uw_segmentation.core.kernels import kernel\n'
        '@kernel\ndef double(x): return 2 * x\n'
        'print(double(21), sum(double.stats.cache_hits.values()))'
    )
    for blocked in ('__pycache__', 'home'):
        (tmp_path / blocked).write_text('Not even root can make a folder in here.')
    environment = {
        name: value for name, value in os.environ.items() if name not in ('NUMBA_CACHE_DIR', 'XDG_CACHE_HOME')
    }
    environment |= {'HOME': str(tmp_path / 'home'), 'TMPDIR': str(tmp_path)}
    command = [sys.executable, tmp_path / 'script.py']
    assert [subprocess.check_output(command, env=environment).split() for _ in range(2)] == [
        [b'42', b'0'],
        [b'42', b'1'],
    ]


@pytest.mark.parametrize('fault', ['open to all', 'a link'])
def test_a_folder_that_others_may_control_is_not_used(tmp_path, monkeypatch, fault):
    monkeypatch.setattr(tempfile, 'tempdir', str(tmp_path))
    usual = private_folder.__wrapped__()
    assert private_folder.__wrapped__() == usual
    if fault == 'a link':
        usual.symlink_to(usual.rename(tmp_path / 'elsewhere'))
    else:
        usual.chmod(0o777)
    other = private_folder.__wrapped__()
    assert other != usual
    assert other.stat().st_mode & 0o777 == 0o700
