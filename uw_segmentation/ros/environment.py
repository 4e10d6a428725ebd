"""Sets up a ROS process. The user's environment goes in; one that suits camera frames comes out.

This imports no ROS.
"""

import contextlib
import ctypes
import os
import random
import signal
import tempfile
import threading
from pathlib import Path

from ..core.private_folder import private_folder
from .transport import PROFILE_VARIABLES, choose_profile, has_discovery_range

ENDS_WITH_INPUT = 'UW_SEG_ENDS_WITH_INPUT'
"""Set for a node whose standard input is a pipe from whatever started it. The node then never outlives that."""
_STANDARD_INPUT = 0
# From glibc's malloc.h.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_LARGEST_HEAP_BLOCK_BYTES, _FREE_HEAP_KEPT_BYTES = 32 << 20, 128 << 20
# The ports of higher domains collide with those that Linux hands out, and lower ones are popular.
_PRIVATE_DOMAINS = range(20, 102)
_WAYS_TO_OTHER_HOSTS = (
    'ROS_STATIC_PEERS',
    'ROS_DISCOVERY_SERVER',
    'FASTDDS_ENVIRONMENT_FILE',
    'FASTDDS_BUILTIN_TRANSPORTS',
    'CYCLONEDDS_URI',
    *PROFILE_VARIABLES,
)


def prepare_for_ros(sends_frames: bool = True) -> None:
    """Call this before `rclpy.init`. What the user chose stays as it is.

    A process that sends only masks and numbers takes less shared memory, where that is short.
    """
    choose_profile(sends_frames)
    logs = os.environ.get('ROS_LOG_DIR') or Path(os.environ.get('ROS_HOME') or '~/.ros', 'log')
    if not _is_writable(logs):  # ROS would refuse to start
        os.environ['ROS_LOG_DIR'] = str(private_folder() / 'log')
    _keep_freed_frames()
    if os.environ.pop(ENDS_WITH_INPUT, None):
        threading.Thread(target=_stop_when_input_closes, name='orphan_guard', daemon=True).start()


def _stop_when_input_closes() -> None:
    # `ros2 launch` leaves its nodes running if it is killed, or if a later line of the launch file fails.
    while os.read(_STANDARD_INPUT, 1):
        pass
    os.kill(os.getpid(), signal.SIGTERM)


def _keep_freed_frames() -> None:
    # rclpy copies each frame three times. Were those buffers handed back to the system, faulting them in again
    # would take longer than segmenting the frame.
    if mallopt := getattr(ctypes.CDLL(None), 'mallopt', None):
        mallopt(_M_MMAP_THRESHOLD, _LARGEST_HEAP_BLOCK_BYTES)
        mallopt(_M_TRIM_THRESHOLD, _FREE_HEAP_KEPT_BYTES)
        mallopt(_M_ARENA_MAX, 1)  # or each thread would keep frames of its own


def _is_writable(folder: str | Path) -> bool:
    with contextlib.suppress(OSError, RuntimeError):
        folder = Path(folder).expanduser()
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder):
            return True
    return False


def isolate() -> None:
    """Keep this process and its children off the network, and in a domain that is unlikely to be in use."""
    for variable in _WAYS_TO_OTHER_HOSTS:
        os.environ.pop(variable, None)
    os.environ['SKIP_DEFAULT_XML'] = '1'
    os.environ['ROS_AUTOMATIC_DISCOVERY_RANGE'] = 'LOCALHOST'
    if not has_discovery_range():
        os.environ['ROS_LOCALHOST_ONLY'] = '1'
    os.environ['ROS_DOMAIN_ID'] = str(random.SystemRandom().choice(_PRIVATE_DOMAINS))
