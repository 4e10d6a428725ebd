"""Gives the kernel cache and ROS's logs a folder to write to, for when the home folder is read-only."""

import functools
import os
import stat
import tempfile
from pathlib import Path


@functools.cache
def private_folder() -> Path:
    """A temporary folder that only this user can write to, and the same one each time where that is safe."""
    user = os.getuid() if hasattr(os, 'getuid') else 0
    folder = Path(tempfile.gettempdir(), f'uw_segmentation-{user}')
    try:
        folder.mkdir(mode=0o700)
    except FileExistsError:
        found = folder.lstat()
        if not stat.S_ISDIR(found.st_mode) or found.st_uid != user or found.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
            return Path(tempfile.mkdtemp(prefix='uw_segmentation-'))
    return folder
