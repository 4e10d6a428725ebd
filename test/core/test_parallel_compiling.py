import importlib
import os
import sys

import pytest

from uw_segmentation.core import parallel_compiling

_PARTS = """
import os, pathlib, time
from uw_segmentation.core.kernels import kernel

here = pathlib.Path(__file__).parent

@kernel
def one():
    return 1

@kernel
def two():
    return 2

def first():
    one()
    while not (here / 'started').exists():
        time.sleep(0.01)

def second():
    with (here / 'started').open('a') as file:
        print(os.getpid(), file=file)
    two()
"""


@pytest.fixture
def parts(tmp_path, monkeypatch):
    (tmp_path / 'two_parts.py').write_text(_PARTS)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(parallel_compiling, 'core_count', lambda: 2)
    yield importlib.import_module('two_parts')
    del sys.modules['two_parts']


def test_another_process_compiles_a_part_and_none_starts_once_all_is_compiled(parts, tmp_path):
    for _ in range(2):
        parallel_compiling.compile_in_parallel([parts.first, parts.second])
    other, *ours = map(int, (tmp_path / 'started').read_text().split())
    assert other != os.getpid()
    assert ours == [os.getpid()] * 2
    assert (sum(parts.two.stats.cache_hits.values()), sum(parts.two.stats.cache_misses.values())) == (1, 0)
