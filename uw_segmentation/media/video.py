"""Reads a video file, or the chapters of a GoPro recording as one."""

import contextlib
import itertools
import math
import struct
from collections.abc import Generator, Iterator, Sequence
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from .discovery import chapter_number, first_missing
from .images import Decoder
from .packets import Coded, PacketDecoder, undecodable
from .source import EARLIEST_CLOCK_NS, SECOND_NS, Capture, Source, written_size

_BARE_STREAMS = ('h264', 'hevc', 'mjpeg', 'jpeg_pipe')
_TRANSPORT_PACKET_SIZES = (188, 192)
# A whole file may end in a few zeros, but not in a disk block of them.
_DISK_BLOCK = 512
_MATROSKA_FRAMING = 256
# Cameras write tags that are not UTF-8. PyAV takes them unasked from version 19, which Python 3.10 cannot have.
_LENIENT_TAGS: dict[str, Any] = {'metadata_errors': 'replace'} if int(av.__version__.split('.')[0]) < 19 else {}


class VideoFiles(Source):
    def __init__(self, files: Sequence[Path], decoder: Decoder, threads: int, start_s: float) -> None:
        super().__init__('video')
        self._files, self._decoder, self._threads = files, decoder, threads
        self._start_ns = round(start_s * SECOND_NS)
        self._end_ns = 0
        """Where the packets so far end, counted through all chapters."""
        self._clock_ns: int | None = None
        self._count, self._cut = 0, False
        """Of the file that is being read."""
        self.length = sum(map(_declared_length, files)) or None
        if missing := first_missing(chapter_number(file.name) for file in files):
            self.problems.append(f'Chapter {missing:02} of the recording is missing.')

    def captures(self) -> Iterator[Capture]:
        for file in self._files:
            try:
                with _open(file) as container:
                    yield from self._read(file, container)
            except (av.FFmpegError, OSError) as error:
                self.problems.append(f'{file.name} {_why_unreadable(file, error)}.')

    def _read(self, file: Path, container: InputContainer) -> Iterator[Capture]:
        stream = container.streams.best('video')
        if not isinstance(stream, VideoStream) or stream.codec_context is None:
            self.problems.append(f'{file.name} has no video track that can be decoded.')
            return
        self.lossy = stream.codec_context.codec.lossy
        if file == self._files[0]:
            self._clock_ns = _creation_time_ns(container)
        first_ns, self._cut = self._end_ns, _looks_cut(file, container, stream)
        if container.format.name in _BARE_STREAMS:
            self.stamps = 'frame_rate'
        timed = self.stamps == 'video' and container.format.name != 'avi'
        packets, self._count = self._packets(file, container, stream), 0
        held = (yield from self._pass_over(packets)) if timed else []
        # A transport stream does not mark its cut last packet, which several threads would choke on.
        threads = 1 if self._cut and container.format.name == 'mpegts' else self._threads
        decoder = PacketDecoder(stream.codec_context, self._decoder, threads, timed)
        lost: list[Capture] = []  # bad frames if a good one follows, and otherwise the cut end
        for capture in decoder.decode(itertools.chain(held, packets)):
            if capture.load is undecodable:
                lost.append(capture)
            else:
                yield from (*lost, capture)
                lost.clear()
        read_s, declared_s = (self._end_ns - first_ns) / SECOND_NS, _declared_seconds(container, stream)
        if self._cut or lost or declared_s - read_s > 1.5 / (stream.guessed_rate or 1):
            count = self._count - len(lost)
            of = f' of {stream.frames}' if stream.frames > count else ''
            self.problems.append(f'{file.name} was cut short: {count}{of} frames could be read.')
        elif not declared_s:
            self.notes.append(f'{file.name} declares no length, so a cut between two frames would not show.')

    def _packets(self, file: Path, container: InputContainer, stream: VideoStream) -> Iterator[Coded]:
        first_ns, origin = self._end_ns, None
        tick_ns = SECOND_NS * (stream.time_base or 0)
        intact_size = _intact_size(file)
        try:
            for packet in self._from_keyframe(self._demux(file, container, stream)):
                ticks, stamp_ns = packet.dts if container.format.name == 'avi' else packet.pts, None
                if ticks is not None and self.stamps == 'video':
                    if origin is None:  # a trimmed MP4 begins with packets that only serve the decoder
                        origin = (stream.start_time or 0) if packet.is_discard else ticks
                    stamp_ns = first_ns + round((ticks - origin) * tick_ns)
                    self._end_ns = max(self._end_ns, stamp_ns + round((packet.duration or 0) * tick_ns))
                clock_ns = None if self._clock_ns is None or stamp_ns is None else self._clock_ns + stamp_ns
                # With several threads, an error in the last packets would also cost the pictures before it.
                whole = not packet.is_corrupt and (packet.pos or 0) + packet.size <= intact_size
                self._count += not packet.is_discard
                yield packet if whole else None, Capture(file, stamp_ns, undecodable, clock_ns)
        except av.FFmpegError:
            self._cut = True

    def _demux(self, file: Path, container: InputContainer, stream: VideoStream) -> Iterator['av.Packet[Any]']:
        """FFmpeg steps over a damaged part of a Matroska file in silence, but the packets' positions show it."""
        is_matroska, end = 'matroska' in container.format.name, 0
        for packet in container.demux() if is_matroska else container.demux(stream):
            if is_matroska and packet.pos:
                if end and packet.pos > end + _MATROSKA_FRAMING:
                    self.problems.append(f'{file.name} is damaged: {packet.pos - end} bytes after {end} were lost.')
                end = max(end, packet.pos) + packet.size  # laced sound packets share one position
            if packet.size and packet.stream_index == stream.index:
                yield packet

    def _from_keyframe(self, packets: Iterator['av.Packet[Any]']) -> Iterator['av.Packet[Any]']:
        """A stream that was joined midway begins with packets that refer to pictures which it lacks."""
        for skipped, packet in enumerate(packets):
            if packet.is_keyframe:
                if skipped:
                    self.notes.append(f'Reading began at the first keyframe, after {skipped} packets.')
                yield packet
                yield from packets

    def _pass_over(self, packets: Iterator[Coded]) -> Generator[Capture, None, list[Coded]]:
        """Yield, undecoded, the frames before the last keyframe that precedes the start. Return the packets since."""
        held: list[Coded] = []
        for packet, capture in packets:
            earliest_ns = (held[0][1].stamp_ns or 0) - SECOND_NS if held else -math.inf  # after a jump, stamps mislead
            if capture.stamp_ns is None or not earliest_ns < capture.stamp_ns < self._start_ns:
                return [*held, (packet, capture)]
            if packet is not None and packet.is_keyframe:
                shown = (passed for old, passed in held if old is None or not old.is_discard)
                yield from sorted(shown, key=lambda passed: passed.stamp_ns or 0)
                held.clear()
            held.append((packet, capture))
        return held


def _open(file: Path) -> InputContainer:
    return av.open(f'file:{file}', **_LENIENT_TAGS)  # the prefix keeps a name from being read as a URL


def _declared_length(file: Path) -> int:
    with contextlib.suppress(av.FFmpegError, OSError), _open(file) as container:
        if isinstance(stream := container.streams.best('video'), VideoStream):
            return stream.frames or round(_declared_seconds(container, stream) * (stream.guessed_rate or 0))
    return 0


def _declared_seconds(container: InputContainer, stream: VideoStream) -> float:
    if (
        stream.duration and stream.time_base and container.format.name.startswith(('mov', 'avi'))
    ):  # others only estimate it
        return float(stream.duration * stream.time_base)
    if 'matroska' in container.format.name and container.duration:
        # The container's duration is that of its longest track, and both count from zero.
        start_s = float((stream.start_time or 0) * (stream.time_base or 0))
        if tag := stream.metadata.get('DURATION'):
            return sum(float(part) * 60**power for power, part in enumerate(reversed(tag.split(':')))) - start_s
        if len(container.streams) == 1:
            return container.duration / av.time_base - start_s
    return 0


def _intact_size(file: Path) -> int:
    with file.open('rb') as content:
        size, written = file.stat().st_size, written_size(content)
    return written if size - written >= _DISK_BLOCK else size


def _looks_cut(file: Path, container: InputContainer, stream: VideoStream) -> bool:
    """Whether the container lacks what a recorder writes when it closes the file."""
    size, kind = file.stat().st_size, container.format.name
    if kind == 'mpegts':
        return _intact_size(file) < size or all(size % packet_size for packet_size in _TRANSPORT_PACKET_SIZES)
    if 'matroska' in kind:
        return container.duration is None and file.suffix.lower() != '.webm'  # browsers never close theirs
    return not stream.frames if kind == 'avi' else _mp4_boxes(file).get(b'mdat', 0) > size


def _mp4_boxes(file: Path) -> dict[bytes, int]:
    """Where the last top-level box of each type claims to end."""
    ends, position = {}, 0
    with file.open('rb') as content:
        while len(header := content.read(16)) == 16 and header[4:8].isalnum():
            size, kind, large_size = struct.unpack('>I4sQ', header)
            ends[kind] = position = position + (large_size if size == 1 else size)
            if not size or position > file.stat().st_size:
                break
            content.seek(position)
    return ends


def _why_unreadable(file: Path, error: av.FFmpegError | OSError) -> str:
    if isinstance(error, OSError) and not isinstance(error, av.FFmpegError):
        return f'cannot be read: {error.strerror}'
    with contextlib.suppress(OSError):
        if not (size := file.stat().st_size):
            return 'is empty'
        boxes = _mp4_boxes(file)
        if b'ftyp' in boxes and not 0 < boxes.get(b'moov', 0) <= size:
            return (
                'is an MP4 that lost its index (the moov atom), as happens when a recording is cut short. '
                'The camera, or a tool such as untrunc, may rebuild it'
            )
    return f'cannot be read as a video: {error.strerror}'


def _creation_time_ns(container: InputContainer) -> int | None:
    try:
        created = datetime.fromisoformat(container.metadata['creation_time'].removesuffix('Z'))
    except (KeyError, ValueError):
        return None
    clock_ns = round(created.replace(tzinfo=created.tzinfo or timezone.utc).timestamp() * 1e6) * 1000
    return clock_ns if clock_ns >= EARLIEST_CLOCK_NS else None
