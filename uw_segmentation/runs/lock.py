"""Keeps two commands from writing to one folder. The system frees the lock of a command that is killed."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

_LOCK_FILE = '.uw-seg.lock'


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold the folder, or raise `ValueError` at once. A folder that this makes, and that stays empty, is removed."""
    if folder.exists() and not folder.is_dir():
        raise ValueError(f'--out accepts a folder, but {folder} is a file.')
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(str(folder / _LOCK_FILE))
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise ValueError(f'Another uw-seg is writing to {folder}. Wait for it, or choose another --out.') from None
    try:
        yield
    finally:
        # The file goes first: once released it may be the next command's. Windows refuses, and removes it on release.
        with contextlib.suppress(OSError):
            (folder / _LOCK_FILE).unlink()
        lock.release()
        if is_new:
            with contextlib.suppress(OSError):
                folder.rmdir()


def check_idle(folder: Path) -> None:
    """Raise `ValueError` if a command is writing to the folder."""
    if os.path.lexists(folder / _LOCK_FILE):  # Path.exists raises in a folder such as lost+found
        with locked(folder):
            pass
