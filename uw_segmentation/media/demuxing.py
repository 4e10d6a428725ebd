"""Reads the packets of one video track, and tells which of them lie in damaged parts of the file."""

import math
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any, BinaryIO, NamedTuple

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from .avi_index import AviIndex
from .framing import DISK_BLOCK, Chain, Hole, mp4_box_ends
from .source import written_size

# In these codecs a long run of zeros can only be stuffing, which ends with the packet or in a start code.
_CODECS_WITH_STUFFING = ('h264', 'hevc', 'mpeg1video', 'mpeg2video', 'mpeg4', 'vc1', 'wmv3')
# These have no such runs at all. In the rest, such as MJPEG and VP9, a flat picture may be one.
_CODECS_WITHOUT_ZERO_RUNS = ('flv', 'h263', 'msmpeg4', 'msmpeg4v2', 'wmv1', 'wmv2')
_NOT_ZERO = re.compile(rb'[^\0]')
# Small frames share a record, and only the first has a position. No record holds more than this.
_MOST_PACKETS_IN_A_RECORD = 256


class Demuxed(NamedTuple):
    packet: 'av.Packet[Any]'
    is_whole: bool


class Demuxer:
    """`content` is the same file, opened a second time. The attributes are complete when `packets` ends."""

    def __init__(self, container: InputContainer, stream: VideoStream, content: BinaryIO) -> None:
        self._container, self._stream, self._content = container, stream, content
        self._frames_in_holes = 0
        self._size, written = content.seek(0, 2), written_size(content)
        # A whole file may end in a few zeros, but not in a disk block of them.
        self._zeros_from = written if self._size - written >= DISK_BLOCK else math.inf
        self._codec_name = stream.codec_context.name
        self._chain = Chain(content, container.format.name)
        self.holes: list[Hole] = []
        self.is_cut = container.format.name.startswith('mov') and mp4_box_ends(content).get(b'mdat', 0) > self._size
        """Whether the file certainly ends too soon."""
        self.has_unreadable_end = False
        """Whether it ends in bytes that are no part of the container. Without a declared length, that is a cut."""

    def packets(self) -> Iterator[Demuxed]:
        """A packet is held back until the next begins, since only then is it known which bytes it spans."""
        held: list[av.Packet[Any]] = []
        for packet in self._from_ffmpeg():
            if held and (packet.pos is not None or len(held) == _MOST_PACKETS_IN_A_RECORD):
                yield from self._checked(held, self._meets_hole(packet.pos or 0))
                held = []
            if self.holes and self._container.format.name == 'avi':
                self._renumber(packet)
            held.append(packet)
        meets_hole = self._meets_hole(self._size)
        self.is_cut |= self._chain.ends_within_record
        self.has_unreadable_end = self._chain.unreadable_end
        ends_early = self._chain.splits_frames and (self.is_cut or self.has_unreadable_end)
        yield from self._checked(held[:-1], meets_hole)
        yield from self._checked(held[-1:], meets_hole or ends_early)

    def _from_ffmpeg(self) -> Iterator['av.Packet[Any]']:
        try:
            yield from (packet for packet in self._container.demux(self._stream) if packet.size)
        except av.FFmpegError:
            self.is_cut = True

    @cached_property
    def _avi_index(self) -> AviIndex:
        return AviIndex(self._content, self._stream.index)

    def _renumber(self, packet: 'av.Packet[Any]') -> None:
        if packet.dts is not None:
            if (frame := self._avi_index.frame_at(packet.pos or 0)) is not None:
                self._frames_in_holes = (self._stream.start_time or 0) + frame - packet.dts
            packet.dts += self._frames_in_holes

    def _meets_hole(self, end: int) -> bool:
        holes = self._chain.holes_before(end)
        self.holes += holes
        return bool(holes)

    def _checked(self, packets: list['av.Packet[Any]'], meets_hole: bool) -> Iterator[Demuxed]:
        for packet in packets:
            # With several threads, an error in the last packets would also cost the pictures before it.
            is_written = (packet.pos or 0) + packet.size <= self._zeros_from
            yield Demuxed(packet, is_written and not meets_hole and not self._looks_damaged(packet))

    def _looks_damaged(self, packet: 'av.Packet[Any]') -> bool:
        if self._container.format.name == 'dv':  # after a hole, FFmpeg may divide the frames at the wrong places
            return packet.is_corrupt or bytes(packet)[1] >> 4 != 0  # the number of the frame's first sequence
        if self._codec_name in _CODECS_WITHOUT_ZERO_RUNS:
            return packet.is_corrupt or bytes(DISK_BLOCK) in bytes(packet)
        return packet.is_corrupt or (self._codec_name in _CODECS_WITH_STUFFING and _has_zeroed_block(bytes(packet)))


def _has_zeroed_block(data: bytes) -> bool:
    """A decoder takes such zeros for the end of a slice, and may paint over the rest without an error."""
    position = 0
    while (start := data.find(bytes(DISK_BLOCK), position)) >= 0 and (after := _NOT_ZERO.search(data, start)):
        if after[0] != b'\1':
            return True
        position = after.end()
    return False
