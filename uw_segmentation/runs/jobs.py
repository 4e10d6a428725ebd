"""Runs jobs on this computer's cores or on a Dask cluster. Functions go in; each one's value or error comes out."""

import contextlib
import multiprocessing
import os
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from tqdm import tqdm

Value = TypeVar('Value')

_TICK_S = 0.25
# Into a log file, the bar is written less often.
_LOG_TICK_S = 2
_CONNECT_TIMEOUT_S = 10
_BAR = '{percentage:3.0f}%|{bar}| {desc}, {elapsed} spent, {remaining} left'


@dataclass(frozen=True)
class Workers:
    jobs: int = 0
    """How many run at once on this computer; 0 is one for each core."""
    scheduler: str = ''


class JobContext:
    """What a job is given: its share of the cores, and a way to report progress and to learn that it is cancelled.

    Progress goes through a small file, which threads, processes and clusters can all reach. Its removal cancels.
    """

    def __init__(self, file: Path, threads: int) -> None:
        self._file = file
        self._next_report_s = 0.0
        self.threads = threads
        """The job's share of the cores."""

    def report(self, share_done: float) -> None:
        """Raises `InterruptedError` when nobody waits any more."""
        if time.monotonic() >= self._next_report_s:
            self._next_report_s = time.monotonic() + _TICK_S
            try:
                with self._file.open('r+') as file:
                    file.write(f'{min(share_done, 1):.6f}')
            except FileNotFoundError:
                raise InterruptedError(f'This worker cannot see {self._file.parent}: is the storage shared?') from None

    def share_done(self) -> float:
        with contextlib.suppress(OSError, ValueError):
            return float(self._file.read_text())
        return 0.0


def run_jobs(
    jobs: Sequence[Callable[[JobContext], Value]],
    sizes: Sequence[float],
    workers: Workers,
    shared_folder: Path | None,
) -> Iterator[tuple[int, Value | BaseException]]:
    """Each job's index with its value or its error, as it ends. `sizes` weigh the jobs in the progress bar."""
    if not jobs:
        return
    with contextlib.ExitStack() as stack:
        executor, threads = stack.enter_context(_executor(workers, len(jobs)))
        # Entered later and so removed sooner: that stops the running jobs, which the executor then waits for.
        parent = shared_folder if workers.scheduler else None
        folder = stack.enter_context(tempfile.TemporaryDirectory('', '.uw-seg-', parent, ignore_cleanup_errors=True))
        if parent:
            shutil.copymode(parent, folder)  # the workers may be other users
        contexts, pending = {}, {}
        for index in sorted(range(len(jobs)), key=lambda index: -sizes[index]):  # a long job must not start last
            Path(folder, str(index)).touch()
            contexts[index] = JobContext(Path(folder, str(index)), threads)
            pending[executor.submit(jobs[index], contexts[index])] = index
        interval = _TICK_S if sys.stderr.isatty() else _LOG_TICK_S
        bar = stack.enter_context(
            tqdm(total=sum(sizes), bar_format=_BAR, delay=1, mininterval=interval, miniters=0, smoothing=0, leave=False)
        )
        next_update_s = 0.0
        while pending:
            for future in wait(pending, _TICK_S, FIRST_COMPLETED).done:
                bar.clear()
                yield pending.pop(future), future.exception() or future.result()
            if time.monotonic() < next_update_s:
                continue  # a sweep has thousands of files to read
            left = sum(sizes[index] * (1 - contexts[index].share_done()) for index in pending.values())
            bar.set_description_str(f'{len(jobs) - len(pending)} of {len(jobs)} done', refresh=False)
            bar.update(max(0, sum(sizes) - left - bar.n))
            next_update_s = time.monotonic() + _TICK_S / 2


def explain(error: BaseException) -> str:
    """One line on why a job failed."""
    if isinstance(error, BrokenProcessPool):
        return 'Its worker process died, perhaps for lack of memory.'
    return str(error) if isinstance(error, ValueError | OSError) else f'{type(error).__name__}: {error}'


@contextlib.contextmanager
def _executor(workers: Workers, job_count: int) -> Iterator[tuple[Executor, int]]:
    """An executor, and the threads that each of its jobs may use."""
    if workers.scheduler:
        try:
            from distributed import Client
        except ImportError:
            raise ValueError('--scheduler needs Dask: pip install distributed') from None
        with Client(workers.scheduler, timeout=_CONNECT_TIMEOUT_S, set_as_default=False) as client:
            yield client.get_executor(pure=False), 1
        return
    from ..core.kernels import core_count

    at_once = min(workers.jobs or core_count(), job_count)
    executor = ThreadPoolExecutor(1) if job_count == 1 else _IsolatedProcesses(at_once)
    try:
        yield executor, max(1, core_count() // at_once)
    finally:
        executor.shutdown(cancel_futures=True)


class _IsolatedProcesses(ThreadPoolExecutor):
    """A process pool in which a crash costs one job. In `ProcessPoolExecutor` it fails all that are left."""

    def __init__(self, count: int) -> None:
        super().__init__(count)
        self._pools: dict[int, ProcessPoolExecutor] = {}

    def submit(self, job: Callable[..., Value], /, *arguments: Any, **keywords: Any) -> 'Future[Value]':
        return super().submit(self._in_own_process, job, *arguments, **keywords)

    def _in_own_process(self, job: Callable[..., Value], *arguments: Any, **keywords: Any) -> Value:
        thread = threading.get_ident()
        if thread not in self._pools:
            self._pools[thread] = ProcessPoolExecutor(1, multiprocessing.get_context('spawn'), _follow_parent)
        try:
            return self._pools[thread].submit(job, *arguments, **keywords).result()
        except BrokenProcessPool:
            del self._pools[thread]
            raise

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        super().shutdown(wait, cancel_futures=cancel_futures)
        for pool in self._pools.values():
            pool.shutdown(wait)


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and do not outlive it."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
