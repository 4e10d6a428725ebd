"""Finds the installed executables and profile, and sets up the environment of a ROS process. This imports no ROS."""

import contextlib
import ctypes
import os
import random
import sys
import tempfile
from importlib import metadata
from pathlib import Path

from ..core.private_folder import private_folder

PACKAGE = 'uw_segmentation'
_PROFILE_VARIABLES = ('FASTRTPS_DEFAULT_PROFILES_FILE', 'FASTDDS_DEFAULT_PROFILES_FILE')
_KILTED_RCLPY = 9
# From glibc's malloc.h.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_LARGEST_HEAP_BLOCK_BYTES, _FREE_HEAP_KEPT_BYTES = 32 << 20, 128 << 20
# The ports of higher domains collide with those that Linux hands out, and lower ones are popular.
_PRIVATE_DOMAINS = range(20, 102)


def _prefix() -> Path | None:
    """What pip or colcon installed into. An editable installation keeps the code elsewhere."""
    sourced = filter(None, os.environ.get('AMENT_PREFIX_PATH', '').split(os.pathsep))
    candidates = (*Path(__file__).parents, *map(Path, sourced), Path(sys.prefix))
    return next((prefix for prefix in candidates if (prefix / 'share' / PACKAGE / 'package.xml').exists()), None)


def executable(name: str) -> Path:
    if (prefix := _prefix()) is None:
        raise ValueError(f'{name} is not installed. In the source folder, run: pip install ".[ros]"')
    return prefix / 'lib' / PACKAGE / name


def transport_profile() -> tuple[str, Path]:
    """The variable that names a profile to this ROS release's Fast DDS, and our profile."""
    prefix = _prefix()
    share = prefix / 'share' / PACKAGE if prefix else Path(__file__).parents[2]
    renamed = int(metadata.version('rclpy').split('.')[0]) >= _KILTED_RCLPY
    return _PROFILE_VARIABLES[renamed], share / 'config' / 'fastdds.xml'


def prepare_for_ros() -> None:
    """Call this before `rclpy.init`. What the user chose stays as it is."""
    if not any(map(os.environ.get, (*_PROFILE_VARIABLES, 'FASTDDS_BUILTIN_TRANSPORTS'))):
        variable, profile = transport_profile()
        os.environ[variable] = str(profile)
    logs = os.environ.get('ROS_LOG_DIR') or Path(os.environ.get('ROS_HOME') or '~/.ros', 'log')
    if not _is_writable(logs):  # ROS would refuse to start
        os.environ['ROS_LOG_DIR'] = str(private_folder() / 'log')
    _keep_freed_frames()


def _keep_freed_frames() -> None:
    # rclpy copies each frame three times. Were those buffers handed back to the system, faulting them in again
    # would take longer than segmenting the frame.
    if mallopt := getattr(ctypes.CDLL(None), 'mallopt', None):
        mallopt(_M_MMAP_THRESHOLD, _LARGEST_HEAP_BLOCK_BYTES)
        mallopt(_M_TRIM_THRESHOLD, _FREE_HEAP_KEPT_BYTES)


def _is_writable(folder: str | Path) -> bool:
    with contextlib.suppress(OSError, RuntimeError):
        folder = Path(folder).expanduser()
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder):
            return True
    return False


def isolate() -> None:
    """Keep this process and its children off the network, and in a domain that is unlikely to be in use."""
    for variable in ('ROS_STATIC_PEERS', 'ROS_DISCOVERY_SERVER', 'FASTDDS_BUILTIN_TRANSPORTS', *_PROFILE_VARIABLES):
        os.environ.pop(variable, None)
    os.environ['ROS_AUTOMATIC_DISCOVERY_RANGE'] = 'LOCALHOST'
    if os.environ.get('ROS_DISTRO') == 'humble':
        os.environ['ROS_LOCALHOST_ONLY'] = '1'
    os.environ['ROS_DOMAIN_ID'] = str(random.SystemRandom().choice(_PRIVATE_DOMAINS))
