"""Reads MPEG-TS (ISO 13818-1). Datagrams go in; the frames of the first programme's video come out."""

import contextlib
from collections import deque
from collections.abc import Iterator

from ...core.clock import LONG_STEP_RATIO, SECOND_NS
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
_HAS_TIMESTAMP, _HAS_DECODING_TIME = 0x80, 0x40
_CLOCK_BYTES, _PES_HEADER_BYTES = 6, 9
_PAUSE_NS = SECOND_NS // 100
_RECENT_STEPS = 30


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
        self._arrived_ns = 0
        self._may_be_spliced = False
        """The packets paused within this frame. Their counter hides one long loss in sixteen, which joins this frame's
        start to a later one's end. So the frame waits for the next, whose time shows whether frames are missing."""
        self._decoding_time: int | None = None
        self._steps: deque[int] = deque(maxlen=_RECENT_STEPS)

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
        if self._previous:
            self._lose_video()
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
                self._lose_video()
            self._previous = packet
            self._read_video(self._assembler, packet, payload, arrived_ns)

    def _read_video(self, assembler: Assembler, packet: bytes, payload: bytes, arrived_ns: int) -> None:
        size, paused = len(payload), arrived_ns - self._arrived_ns > _PAUSE_NS
        self._arrived_ns = arrived_ns
        if not packet[1] & _STARTS_UNIT:
            self._may_be_spliced |= paused
        elif size < _PES_HEADER_BYTES or size < _PES_HEADER_BYTES + payload[8] or not payload.startswith(START_CODE):
            self._lose_video()
            return
        else:
            self._read_pes_header(payload)
            payload = payload[_PES_HEADER_BYTES + payload[8] :]
        if payload:
            assembler.add(payload, self._timestamp, arrived_ns)
        if self._bytes_left == size if self._bytes_left > 0 else _is_padded(packet) and not self._may_be_spliced:
            assembler.mark_end()
        self._bytes_left -= size

    def _read_pes_header(self, header: bytes) -> None:
        if header[7] & _HAS_TIMESTAMP:
            self._timestamp = _timestamp(header[9:14])
            decoding_time = _timestamp(header[14:19]) if header[7] & _HAS_DECODING_TIME else self._timestamp
            if self._decoding_time is not None:
                step = decoding_time - self._decoding_time
                is_long = step > LONG_STEP_RATIO * max(self._steps, default=step)
                self._steps.append(step)
                if is_long and self._may_be_spliced:
                    self._lose_video()
            self._decoding_time = decoding_time
        length = _number(header, 4)
        self._bytes_left, self._may_be_spliced = length and 6 + length, False

    def _lose_video(self) -> None:
        if self._assembler:
            self._assembler.lose()
        self._decoding_time = None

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
            self._activity.refuse('The MPEG-TS stream holds neither H.264 nor H.265.')


def _number(data: bytes, position: int) -> int:
    return data[position] << 8 | data[position + 1]


def _timestamp(field: bytes) -> int:
    """3, 15 and 15 bits, each followed by a marker bit."""
    bits = int.from_bytes(field, 'big')
    return (bits >> 33 & 7) << 30 | (bits >> 17 & 0x7FFF) << 15 | bits >> 1 & 0x7FFF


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
