"""Reads a ROS 1 bag of version 2.0: a file goes in, and its topics or the messages on some of them come out."""

import contextlib
import io
import itertools
import struct
from collections import Counter
from collections.abc import Collection, Iterator
from typing import BinaryIO

from ..source import SECOND_NS, written_size
from .storage import CUT, Message, Storage, Topic
from .time_order import Chunk, Unpacked, in_time_order

_MAGIC = b'#ROSBAG V2.0\n'
_MESSAGE, _CHUNK, _CHUNK_INFO, _CONNECTION = b'\x02', b'\x05', b'\x06', b'\x07'
_COUNT = struct.Struct('<4sI')
_NEEDED_FIELDS = {
    _MESSAGE: {b'conn', b'time'},
    _CONNECTION: {b'conn', b'topic'},
    _CHUNK_INFO: {b'chunk_pos', b'start_time'},
}

Record = tuple[dict[bytes, bytes], bytes]
"""The fields of a record's header, and its data."""


class Ros1Bag(Storage):
    def topics(self) -> list[Topic]:
        connections: dict[bytes, tuple[str, str]] = {}
        counts: Counter[bytes] = Counter()
        with self._open() as file:
            for header, data in self._walk(file, self._size):
                if header[b'op'] == _CONNECTION:
                    message_type = _fields(data).get(b'type', b'').decode(errors='replace').replace('/', '/msg/')
                    connections[header[b'conn']] = _topic(header), message_type
                elif header[b'op'] == _MESSAGE:
                    counts[header[b'conn']] += 1
                elif header[b'op'] == _CHUNK_INFO:
                    counts.update(_counts(data))
        return [Topic(*described, counts[connection], 'ros1') for connection, described in connections.items()]

    def definition(self, topic: Topic) -> str:
        with self._open() as file:
            for header, data in self._walk(file, self._size):
                if header[b'op'] == _CONNECTION and _topic(header) == topic.name:
                    return _fields(data).get(b'message_definition', b'').decode(errors='replace')
        return ''

    def messages(self, topics: Collection[str]) -> Iterator[Message]:
        wanted: dict[bytes, str] = {}

        def note_connection(header: dict[bytes, bytes]) -> None:
            if header[b'op'] == _CONNECTION and _topic(header) in topics:
                wanted[header[b'conn']] = _topic(header)

        def is_wanted(header: dict[bytes, bytes]) -> bool:
            return header[b'op'] == _MESSAGE and header[b'conn'] in wanted

        def indexed_chunks() -> list[Chunk]:
            infos = {}
            for header, data in self._walk(file, self._size):
                note_connection(header)
                if header[b'op'] == _CHUNK_INFO:
                    infos[_number(header[b'chunk_pos'])] = _time_ns(header[b'start_time']), _counts(data)
            return [
                Chunk(infos[position][0], position, min(end, self._index_start))
                for position, end in itertools.pairwise([*sorted(infos), self._index_start])
                if wanted.keys() & infos[position][1].keys()
            ]

        def found_chunks() -> list[Chunk]:
            """The file's position moves with each plain record, but only once for all those of a packed chunk."""
            position = end = file.tell()
            starts: dict[tuple[int, int], int] = {}
            for header, _ in self._walk(file, self._size):
                if file.tell() != end:
                    position, end = end, file.tell()
                note_connection(header)
                if is_wanted(header):
                    received_ns = _time_ns(header[b'time'])
                    starts[position, end] = min(received_ns, starts.get((position, end), received_ns))
            return [Chunk(start_ns, *span) for span, start_ns in starts.items()]

        def unpack(chunk: Chunk) -> Unpacked:
            file.seek(chunk.position)
            records = self._walk(file, chunk.end)
            messages: list[Message] = [
                (_time_ns(head[b'time']), data, wanted[head[b'conn']]) for head, data in records if is_wanted(head)
            ]
            return Unpacked(messages, sum(len(data) for _, data, _ in messages))

        with self._open() as file:
            yield from in_time_order(found_chunks() if CUT in self.damage else indexed_chunks(), unpack)

    @contextlib.contextmanager
    def _open(self) -> Iterator[BinaryIO]:
        """The file stands at its index, or at its first chunk if it was never closed."""
        with self.path.open('rb') as file:
            size, written = self.path.stat().st_size, written_size(file)
            if file.read(len(_MAGIC)) != _MAGIC:
                raise ValueError('is not a ROS 1 bag' if written else 'is empty')
            bag, _ = next(self._walk(file, size), ({}, b''))
            if bag.get(b'encryptor'):
                raise ValueError('is encrypted')
            data_start, self._index_start = file.tell(), _number(bag.get(b'index_pos', b''))
            file.seek(min(self._index_start or size, size))
            indexed = sum(header[b'op'] == _CHUNK_INFO for header, _ in self._walk(file, size))
            closed = self._index_start and indexed == _number(bag.get(b'chunk_count', b''))
            if not closed:
                self.damage = {CUT}
            self._size = size if closed else written
            file.seek(self._index_start if closed else data_start)
            yield file

    def _walk(self, file: BinaryIO, size: int) -> Iterator[Record]:
        """The whole records from the file's position on, with chunks unpacked."""

        def read_length() -> int:
            return int.from_bytes(file.read(4), 'little')

        def read(length: int) -> bytes:
            return file.read(max(0, min(length, size - file.tell())))

        while file.tell() < size:
            header, length = _fields(read(read_length())), read_length()
            if header.get(b'op') == _CHUNK:
                compression = header.get(b'compression', b'').decode('latin-1')
                # The records of a plain chunk simply follow. The chunk that was being written has no length yet.
                if compression != 'none':
                    content = self._inflate(compression, read(length or size))
                    yield from self._walk(io.BytesIO(content), len(content))
            elif header.keys() >= _NEEDED_FIELDS.get(header.get(b'op', b''), {b'op'}) and file.tell() + length <= size:
                yield header, read(length)
            else:
                if CUT not in self.damage:
                    self.damage.add('has a damaged record')
                return


def _fields(content: bytes) -> dict[bytes, bytes]:
    fields, position = {}, 0
    while length := int.from_bytes(content[position : position + 4], 'little'):
        position += 4 + length
        name, _, fields[name] = content[position - length : position].partition(b'=')
    return fields


def _number(field: bytes) -> int:
    return int.from_bytes(field, 'little')


def _time_ns(field: bytes) -> int:
    return _number(field[:4]) * SECOND_NS + _number(field[4:])


def _counts(chunk_info: bytes) -> dict[bytes, int]:
    """The number of a chunk's messages on each connection."""
    return dict(_COUNT.iter_unpack(chunk_info[: len(chunk_info) - len(chunk_info) % _COUNT.size]))


def _topic(header: dict[bytes, bytes]) -> str:
    return '/' + header[b'topic'].decode(errors='replace').lstrip('/')
