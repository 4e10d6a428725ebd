"""Opens a video file with FFmpeg, and tells what its container declares: size, pixel shape, length, rate and date."""

import contextlib
import errno
from datetime import datetime, timezone
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from .framing import mp4_box_ends
from .images import MAX_SIDE
from .source import EARLIEST_CLOCK_NS

_BARE_STREAMS = ('h264', 'hevc', 'mjpeg', 'jpeg_pipe')
# A bare stream that claims more has the time base of its encoder there, such as milliseconds.
_HIGHEST_FRAME_RATE = 500
# What FFmpeg leaves in the header of an AVI file that it cannot go back to.
_UNKNOWN_AVI_FRAMES = 1 << 30
# By default, a transport stream ends at a hole of 64 KiB.
_OPTIONS_BY_FORMAT = {'mpegts': {'resync_size': str(2**31 - 1)}}
# Cameras write tags that are not UTF-8. PyAV takes them unasked from version 19, which Python 3.10 cannot have.
_LENIENT_TAGS: dict[str, Any] = {'metadata_errors': 'replace'} if int(av.__version__.split('.')[0]) < 19 else {}


class Outline(NamedTuple):
    """What a file tells before anything is decoded."""

    format: str = ''
    """FFmpeg's name for the container; empty if the file cannot be opened."""
    length: int = 0
    """The number of frames to expect, or 0."""


def outline(file: Path) -> Outline:
    """Raises `ValueError` if the frames are too large. An unreadable file is left to fail when it is read."""
    found, oversize = Outline(), ''
    # To learn about a stream, FFmpeg decodes its first frames, however large, unless no decoder is allowed.
    with contextlib.suppress(av.FFmpegError, OSError), _open(file, {'codec_whitelist': 'none'}) as container:
        found = Outline(container.format.name)
        if stream := video_track(container):
            length = declared_frames(stream) or round(declared_seconds(stream) * (stream.guessed_rate or 0))
            found, oversize = found._replace(length=length), _oversize(container, stream)
    if oversize:
        raise ValueError(f'The frames of {file.name} are {oversize} the size limit of {MAX_SIDE}×{MAX_SIDE}.')
    return found


def open_video(file: Path, format: str) -> InputContainer:
    """`format` is that of the file's `outline`."""
    return _open(file, _OPTIONS_BY_FORMAT.get(format, {}))


def _open(file: Path, options: dict[str, str]) -> InputContainer:
    # The prefix keeps a name from being read as a URL. Passing `options` instead would crash PyAV 14 on MPG and FLV.
    return av.open(f'file:{file}', container_options=options, **_LENIENT_TAGS)


def video_track(container: InputContainer) -> VideoStream | None:
    stream = container.streams.best('video')
    return stream if isinstance(stream, VideoStream) and stream.codec_context is not None else None


def _oversize(container: InputContainer, stream: VideoStream) -> str:
    codec = stream.codec_context
    if not codec.width:  # only a decoder can tell, and this one gives up before it allocates
        codec.options, codec.thread_count = {'max_pixels': str(MAX_SIDE**2)}, 1
        try:
            codec.decode(next(container.demux(stream), None))
        except av.FFmpegError as error:
            return 'above' if error.errno == errno.EINVAL else ''
    return f'{codec.width}×{codec.height}, above' if max(codec.width, codec.height) > MAX_SIDE else ''


def is_bare(stream: VideoStream) -> bool:
    """Whether the file holds coded frames and nothing else, so that none has a time."""
    return stream.container.format.name in _BARE_STREAMS


def own_frame_rate(stream: VideoStream) -> float | None:
    """The rate that the encoder wrote into a bare H.264 or H.265 stream."""
    rate = stream.codec_context.framerate
    return float(rate) if rate and rate <= _HIGHEST_FRAME_RATE else None


def pixel_aspect(stream: VideoStream) -> Fraction | None:
    """A pixel's width over its height, where the container or else the codec tells it."""
    aspect = stream.sample_aspect_ratio
    return Fraction(aspect.numerator, aspect.denominator) if aspect else None


def declared_frames(stream: VideoStream) -> int:
    return stream.frames if stream.frames < _UNKNOWN_AVI_FRAMES else 0


def declared_seconds(stream: VideoStream) -> float:
    """The track's length where the file states it, and 0 where FFmpeg only estimates it."""
    container, tick_s = stream.container, float(stream.time_base or 0)
    assert isinstance(container, InputContainer)
    format = container.format.name
    if format.startswith('mov'):
        return (stream.duration or 0) * tick_s
    if format == 'avi':
        return declared_frames(stream) * tick_s
    if 'matroska' in format and container.duration:
        # The container's duration is that of its longest track, and both count from zero.
        start_s = (stream.start_time or 0) * tick_s
        if tag := stream.metadata.get('DURATION'):
            return sum(float(part) * 60**power for power, part in enumerate(reversed(tag.split(':')))) - start_s
        if len(container.streams) == 1:
            return container.duration / av.time_base - start_s
    return 0


def creation_time_ns(container: InputContainer) -> int | None:
    try:
        created = datetime.fromisoformat(container.metadata['creation_time'].removesuffix('Z'))
    except (KeyError, ValueError):
        return None
    clock_ns = round(created.replace(tzinfo=created.tzinfo or timezone.utc).timestamp() * 1e6) * 1000
    return clock_ns if clock_ns >= EARLIEST_CLOCK_NS else None


def why_unreadable(file: Path, error: av.FFmpegError | OSError) -> str:
    """The rest of a sentence that begins with the file's name."""
    if isinstance(error, OSError) and not isinstance(error, av.FFmpegError):
        return f'cannot be read: {error.strerror}'
    with contextlib.suppress(OSError), file.open('rb') as content:
        if not (size := file.stat().st_size):
            return 'is empty'
        boxes = mp4_box_ends(content)
        if b'ftyp' in boxes and not 0 < boxes.get(b'moov', 0) <= size:
            return (
                'is an MP4 that lost its index (the moov atom), as happens when a recording is cut short. '
                'The camera, or a tool such as untrunc, may rebuild it'
            )
    return f'cannot be read as a video: {error.strerror}'
