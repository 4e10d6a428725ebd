"""An iterator goes in, and the same items come out, made ahead on another thread.

This overlaps the stages of a run, since decoders, kernels and encoders all release the GIL.
"""

import contextlib
import queue
import threading
from collections.abc import Generator, Iterator
from typing import TypeVar

Item = TypeVar('Item')

_ITEMS_AHEAD = 3


@contextlib.contextmanager
def read_ahead(items: Iterator[Item]) -> Iterator[Iterator[Item]]:
    """The same items and errors, produced a few ahead on another thread."""
    ready: queue.Queue[tuple[Item] | BaseException] = queue.Queue(_ITEMS_AHEAD)
    stopped = threading.Event()

    def produce() -> None:
        try:
            while not stopped.is_set():
                ready.put((next(items),))
        except BaseException as error:
            ready.put(error)
        finally:
            if isinstance(items, Generator):
                items.close()

    def consume() -> Iterator[Item]:
        while isinstance(taken := ready.get(), tuple):
            yield taken[0]
        if not isinstance(taken, StopIteration):
            raise taken

    producer = threading.Thread(target=produce, daemon=True)
    producer.start()
    try:
        yield consume()
    finally:
        stopped.set()
        with contextlib.suppress(queue.Empty):
            while True:
                ready.get_nowait()
        producer.join()
