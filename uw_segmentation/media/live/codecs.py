"""Tells the units of H.264 and H.265 apart. Each pattern takes bytes in which a start code precedes every unit."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

START_CODE = b'\0\0\1'


class Codec(NamedTuple):
    name: str
    """FFmpeg's."""
    title: str
    slice: re.Pattern[bytes]
    keyframe: re.Pattern[bytes]
    frame_start: re.Pattern[bytes]
    """A frame's first slice, or the delimiter before it."""
    leading: re.Pattern[bytes]
    """Parameter sets and supplemental information, which precede a slice."""
    announcement: re.Pattern[bytes]
    """A parameter set that no unit of the other codec resembles."""


def _one_of(values: Iterable[int]) -> bytes:
    return b'[' + re.escape(bytes(values)) + b']'


def _h264_header(*kinds: int) -> bytes:
    return _one_of(importance << 5 | kind for importance in range(4) for kind in kinds)


def _h265_header(*kinds: int) -> bytes:
    """Of the base layer, at any temporal level."""
    return _one_of(kind << 1 for kind in kinds) + _one_of(range(1, 8))


def _codec(
    name: str,
    title: str,
    header: Callable[..., bytes],
    slices: Iterable[int],
    keyframes: Iterable[int],
    leading: Iterable[int],
    delimiter: int,
    announcement: bytes,
) -> Codec:
    """The numbers are the unit types in table 7-1 of either standard."""
    first_slice = header(*slices) + _one_of(range(0x80, 0x100))  # in both codecs, its first bit is set
    return Codec(
        name,
        title,
        slice=re.compile(START_CODE + header(*slices)),
        keyframe=re.compile(START_CODE + header(*keyframes)),
        frame_start=re.compile(b'\0*' + START_CODE + b'(?:' + first_slice + b'|' + header(delimiter) + b')'),
        leading=re.compile(b'\0*' + START_CODE + header(*leading)),
        announcement=re.compile(START_CODE + announcement, re.DOTALL),
    )


_H264_PROFILES = (44, 66, 77, 88, 100, 110, 122, 244)
H264 = _codec(
    'h264',
    'H.264',
    _h264_header,
    slices=(1, 5),
    keyframes=(5,),
    leading=(6, 7, 8),
    delimiter=9,
    announcement=_h264_header(7) + _one_of(_H264_PROFILES),
)
H265 = _codec(
    'hevc',
    'H.265',
    _h265_header,
    slices=range(32),
    keyframes=range(16, 24),
    leading=(32, 33, 34, 39),
    delimiter=35,
    announcement=_h265_header(32) + b'..\xff\xff',
)
