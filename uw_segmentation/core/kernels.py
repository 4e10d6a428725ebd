"""How kernels are compiled, cached and spread over threads. Python functions go in; compiled ones come out.

Kernels release the GIL and run on bands of rows in plain threads. Numba's own `prange` is not
used: depending on its threading layer it aborts on concurrent calls or kills forked children.
"""

import contextlib
import functools
import os
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar, cast

import cv2
from numpy.typing import NDArray

from .private_folder import private_folder


@contextlib.contextmanager
def _without_coverage() -> Iterator[None]:
    """Numba imports `coverage` wherever it is installed, and fails on releases such as Ubuntu 24.04's 7.4.

    It needs it only under NUMBA_JIT_COVERAGE.
    """
    loaded = sys.modules.get('coverage')
    sys.modules['coverage'] = None  # type: ignore[assignment]  # this makes its import fail
    try:
        yield
    finally:
        del sys.modules['coverage']
        if loaded:
            sys.modules['coverage'] = loaded


with contextlib.nullcontext() if os.environ.get('NUMBA_JIT_COVERAGE') else _without_coverage():
    import numba

    from .compiler import Compiler
    from .compiler import on_compile as on_compile

Function = TypeVar('Function', bound=Callable[..., Any])
Array = TypeVar('Array', bound=NDArray[Any])

_OPTIONS = {'nogil': True, 'error_model': 'numpy', 'fastmath': True}
# Waking a thread costs about as much as a simple kernel spends on this many pixels.
_PIXELS_PER_THREAD = 200_000
_OPENCV_DEFAULT_THREADS = -1


def kernel(function: Function) -> Function:
    """Compile on first call, and cache on disk. A kernel and its callees must share a file."""
    compiler = numba.njit(cache=True, no_cfunc_wrapper=True, pipeline_class=Compiler, **_OPTIONS)
    try:
        return cast(Function, compiler(function))
    except RuntimeError:
        # Neither the package nor the home folder is writable. The cache is pickled, so it must not be shared.
        numba.config.CACHE_DIR = os.environ['NUMBA_CACHE_DIR'] = str(private_folder() / 'kernels')
        return cast(Function, compiler(function))


def inlined(function: Function) -> Function:
    """Compile a kernel's helper into its callers."""
    return cast(Function, numba.njit(inline='always', **_OPTIONS)(function))


def read_only(array: Array) -> Array:
    """A contiguous, read-only view or copy: Numba compiles anew for each other kind of array."""
    flags = array.flags
    if flags.c_contiguous and not flags.writeable:
        return array
    view = array.view() if flags.c_contiguous else array.copy()
    view.setflags(write=False)
    return view


@functools.cache
def core_count() -> int:
    return int(numba.config.NUMBA_DEFAULT_NUM_THREADS)


def limit_opencv_threads(threads: int) -> None:
    """Apply the `threads` parameter to OpenCV. Its count belongs to the process, so only nodes and commands set it."""
    count = min(threads, core_count()) or _OPENCV_DEFAULT_THREADS
    if cv2.getNumThreads() != count:  # a needless change could crash a job on another thread
        cv2.setNumThreads(count)


@functools.cache
def _pool(_process_id: int) -> ThreadPoolExecutor:
    # One for each process, since a forked child inherits a pool but not its threads.
    return ThreadPoolExecutor(core_count(), 'uw_segmentation')


def release_threads() -> None:
    """End the threads of the kernels and of OpenCV, while no frame is being processed. They return when needed."""
    _pool(os.getpid()).shutdown()
    _pool.cache_clear()
    limit_opencv_threads(1)


def in_bands(band_kernel: Callable[..., Any], rows: int, pixels: int, threads: int, *arguments: Any) -> None:
    """Call `band_kernel(first_row, end_row, *arguments)` over `rows`, on the threads that `pixels` of work merit."""
    bands = max(1, min(threads or core_count(), core_count(), pixels // _PIXELS_PER_THREAD, rows))
    others = [
        _pool(os.getpid()).submit(band_kernel, rows * band // bands, rows * (band + 1) // bands, *arguments)
        for band in range(1, bands)
    ]
    band_kernel(0, rows // bands, *arguments)
    for other in others:
        other.result()
