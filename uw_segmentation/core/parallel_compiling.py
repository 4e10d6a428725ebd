"""Compiles on several cores. Functions that each run their own kernels go in; those kernels come out ready to call.

Numba compiles one kernel at a time in a process. So other processes run some of the functions, and this one then finds
their kernels in the cache.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from .kernels import core_count, on_compile


def compile_in_parallel(parts: Sequence[Callable[[], object]]) -> None:
    """Call each part. No process is started unless a kernel is missing from the cache.

    This process works from the first part on, and the others from the last back. All but the first must pickle.
    """
    waiting, handed_out = list(range(len(parts))), dict[int, Future[None]]()
    helpers = ThreadPoolExecutor(max(1, core_count() - 1))

    def hand_out() -> None:
        while waiting and core_count() > 1:
            index = waiting.pop()
            handed_out[index] = helpers.submit(_call_in_process, parts[index])

    try:
        with on_compile(hand_out):
            for index, part in enumerate(parts):
                if index not in handed_out:
                    waiting.remove(index)
                elif not handed_out[index].cancel():
                    handed_out[index].exception()  # waits. What failed there is compiled here
                part()
    finally:
        helpers.shutdown(wait=False, cancel_futures=True)


def _call_in_process(part: Callable[[], object]) -> None:
    command, environment = [sys.executable, '-m', __name__], os.environ | {'PYTHONPATH': os.pathsep.join(sys.path)}
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, 0, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, env=environment) as process:
        assert process.stdin
        process.stdin.write(pickle.dumps(part))
        process.wait()


def _serve() -> None:
    """Call the part that comes on standard input. The input ends with the parent, and then so does this process."""
    part = pickle.load(sys.stdin.buffer)
    threading.Thread(target=lambda: (os.read(0, 1), os._exit(1)), daemon=True).start()
    part()
    os._exit(0)  # tidying up the compiler would keep the parent waiting


if __name__ == '__main__':
    _serve()
