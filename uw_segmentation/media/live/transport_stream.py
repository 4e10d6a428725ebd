"""Reads MPEG-TS (ISO 13818-1). Datagrams go in; the frames of the first programme's video come out."""

import contextlib
from collections.abc import Iterator

from .activity import Activity
from .assembly import Assembler, Bitstream, Deliver
from .codecs import H264, H265, START_CODE

_PACKET_BYTES = 188
_SYNC_BYTE = b'G'
_PID_MASK, _LENGTH_MASK = 0x1FFF, 0x0FFF
_PROGRAMME_LIST_PID = 0
_PROGRAMME_LIST_TABLE, _PROGRAMME_MAP_TABLE = 0, 2
_CODECS = {0x1B: H264, 0x24: H265}
_CHECKSUM_BYTES = 4
_COUNTER_PERIOD = 16
# Flags of a packet's second and fourth byte, of its adaptation field, and of a PES header.
_IN_ERROR, _STARTS_UNIT = 0x80, 0x40
_HAS_ADAPTATION, _HAS_PAYLOAD = 0x20, 0x10
_HAS_CLOCK, _HAS_RARE_FIELDS = 0x10, 0x0F
_HAS_TIMESTAMP = 0x80
_CLOCK_BYTES = 6


def is_transport_stream(data: bytes) -> bool:
    """Whether `data` starts with a whole packet, and keeps in step."""
    return len(data) >= _PACKET_BYTES and _is_in_step(data)


def _is_in_step(data: bytes) -> bool:
    return not data[::_PACKET_BYTES].strip(_SYNC_BYTE)


class TransportStream:
    def __init__(self, deliver: Deliver, activity: Activity) -> None:
        self._deliver, self._activity = deliver, activity
        self._rest = b''
        """The start of a packet that the next datagram completes. FFmpeg's datagrams end anywhere."""
        self._map_pid: int | None = None
        self._video_pid: int | None = None
        self._assembler: Assembler | None = None
        self._previous = b''
        self._timestamp = 0
        self._bytes_left = 0
        """Of the present PES packet; not positive if its length is not stated."""

    def feed(self, datagram: bytes, arrived_ns: int) -> bool:
        """Return whether the datagram could be read as MPEG-TS."""
        data = self._rest + datagram
        if not _is_in_step(data):
            self.lose()
            if not is_transport_stream(data := datagram):
                return False
        end = len(data) - len(data) % _PACKET_BYTES
        self._rest = data[end:]
        for start in range(0, end, _PACKET_BYTES):
            self._read(data[start : start + _PACKET_BYTES], arrived_ns)
        return True

    def lose(self) -> None:
        """Something is missing before the next datagram."""
        if self._assembler and self._previous:
            self._assembler.lose()
        self._rest = self._previous = b''

    def _read(self, packet: bytes, arrived_ns: int) -> None:
        if packet[1] & _IN_ERROR or not packet[3] & _HAS_PAYLOAD:
            return
        pid = (packet[1] << 8 | packet[2]) & _PID_MASK
        payload = packet[5 + packet[4] :] if packet[3] & _HAS_ADAPTATION else packet[4:]
        if pid in (_PROGRAMME_LIST_PID, self._map_pid):
            if packet[1] & _STARTS_UNIT:
                with contextlib.suppress(IndexError):
                    self._read_table(payload[1 + payload[0] :])
        elif self._assembler and pid == self._video_pid and packet != self._previous:  # one may be sent twice
            if self._previous and (packet[3] - self._previous[3]) % _COUNTER_PERIOD != 1:
                self._assembler.lose()
            self._previous = packet
            self._read_video(self._assembler, packet, payload, arrived_ns)

    def _read_video(self, assembler: Assembler, packet: bytes, payload: bytes, arrived_ns: int) -> None:
        size = len(payload)
        if packet[1] & _STARTS_UNIT:
            if not payload.startswith(START_CODE) or size < 9 or size < 9 + payload[8]:
                assembler.lose()
                return
            length = _number(payload, 4)
            self._bytes_left = length and 6 + length
            if payload[7] & _HAS_TIMESTAMP:
                bits = int.from_bytes(payload[9:14], 'big')  # 3, 15 and 15 bits, each followed by a marker
                self._timestamp = (bits >> 33 & 7) << 30 | (bits >> 17 & 0x7FFF) << 15 | bits >> 1 & 0x7FFF
            payload = payload[9 + payload[8] :]
        if payload:
            assembler.add(payload, self._timestamp, arrived_ns)
        if self._bytes_left == size if self._bytes_left > 0 else _is_padded(packet):
            assembler.mark_end()
        self._bytes_left -= size

    def _read_table(self, table: bytes) -> None:
        table = table[: 3 + (_number(table, 1) & _LENGTH_MASK) - _CHECKSUM_BYTES]
        if table[0] == _PROGRAMME_LIST_TABLE:
            # Programme 0 is the network's own information.
            entries = (place for place in range(8, len(table), 4) if _number(table, place))
            self._map_pid = next((_number(table, place + 2) & _PID_MASK for place in entries), None)
        elif table[0] == _PROGRAMME_MAP_TABLE:
            for kind, pid in _elementary_streams(table):
                if codec := _CODECS.get(kind):
                    if not self._assembler or (codec, pid) != (self._assembler.codec, self._video_pid):
                        self._assembler = Assembler(Bitstream(codec), self._deliver, self._activity)
                        self._video_pid, self._previous = pid, b''
                    return
            self._assembler = None
            self._activity.unusable = 'The MPEG-TS stream holds neither H.264 nor H.265.'


def _number(data: bytes, position: int) -> int:
    return data[position] << 8 | data[position + 1]


def _elementary_streams(table: bytes) -> Iterator[tuple[int, int]]:
    """The type and the PID of each stream in a programme's map."""
    position = 12 + (_number(table, 10) & _LENGTH_MASK)
    while position < len(table):
        yield table[position], _number(table, position + 1) & _PID_MASK
        position += 5 + (_number(table, position + 3) & _LENGTH_MASK)


def _is_padded(packet: bytes) -> bool:
    """Whether the adaptation field is longer than its content, which shows that the frame's data ran out."""
    if not packet[3] & _HAS_ADAPTATION:
        return False
    length, flags = packet[4], packet[5]
    content = 1 + (_CLOCK_BYTES if flags & _HAS_CLOCK else 0)
    return not length or not flags or (length > content and not flags & _HAS_RARE_FIELDS)
