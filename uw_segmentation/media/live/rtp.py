"""Reads one sender's RTP (RFC 3550). Packets go in, in any order; frames come out.

The payload is H.264 (RFC 6184), H.265 (RFC 7798) or MPEG-TS (RFC 2250). The parameter sets show which codec it is.
"""

import struct
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ...core.clock import SECOND_NS
from .activity import Activity
from .assembly import Assembler, Bitstream, Deliver
from .codecs import H264, H265, START_CODE, Codec
from .transport_stream import TransportStream

MPEG_TS_PAYLOAD_TYPE = 33
_HEADER = struct.Struct('>BBHII')
_VERSION = 2
_HAS_PADDING, _HAS_EXTENSION, _MARKER = 0x20, 0x10, 0x80
_CONTROL_PACKET_TYPES = range(192, 224)
_SEQUENCE_PERIOD = 1 << 16
# Only packets behind a gap wait, and for this long. Without the missing one they would give no picture anyway.
_REORDER_NS = SECOND_NS // 20
# A longer jump of the sequence number is a restart or a stray.
_LONGEST_GAP = 3000
_H264_AGGREGATE, _H264_FRAGMENT = 24, 28
_H265_AGGREGATE, _H265_FRAGMENT = 48, 49
_FIRST_FRAGMENT = 0x80
_NO_PARAMETER_SETS = (
    'RTP arrives, but no parameter sets of H.264 or H.265 have come. Have the sender repeat them (GStreamer: '
    'config-interval=-1; FFmpeg: -bsf:v h264_mp4toannexb), or give its SDP file as input. '
    'Other codecs are not supported.'
)


class RtpPacket(NamedTuple):
    source: int
    """The SSRC, which a sender picks anew at each start."""
    sequence: int
    timestamp: int
    payload_type: int
    is_marked: bool
    payload: bytes
    arrived_ns: int


def parse_packet(data: bytes, arrived_ns: int) -> RtpPacket | None:
    """None for anything else, RTCP included."""
    if len(data) < _HEADER.size or data[0] >> 6 != _VERSION or data[1] in _CONTROL_PACKET_TYPES:
        return None
    flags, kind, sequence, timestamp, source = _HEADER.unpack_from(data)
    start = _HEADER.size + 4 * (flags & 0x0F)  # the contributing sources
    if flags & _HAS_EXTENSION:
        start += 4 + 4 * int.from_bytes(data[start + 2 : start + 4], 'big')
    payload = data[start : -data[-1] if flags & _HAS_PADDING else None]
    return RtpPacket(source, sequence, timestamp, kind & ~_MARKER, bool(kind & _MARKER), payload, arrived_ns)


class RtpStream:
    """`described` is what a session description says, if there is one."""

    def __init__(self, described: Bitstream | None, deliver: Deliver, activity: Activity) -> None:
        self._deliver, self._activity = deliver, activity
        self._assembler = Assembler(described, deliver, activity) if described else None
        self._transport_stream = TransportStream(deliver, activity)
        self._expected: int | None = None
        self._early: dict[int, RtpPacket] = {}
        """The packets that came out of turn, by their sequence numbers, in the order of arrival."""

    def feed(self, packet: RtpPacket) -> None:
        if self._expected in (None, packet.sequence):
            self._read_from(packet)
        else:
            self._early.setdefault(packet.sequence, packet)
        while self._early and self._has_waited_enough(packet.arrived_ns):
            sequence = min(self._early, key=self._gap_before)
            if (gap := self._gap_before(sequence)) < _LONGEST_GAP:
                self._activity.count('lost_packet', gap)
            self._transport_stream.lose()
            if self._assembler:
                self._assembler.lose()
            self._read_from(self._early.pop(sequence))

    def _has_waited_enough(self, now_ns: int) -> bool:
        oldest = next(iter(self._early.values()))
        return now_ns - oldest.arrived_ns > _REORDER_NS or len(self._early) >= _LONGEST_GAP

    def _gap_before(self, sequence: int) -> int:
        return (sequence - (self._expected or 0)) % _SEQUENCE_PERIOD

    def _read_from(self, first: RtpPacket) -> None:
        """Read a packet and those that waited for it, and forget duplicates and strays."""
        packet: RtpPacket | None = first
        while packet:
            self._read(packet)
            self._expected = (packet.sequence + 1) % _SEQUENCE_PERIOD
            packet = self._early.pop(self._expected, None)
        if self._early:
            self._early = {key: each for key, each in self._early.items() if self._gap_before(key) < _LONGEST_GAP}

    def _read(self, packet: RtpPacket) -> None:
        if packet.payload_type == MPEG_TS_PAYLOAD_TYPE:
            self._transport_stream.feed(packet.payload, packet.arrived_ns)
            return
        if len(packet.payload) < 2:  # only padding
            return
        for codec, unwrap in _UNWRAPPERS.items():
            is_other = not self._assembler or self._assembler.codec is not codec
            if is_other and any(map(codec.announcement.match, unwrap(packet.payload))):
                self._assembler = Assembler(Bitstream(codec), self._deliver, self._activity)
        if not self._assembler:
            self._activity.refuse(_NO_PARAMETER_SETS)
            return
        for piece in _UNWRAPPERS[self._assembler.codec](packet.payload):
            self._assembler.add(piece, packet.timestamp, packet.arrived_ns)
        if packet.is_marked:
            self._assembler.mark_end()


def _unwrap_h264(payload: bytes) -> Iterator[bytes]:
    kind = payload[0] & 0x1F
    if kind == _H264_AGGREGATE:
        yield from _aggregated(payload, 1)
    elif kind == _H264_FRAGMENT:
        header = bytes([payload[0] & 0xE0 | payload[1] & 0x1F])
        yield START_CODE + header + payload[2:] if payload[1] & _FIRST_FRAGMENT else payload[2:]
    else:
        yield START_CODE + payload


def _unwrap_h265(payload: bytes) -> Iterator[bytes]:
    kind = payload[0] >> 1
    if kind == _H265_AGGREGATE:
        yield from _aggregated(payload, 2)
    elif kind == _H265_FRAGMENT and len(payload) > 2:
        header = bytes([payload[0] & 0x81 | (payload[2] & 0x3F) << 1, payload[1]])
        yield START_CODE + header + payload[3:] if payload[2] & _FIRST_FRAGMENT else payload[3:]
    else:
        yield START_CODE + payload


def _aggregated(payload: bytes, position: int) -> Iterator[bytes]:
    """The units that each follow their 16-bit length."""
    while position + 2 < len(payload):
        start = position + 2
        position = start + int.from_bytes(payload[position:start], 'big')
        yield START_CODE + payload[start:position]


_UNWRAPPERS: dict[Codec, Callable[[bytes], Iterator[bytes]]] = {H264: _unwrap_h264, H265: _unwrap_h265}
