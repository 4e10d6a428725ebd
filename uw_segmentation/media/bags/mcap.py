"""Reads the MCAP container (mcap.dev/spec): a file goes in, and its topics or the messages on some of them come out."""

import contextlib
import io
import struct
import zlib
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import BinaryIO

from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.records import Channel, ChunkIndex, Schema, Statistics

from ..source import written_size
from .storage import CUT, Message, Storage, Topic
from .time_order import Chunk, Unpacked, in_time_order

_MAGIC = b'\x89MCAP0\r\n'
_RECORD = struct.Struct('<BQ')  # opcode, length
_FOOTER = struct.Struct('<BQQQI8s')  # opcode, length, summary start, summary offsets, checksum, magic
_CHUNK = struct.Struct('<QQQII')  # start time, end time, unpacked size, checksum, length of the compression's name
_MESSAGE = struct.Struct('<HIQQ')  # channel, sequence, receive time, publish time
_LENGTH_BYTES = 8
_MALFORMED = (struct.error, McapError, UnicodeDecodeError, OverflowError)

Record = tuple[int, memoryview]


@dataclass
class _Contents:
    """What some records say about the file."""

    types: dict[int, str] = field(default_factory=dict)
    definitions: dict[str, bytes] = field(default_factory=dict)
    channels: dict[int, Channel] = field(default_factory=dict)
    counts: Counter[int] = field(default_factory=Counter)
    index: list[ChunkIndex] = field(default_factory=list)
    chunk_count: int = 0

    @classmethod
    def of(cls, records: Iterator[Record]) -> '_Contents':
        contents = cls()
        with contextlib.suppress(*_MALFORMED):
            for opcode, body in records:
                contents.add(opcode, body)
        return contents

    def add(self, opcode: int, body: memoryview) -> None:
        if opcode == Opcode.MESSAGE:
            self.counts[_MESSAGE.unpack_from(body)[0]] += 1
        elif opcode == Opcode.SCHEMA:
            schema = Schema.read(_stream(body))
            self.types[schema.id], self.definitions[schema.name] = schema.name, schema.data
        elif opcode == Opcode.CHANNEL:
            channel = Channel.read(_stream(body))
            self.channels[channel.id] = channel
        elif opcode == Opcode.CHUNK_INDEX:
            self.index.append(ChunkIndex.read(_stream(body)))
        elif opcode == Opcode.STATISTICS:
            statistics = Statistics.read(_stream(body))
            self.counts, self.chunk_count = Counter(statistics.channel_message_counts), statistics.chunk_count


class Mcap(Storage):
    def topics(self) -> list[Topic]:
        with self._open() as file:
            contents = self._summary(file)
            if not (contents.counts and contents.types and contents.channels):
                contents = self._scan(file)
        return [
            Topic(
                one.topic, contents.types.get(one.schema_id, ''), contents.counts[one.id], one.message_encoding or 'cdr'
            )
            for one in contents.channels.values()
        ]

    def definition(self, topic: Topic) -> str:
        with self._open() as file:
            definitions = self._summary(file).definitions or self._scan(file).definitions
        return definitions.get(topic.type, b'').decode(errors='replace')

    def messages(self, topics: Collection[str]) -> Iterator[Message]:
        with self._open() as file:
            known, scanned = self._summary(file), False

            def is_wanted(channel_id: int) -> bool:
                nonlocal scanned
                if channel_id not in known.channels and not scanned:  # it is declared in a chunk that comes later
                    known.channels, scanned = self._scan(file).channels, True
                return channel_id in known.channels and known.channels[channel_id].topic in topics

            def unpack(chunk: Chunk) -> Unpacked:
                messages: list[Message] = []
                size = 0
                try:
                    for opcode, body in self._records(file, chunk.position, chunk.end):
                        size += len(body)
                        if opcode == Opcode.CHANNEL:
                            known.add(opcode, body)
                        elif opcode == Opcode.MESSAGE:
                            channel_id, _, received_ns, _ = _MESSAGE.unpack_from(body)
                            if is_wanted(channel_id):
                                messages.append((received_ns, body[_MESSAGE.size :], known.channels[channel_id].topic))
                except _MALFORMED:
                    self.damage.add('has a damaged chunk')
                return Unpacked(messages, size)

            indexed = known.channels and known.index and len(known.index) == known.chunk_count
            chunks = _indexed_chunks(known, topics) if indexed else self._find_chunks(file, known, topics)
            yield from in_time_order(list(chunks), unpack)

    @contextlib.contextmanager
    def _open(self) -> Iterator[BinaryIO]:
        with self.path.open('rb') as file:
            self._size = written_size(file)
            if file.read(len(_MAGIC)) != _MAGIC:
                raise ValueError('is not an MCAP file' if self._size else 'is empty')
            self._summary_start = _summary_start(file, self._size)
            if self._summary_start is None:
                self.damage.add(CUT)
            yield file

    def _summary(self, file: BinaryIO) -> _Contents:
        return _Contents.of(self._records(file, self._summary_start or self._size, self._size))

    def _scan(self, file: BinaryIO) -> _Contents:
        return _Contents.of(self._records(file, len(_MAGIC), self._size))

    def _find_chunks(self, file: BinaryIO, known: _Contents, topics: Collection[str]) -> Iterator[Chunk]:
        """Steps from record to record of a file with no index, and adds the channels between them to `known`."""
        start_ns = 0
        for opcode, position, end in self._spans(file, len(_MAGIC), self._size):
            with contextlib.suppress(*_MALFORMED):  # the last record of a cut file
                if opcode == Opcode.CHUNK:
                    # The chunk that was being written when the power failed has no start time yet.
                    start_ns = _CHUNK.unpack(file.read(_CHUNK.size))[0] or start_ns
                    yield Chunk(start_ns, position, end)
                elif opcode == Opcode.CHANNEL and end <= self._size:
                    known.add(opcode, memoryview(file.read(end - file.tell())))
                elif opcode == Opcode.MESSAGE:
                    channel_id, _, received_ns, _ = _MESSAGE.unpack(file.read(_MESSAGE.size))
                    if channel_id not in known.channels or known.channels[channel_id].topic in topics:
                        yield Chunk(received_ns, position, end)

    def _spans(self, file: BinaryIO, position: int, end: int) -> Iterator[tuple[int, int, int]]:
        """Each record's opcode, and where it starts and claims to end. The file then stands at its body."""
        while position < end and position + _RECORD.size <= self._size:
            file.seek(position)
            opcode, length = _RECORD.unpack(file.read(_RECORD.size))
            if opcode in (Opcode.DATA_END, Opcode.FOOTER):
                return
            if not opcode:
                break
            yield opcode, position, position + _RECORD.size + length
            position += _RECORD.size + length
        if position != end and self._summary_start is not None:
            self.damage.add('has a damaged record')

    def _records(self, file: BinaryIO, start: int, end: int) -> Iterator[Record]:
        """The whole records of that stretch, with chunks unpacked."""
        for opcode, _, record_end in self._spans(file, start, end):
            body, whole = (
                memoryview(file.read(min(record_end, end, self._size) - file.tell())),
                record_end <= self._size,
            )
            if opcode == Opcode.CHUNK and len(body) > _CHUNK.size:
                yield from self._chunk_records(body, whole)
            elif whole:
                yield opcode, body

    def _chunk_records(self, chunk: memoryview, whole: bool) -> Iterator[Record]:
        _, _, size, checksum, name_length = _CHUNK.unpack_from(chunk)
        name_end = _CHUNK.size + name_length
        content = self._inflate(str(chunk[_CHUNK.size : name_end], 'latin-1'), chunk[name_end + _LENGTH_BYTES :])
        if whole and content and (len(content) != size or (checksum and zlib.crc32(content) != checksum)):
            self.damage.add('has a chunk that fails its checksum')
        position = 0
        while position + _RECORD.size <= len(content):
            opcode, length = _RECORD.unpack_from(content, position)
            position += _RECORD.size + length
            if not opcode or position > len(content):
                break
            yield opcode, content[position - length : position]
        if whole and position != len(content):
            self.damage.add('has a damaged chunk')


def _indexed_chunks(summary: _Contents, topics: Collection[str]) -> Iterator[Chunk]:
    """Leaves out those that are known to hold nothing on the topics."""
    others = {number for number, channel in summary.channels.items() if channel.topic not in topics}
    for entry in summary.index:
        if not entry.message_index_offsets or entry.message_index_offsets.keys() - others:
            position = entry.chunk_start_offset
            yield Chunk(entry.message_start_time, position, position + entry.chunk_length)


def _summary_start(file: BinaryIO, size: int) -> int | None:
    """0 for a whole file that has no summary, and None for one that has no end."""
    if size < _FOOTER.size:
        return None
    file.seek(size - _FOOTER.size)
    opcode, _, start, _, _, magic = _FOOTER.unpack(file.read(_FOOTER.size))
    return min(int(start), size) if opcode == Opcode.FOOTER and magic == _MAGIC else None


def _stream(body: memoryview) -> ReadDataStream:
    return ReadDataStream(io.BytesIO(body))
