import subprocess
import sys
import threading

import cv2
import pytest

from uw_segmentation.core import kernels


@pytest.mark.parametrize(
    ('rows', 'pixels', 'threads', 'count'),
    [(1080, 1920 * 1080, 0, 4), (1080, 1920 * 1080, 3, 3), (1080, 1920 * 1080, 99, 4), (2, 10**7, 0, 2), (9, 81, 0, 1)],
)
def test_bands_cover_each_row_once_on_the_threads_that_the_work_merits(monkeypatch, rows, pixels, threads, count):
    monkeypatch.setattr(kernels, 'core_count', lambda: 4)
    bands = []
    kernels.in_bands(lambda first, end: bands.append((first, end, threading.get_ident())), rows, pixels, threads)
    assert [row for first, end, _ in sorted(bands) for row in range(first, end)] == list(range(rows))
    assert len(bands) == count
    assert [thread for *_, thread in bands].count(threading.get_ident()) == 1


def test_opencv_gets_no_more_threads_than_there_are_cores():
    before = cv2.getNumThreads()
    try:
        for threads, expected in ((1, 1), (999, kernels.core_count())):
            kernels.limit_opencv_threads(threads)
            assert cv2.getNumThreads() == expected
    finally:
        cv2.setNumThreads(before)


def test_an_old_coverage_does_not_keep_numba_from_loading(tmp_path):
    (tmp_path / 'coverage.py').write_text('from types import SimpleNamespace\ntypes = SimpleNamespace()\n')
    for first in ('', 'import coverage;'):
        script = f'{first}import uw_segmentation.core.kernels, coverage; assert coverage.types'
        subprocess.run([sys.executable, '-c', script], cwd=tmp_path, check=True)
