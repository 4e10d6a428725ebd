"""Finds holes and a cut end in a video file, from the container's own structure.

FFmpeg steps over damage in silence. But most containers are a chain of records, each of which tells its size, so damage
shows as a place where no record begins. A file and FFmpeg's name for its format go in, and byte ranges come out.
"""

import re
import struct
from collections.abc import Callable
from functools import partial
from typing import BinaryIO, NamedTuple

DISK_BLOCK = 512
# Some recorders put a few bytes of their own between records, or after the last.
_STRAY_BYTES = 64
_SEARCH_BYTES = 1 << 16
_LONGEST_MARK = 1024


class Hole(NamedTuple):
    start: int
    size: int


class _Framing(NamedTuple):
    record_size: Callable[[bytes], int]
    """From the bytes at a record's start, the distance to the next record; 0 if none begins here."""
    mark: bytes
    """A pattern that finds a record again after damage."""
    bytes_needed: int = 32
    splits_frames: bool = False
    """Whether a frame is spread over records, so that FFmpeg hands on part of one as if it were whole."""


class Chain:
    """Follows a file's records as far as it is asked to. For a container that it does not know, it finds nothing."""

    def __init__(self, file: BinaryIO, format: str) -> None:
        self._file, self._position = file, 0
        self._size = file.seek(0, 2)
        self._format = format.split(',')[0]
        start = self._read(0, _SEARCH_BYTES)
        self._framing = _framing(self._format, start)
        self._sector = _padding_sector(start)
        self.splits_frames = self._framing is not None and self._framing.splits_frames
        self.ends_within_record = False
        self.unreadable_end = False
        """Whether the records stop well before the file does. That is damage, or else a camera's trailer."""

    def holes_before(self, end: int) -> list[Hole]:
        """The holes that begin before that byte and have not been returned yet."""
        holes = []
        while self._framing and self._position < min(end, self._size):
            start = self._position
            if size := self._framing.record_size(self._read(start, self._framing.bytes_needed)):
                self._position += size
                self.ends_within_record = self._position > self._size
            elif (found := self._next_mark(self._framing.mark, start + 1)) is None:
                self._position = self._size
                self.unreadable_end = self._size - start > _STRAY_BYTES and not self._is_closed_at(start)
            else:
                self._position = found
                if not self._is_harmless(hole := Hole(start, found - start)):
                    holes.append(hole)
        return holes

    def _is_closed_at(self, end: int) -> bool:
        """Whether a program stream says that it ends there. What follows only fills up a disc's sectors."""
        end_code = _START_CODE + bytes([_PROGRAM_END])
        return self._format == 'mpeg' and self._read(max(0, end - len(end_code)), len(end_code)) == end_code

    def _is_harmless(self, hole: Hole) -> bool:
        if hole.start == 0:  # a stream that was joined midway, or a recorder's own header
            return hole.size < DISK_BLOCK or any(self._read(0, DISK_BLOCK))
        is_padding = self._format == 'mpeg' and hole.size % self._sector in (0, _VIDEO_CD_AUDIO_PADDING)
        return is_padding or hole.size <= _STRAY_BYTES

    def _next_mark(self, mark: bytes, start: int) -> int | None:
        for position in range(start, self._size, _SEARCH_BYTES):
            if match := re.search(mark, self._read(position, _SEARCH_BYTES + _LONGEST_MARK), re.DOTALL):
                return position + match.start()
        return None

    def _read(self, position: int, count: int) -> bytes:
        self._file.seek(position)
        return self._file.read(count)


def mp4_box_ends(file: BinaryIO) -> dict[bytes, int]:
    """Where the last top-level box of each type claims to end."""
    ends, position, file_size = {}, 0, file.seek(0, 2)
    while position < file_size:
        file.seek(position)
        if len(header := file.read(16)) < 16 or not header[4:8].isalnum():
            break
        size, kind, large_size = struct.unpack('>I4sQ', header)
        size = large_size if size == 1 else size
        ends[kind] = position = position + size
        if not size:  # the box runs to the end of the file
            break
    return ends


def _framing(format: str, start: bytes) -> _Framing | None:
    if format == 'mpegts':
        return _transport_framing(start)
    if format == 'asf':
        return _asf_framing(start)
    return _FRAMINGS.get(format)


def _number(data: bytes, start: int, count: int, little_endian: bool = False) -> int:
    return int.from_bytes(data[start : start + count], 'little' if little_endian else 'big')


# An MPEG transport stream: packets of one size, each with a sync byte. They are checked many at a time.
_SYNC = b'G'
_SYNC_OFFSETS = {188: 0, 192: 4, 204: 0}  # by packet size: plain, with a time code, with error correction
_TRANSPORT_PACKETS_AT_ONCE, _SYNCS_TO_TRUST = 64, 5


def _transport_framing(start: bytes) -> _Framing | None:
    for size, offset in _SYNC_OFFSETS.items():
        mark = b'.{%d}G(.{%d}G){%d}' % (offset, size - 1, _SYNCS_TO_TRUST - 1)
        if re.search(mark, start, re.DOTALL):
            return _Framing(partial(_transport_packets, size, offset), mark, size * _TRANSPORT_PACKETS_AT_ONCE, True)
    return None


def _transport_packets(size: int, offset: int, data: bytes) -> int:
    syncs = data[offset::size]
    return size * (len(syncs) - len(syncs.lstrip(_SYNC)))


# An MPEG program stream: a start code, then a pack header or a packet with its length.
_START_CODE, _PROGRAM_END, _PACK = b'\0\0\1', 0xB9, 0xBA
_MPEG1_PACK_BYTES, _MPEG2_PACK_BYTES = 12, 14
_VIDEO_CD_SECTOR, _VIDEO_CD_AUDIO_PADDING = 2324, 20
# A Video CD's first sector holds a pack header, a system header that describes one stream, and then only padding.
_VIDEO_CD_START = re.compile(rb'\0\0\x01\xba.{8}\0\0\x01\xbb\0\x09.{9}\0\0\x01\xbe(..)', re.DOTALL)


def _padding_sector(start: bytes) -> int:
    """The size of the empty sectors that keep up a Video CD's bit rate. In a DVD's stream, 2048 zeros are damage."""
    first = _VIDEO_CD_START.match(start)
    return first.end() + _number(first[1], 0, 2) if first else _VIDEO_CD_SECTOR


def _program_record(data: bytes) -> int:
    if not data.startswith(_START_CODE) or (kind := _number(data, 3, 1)) < _PROGRAM_END:
        return 0
    if kind == _PROGRAM_END:
        return 4
    if kind == _PACK:
        is_mpeg2, stuffing = _number(data, 4, 1) >> 6 == 1, _number(data, _MPEG2_PACK_BYTES - 1, 1) & 0b111
        return _MPEG2_PACK_BYTES + stuffing if is_mpeg2 else _MPEG1_PACK_BYTES
    return 6 + _number(data, 4, 2)


# ASF (WMV): objects that begin with a GUID and a size. One of them holds data packets of a size that the header gives.
_ASF_FILE_PROPERTIES, _ASF_PACKET_SIZE_AT = bytes.fromhex('a1dcab8c47a9cf11'), 92
_ASF_DATA, _ASF_DATA_HEADER_BYTES = bytes.fromhex('3626b275'), 50
_ASF_HEADER_AND_INDEXES = tuple(map(bytes.fromhex, ('3026b275', '90080033', 'd329e2d6', 'f803b1fe', 'd03fb73c')))
_ASF_PACKET = rb'\x82\0\0.[\x55\x59\x5d]'
_ASF_LARGEST_PACKET, _ASF_FLAGS_AT, _ASF_TIMES_BYTES = 1 << 20, 3, 6
_ASF_FIELD_BYTES = (0, 1, 2, 4)  # two bits of a flag byte choose the size of a field
_ASF_PAYLOAD_COUNT, _ASF_STREAM_NUMBER = 0x3F, 0x7F


def _asf_framing(start: bytes) -> _Framing | None:
    properties = start.find(_ASF_FILE_PROPERTIES)
    if properties < 0 or not re.search(_ASF_PACKET, start, re.DOTALL):
        return None
    packet_size = _number(start, properties + _ASF_PACKET_SIZE_AT, 4, little_endian=True)
    return (
        _Framing(partial(_asf_record, packet_size), _ASF_PACKET, packet_size, True)
        if 0 < packet_size <= _ASF_LARGEST_PACKET
        else None
    )


def _asf_record(packet_size: int, data: bytes) -> int:
    if data.startswith(_ASF_DATA):
        return _ASF_DATA_HEADER_BYTES
    if data.startswith(_ASF_HEADER_AND_INDEXES):
        return _number(data, 16, 8, little_endian=True)
    is_cut = len(data) < packet_size
    return packet_size if re.match(_ASF_PACKET, data, re.DOTALL) and (is_cut or _asf_payloads_fit(data)) else 0


def _asf_payloads_fit(packet: bytes) -> bool:
    """A data packet may hold several frames, and FFmpeg drops in silence those whose headers are damaged."""

    def field_bytes(flags: int, *shifts: int) -> int:
        return sum(_ASF_FIELD_BYTES[flags >> shift & 0b11] for shift in shifts)

    packet_flags, payload_flags = packet[_ASF_FLAGS_AT : _ASF_FLAGS_AT + 2]
    # The packet's length, its sequence number and the length of its padding come before its times.
    position = _ASF_FLAGS_AT + 2 + field_bytes(packet_flags, 5, 1, 3) + _ASF_TIMES_BYTES
    count, length_bytes = 1, 0
    if packet_flags & 1:  # several payloads, each with its length
        count_flags = _number(packet, position, 1)
        count, length_bytes, position = count_flags & _ASF_PAYLOAD_COUNT, field_bytes(count_flags, 6), position + 1
    for _ in range(count):
        if not _number(packet, position, 1) & _ASF_STREAM_NUMBER:
            return False
        position += 1 + field_bytes(payload_flags, 4, 2)  # the frame's number, and the payload's offset in it
        for size_bytes in (field_bytes(payload_flags, 0), length_bytes):  # of the frame's description, then of its data
            position += size_bytes + _number(packet, position, size_bytes, little_endian=True)
    return position <= len(packet)


# Matroska: an identifier and a size, each of a length that its first byte tells. Segments and clusters are entered.
_SEGMENT, _CLUSTER = b'\x18\x53\x80\x67', b'\x1f\x43\xb6\x75'
_IN_A_CLUSTER = (b'\xa0', b'\xa3', b'\xa7', b'\xab', b'\xaf', b'\xbf', b'\xe7', b'\xec', b'\x58\x54')
_TOP_LEVEL_ID_BYTES = 4


def _matroska_element(data: bytes) -> int:
    id_bytes = 9 - data[0].bit_length()
    size_bytes = 9 - _number(data, id_bytes, 1).bit_length()
    if size_bytes > 8 or not (id_bytes == _TOP_LEVEL_ID_BYTES or data.startswith(_IN_A_CLUSTER)):
        return 0
    content_bytes = _number(data, id_bytes, size_bytes) % (1 << 7 * size_bytes)
    return id_bytes + size_bytes + (0 if data.startswith((_SEGMENT, _CLUSTER)) else content_bytes)


# AVI: a four-letter code and a size. The lists of frames are entered. A chunk of odd size is followed by one byte.
_AVI_FRAME = rb'\d\d(dc|db|wb)'
_AVI_CHUNK = re.compile(
    rb'.??(?:(?P<entered>RIFF....AVI.|LIST....(?:movi|rec ))|\d\d\w\w|ix\d\d|idx1|LIST|JUN[KQ])', re.S
)


def _avi_chunk(data: bytes) -> int:
    if not (chunk := _AVI_CHUNK.match(data)):
        return 0
    return chunk.end() if chunk['entered'] else chunk.end() + 4 + _number(data, chunk.end(), 4, little_endian=True)


# FLV: tags of sound, video or script, each followed by its own size.
_FLV_TAG, _FLV_START_BYTES, _FLV_TAG_FRAMING_BYTES = rb'[\x08\x09\x12].{7}\0\0\0', 13, 15


def _flv_tag(data: bytes) -> int:
    if data.startswith(b'FLV'):
        return _FLV_START_BYTES
    return _FLV_TAG_FRAMING_BYTES + _number(data, 1, 3) if re.match(_FLV_TAG, data, re.DOTALL) else 0


# Ogg: pages whose header ends in a table of the sizes of their segments.
_OGG_PAGE, _OGG_HEADER_BYTES, _OGG_MOST_SEGMENTS = b'OggS\0', 27, 255


def _ogg_page(data: bytes) -> int:
    table_end = _OGG_HEADER_BYTES + _number(data, _OGG_HEADER_BYTES - 1, 1)
    return table_end + sum(data[_OGG_HEADER_BYTES:table_end]) if data.startswith(_OGG_PAGE) else 0


# MXF: a key, and a length that is one byte or, from 128, tells how many bytes hold it.
_MXF_KEY, _MXF_KEY_BYTES, _MXF_LONG_LENGTH = b'\x06\x0e\x2b\x34', 16, 0x80


def _mxf_triplet(data: bytes) -> int:
    if not data.startswith(_MXF_KEY):
        return 0
    if (length := _number(data, _MXF_KEY_BYTES, 1)) < _MXF_LONG_LENGTH:
        return _MXF_KEY_BYTES + 1 + length
    length_bytes = length - _MXF_LONG_LENGTH
    return _MXF_KEY_BYTES + 1 + length_bytes + _number(data, _MXF_KEY_BYTES + 1, length_bytes)


# DV: blocks of 80 bytes, whose second byte has reserved bits that are always set.
_DV_BLOCK_BYTES, _DV_BLOCKS_AT_ONCE = 80, 150


def _dv_blocks(data: bytes) -> int:
    return _DV_BLOCK_BYTES * len(data[1::_DV_BLOCK_BYTES].partition(b'\0')[0])


_FRAMINGS = {
    'mpeg': _Framing(_program_record, rb'\0\0\x01[\xba-\xef]', splits_frames=True),
    'matroska': _Framing(_matroska_element, re.escape(_CLUSTER)),
    'avi': _Framing(_avi_chunk, _AVI_FRAME),
    'flv': _Framing(_flv_tag, _FLV_TAG),
    'ogg': _Framing(_ogg_page, _OGG_PAGE, _OGG_HEADER_BYTES + _OGG_MOST_SEGMENTS),
    'mxf': _Framing(_mxf_triplet, re.escape(_MXF_KEY)),
    'dv': _Framing(_dv_blocks, rb'\x1f\x07\0', _DV_BLOCK_BYTES * _DV_BLOCKS_AT_ONCE),
}
