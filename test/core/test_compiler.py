import gc
import itertools
import sys

import numba
import numpy as np
import pytest

from uw_segmentation.core.compiler import Compiler

compiled = numba.njit(pipeline_class=Compiler)


def _numbers(a, b):
    return min(a, b), max(a, b, 1), int(a), int(b), int(a > b)


@pytest.mark.parametrize(('first', 'second'), [(np.uint8, np.int32), (np.float32, np.uint64)])
def test_extremes_and_whole_numbers_have_the_values_and_types_that_numba_gives(first, second):
    ours, plain = compiled(_numbers), numba.njit(_numbers)
    for a, b in itertools.permutations((0.0, 2.75, 200.0), 2):
        assert ours(first(a), second(b)) == plain(first(a), second(b))
    assert ours.nopython_signatures == plain.nopython_signatures


def test_new_arrays_have_their_shape_and_type_and_outlive_the_call():
    @compiled
    def make(like, length):
        return np.zeros((2, length, 3), np.int16), np.zeros(length), np.empty(like.shape, dtype=like.dtype)

    for length in (0, 5, 5):
        made = make(np.empty((4, 1), np.uint8), np.int32(length))
        assert [(one.shape, one.dtype) for one in made] == [((2, length, 3), 'i2'), ((length,), 'f8'), ((4, 1), 'u1')]
        assert all(one.flags.c_contiguous for one in made)
        assert not made[0].any() and not made[1].any()
        made[0][:] = made[1][:] = 7  # the next call may get this memory


def _borrows(table):
    for row in table:
        row[1:][0] = len(row)


def _picks(table):
    table[0, 0] = table[table[0] > 0][0, 1]


def _gives_back(table):
    return table[1]


@pytest.mark.parametrize('function', [_borrows, _picks, _gives_back])
def test_references_are_counted_only_where_an_array_is_made_or_handed_on(function):
    table, expected, kernel = np.arange(4).reshape(2, 2).copy(), np.arange(4).reshape(2, 2), compiled(function)
    before = sys.getrefcount(table)
    assert np.array_equal(kernel(table), function(expected))
    assert np.array_equal(table, expected)
    assert sys.getrefcount(table) == before
    counts = 'NRT_adapt_ndarray_from_python' in kernel.inspect_llvm(kernel.signatures[0])
    assert counts == (function is not _borrows)
    assert gc.isenabled()
