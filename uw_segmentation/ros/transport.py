"""Fits Fast DDS to camera frames. The environment and the free shared memory go in; a profile and advice come out.

This imports no ROS.
"""

import contextlib
import filecmp
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from ..core.private_folder import private_folder
from .installation import config_file

PROFILE_VARIABLES = ('FASTRTPS_DEFAULT_PROFILES_FILE', 'FASTDDS_DEFAULT_PROFILES_FILE')
_NETWORK_PROFILE, _LOCALHOST_PROFILE = 'fastdds.xml', 'fastdds_localhost.xml'
# Fast DDS reads one of these from the working folder without being told to.
_IMPLICIT_PROFILES = ('DEFAULT_FASTRTPS_PROFILES.xml', 'DEFAULT_FASTDDS_PROFILES.xml')
# The major versions of rclpy, which tell the release also where none is sourced.
_HUMBLE, _KILTED = 3, 9

_SHARED_MEMORY = Path('/dev/shm')
_MIB = 1 << 20
_FULL_SEGMENT_BYTES, _STOCK_SEGMENT_BYTES = 32 * _MIB, _MIB // 2
# A segment is allocated whole, so a process takes only a part of what is free. Masks need less than frames do.
_SHARE_FOR_FRAMES, _SHARE_FOR_MASKS = 1 / 4, 1 / 8
_PLENTY_BYTES = 1024 * _MIB
_LONGEST_TURN_S = 5.0

_segment_bytes = _FULL_SEGMENT_BYTES
"""The size of this process's segment."""


def uses_fast_dds() -> bool:
    """It is the default middleware of every release that we support."""
    return (os.environ.get('RMW_IMPLEMENTATION') or 'rmw_fastrtps').startswith('rmw_fastrtps')


def has_discovery_range() -> bool:
    """Whether this ROS release knows `ROS_AUTOMATIC_DISCOVERY_RANGE`. Humble has only `ROS_LOCALHOST_ONLY`."""
    return _rclpy_version() > _HUMBLE


def choose_profile(sends_frames: bool) -> None:
    """Name a profile to Fast DDS, unless the user has one. Call this before `rclpy.init`."""
    global _segment_bytes
    if not uses_fast_dds() or _user_has_profile():
        return
    share = int(_free_bytes() * (_SHARE_FOR_FRAMES if sends_frames else _SHARE_FOR_MASKS))
    _segment_bytes = max(_STOCK_SEGMENT_BYTES, min(_FULL_SEGMENT_BYTES, share - share % _STOCK_SEGMENT_BYTES))
    for variable in PROFILE_VARIABLES:
        os.environ.pop(variable, None)
    os.environ[_profile_variable()] = str(_profile(_segment_bytes))


@contextlib.contextmanager
def taking_turns() -> Iterator[None]:
    """Choose the profile and create the node in here, or nodes that start together count the same memory as free."""
    with contextlib.ExitStack() as stack:
        if _free_bytes() < _PLENTY_BYTES:
            import filelock

            with contextlib.suppress(filelock.Timeout):
                stack.enter_context(filelock.FileLock(private_folder() / 'shared_memory.lock', _LONGEST_TURN_S))
        yield


def shared_memory_shortage(message_bytes: int) -> str:
    """A sentence if lack of shared memory leaves this process no room for a message of that size, or else nothing."""
    if message_bytes < _segment_bytes or _segment_bytes == _FULL_SEGMENT_BYTES:
        return ''
    return (
        f'Too little shared memory: {_SHARED_MEMORY} leaves this node {_segment_bytes / _MIB:.1f} MiB, so pictures of '
        f'{message_bytes / _MIB:.1f} MiB arrive late or never. Give Docker --shm-size=256m or --ipc=host, or free '
        'what crashed nodes left with: fastdds shm clean'
    )


def large_frame_advice() -> str:
    """What to do about a camera whose frames do not arrive. Nothing, under other middleware."""
    if not uses_fast_dds():
        return ''
    advice = (
        'If the camera is running, its frames may be too large for the stock Fast DDS profile: start its process '
        f'with {_profile_variable()}={_profile(_FULL_SEGMENT_BYTES)}'
    )
    if (free := _free_bytes()) < _FULL_SEGMENT_BYTES:
        advice += (
            f' That needs {_FULL_SEGMENT_BYTES // _MIB} MiB in {_SHARED_MEMORY}, where {free // _MIB} are free: '
            'give Docker --shm-size=256m or --ipc=host.'
        )
    return advice


def _rclpy_version() -> int:
    return int(metadata.version('rclpy').split('.')[0])


def _profile_variable() -> str:
    return PROFILE_VARIABLES[_rclpy_version() >= _KILTED]


def _free_bytes() -> int:
    return shutil.disk_usage(_SHARED_MEMORY).free if _SHARED_MEMORY.is_dir() else _PLENTY_BYTES


def _user_has_profile() -> bool:
    """Ours does not count. Users export it for the camera, and it must still be fitted to this process."""
    return (
        any(not _is_ours(Path(path)) for path in map(os.environ.get, PROFILE_VARIABLES) if path)
        or bool(os.environ.get('FASTDDS_BUILTIN_TRANSPORTS'))
        or (os.environ.get('SKIP_DEFAULT_XML') != '1' and any(Path(name).exists() for name in _IMPLICIT_PROFILES))
    )


def _is_ours(profile: Path) -> bool:
    installed = map(config_file, (_NETWORK_PROFILE, _LOCALHOST_PROFILE))
    is_installed = profile.is_file() and any(filecmp.cmp(profile, each) for each in installed)
    return is_installed or profile.parent == private_folder()


def _is_kept_to_localhost() -> bool:
    """Whether rmw_fastrtps adds a UDP transport of its own. It removes none, so ours would stay open beside it."""
    if _rclpy_version() < _KILTED and os.environ.get('ROS_LOCALHOST_ONLY') == '1':
        return True
    return has_discovery_range() and os.environ.get('ROS_AUTOMATIC_DISCOVERY_RANGE') == 'LOCALHOST'


def _profile(segment_bytes: int) -> Path:
    """The installed profile that keeps the user's isolation, or a copy of it with a smaller segment."""
    installed = config_file(_LOCALHOST_PROFILE if _is_kept_to_localhost() else _NETWORK_PROFILE)
    if segment_bytes == _FULL_SEGMENT_BYTES:
        return installed
    # Another node may be reading the copy, so it is replaced whole.
    with tempfile.NamedTemporaryFile('w', encoding='utf-8', dir=private_folder(), delete=False) as draft:
        draft.write(re.sub(r'(?<=<segment_size>)\d+', str(segment_bytes), installed.read_text('utf-8')))
    return Path(draft.name).replace(private_folder() / f'{installed.stem}_{segment_bytes}.xml')
