"""Reads the SQLite container of rosbag2: a file goes in, and its topics or the messages on some of them come out."""

import contextlib
import sqlite3
import struct
from collections.abc import Collection, Iterator
from typing import BinaryIO

from ..source import written_size
from .storage import CUT, Buffer, Message, Storage, Topic

_MAGIC = b'SQLite format 3\0'
_HEADER = struct.Struct('>16sH10xI4xI')  # magic, page size, pages, free pages
_LARGEST_PAGE = 65536  # written as 1
_TABLE_LEAF = 0x0D
_LEAF_HEADER_BYTES, _PAGE_NUMBER_BYTES = 8, 4
# A record's serial types: the sizes of integers, the constants 0 and 1, and the first of the blobs.
_INTEGER_SIZES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8, 8: 0, 9: 0}
_ONE, _BLOB = 9, 12


class Sqlite(Storage):
    def topics(self) -> list[Topic]:
        with self._connect() as database:
            topics = self._topics(database)
            with contextlib.suppress(sqlite3.DatabaseError):
                if not self.damage:
                    counts = dict(database.execute('SELECT topic_id, count(*) FROM messages GROUP BY topic_id'))
                    if counts.keys() - {number for number, _, _ in topics}:
                        self.damage.add('has damaged messages that belong to no topic')
                    return [Topic(name, kind, counts.get(number, 0)) for number, name, kind in topics]
        return [Topic(name, kind, None) for _, name, kind in topics]

    def definition(self, topic: Topic) -> str:
        query = 'SELECT encoded_message_definition FROM message_definitions WHERE topic_type = ?'
        with (
            self._connect() as database,
            contextlib.suppress(sqlite3.DatabaseError),
        ):  # before Iron it has no such table
            return next((str(text) for (text,) in database.execute(query, (topic.type,))), '')
        return ''

    def messages(self, topics: Collection[str]) -> Iterator[Message]:
        last: tuple[int, int] | None = None
        with self._connect() as database:
            wanted = {number: name for number, name, _ in self._topics(database) if name in topics}
            # Only times and ids are sorted, since a file with no index would otherwise sort all its pictures.
            query = f'SELECT timestamp, id, topic_id FROM messages WHERE topic_id IN ({",".join("?" * len(wanted))})'
            try:
                if not self.damage:
                    for received_ns, row, number in database.execute(f'{query} ORDER BY timestamp, id', list(wanted)):
                        found = database.execute('SELECT data FROM messages WHERE id = ?', (row,)).fetchone()
                        last = received_ns, row
                        yield received_ns, (found and found[0]) or b'', wanted[number]
                    return
            except sqlite3.DatabaseError:
                self.damage.add('was cut short or is damaged')
        with self.path.open('rb') as file:
            pages = _LeafPages(file, self._page_size)
            # A row may also linger in a page that SQLite has freed, so each is taken once.
            cells = {
                (received_ns, row): (cell, wanted[number])
                for cell, row, number, received_ns in pages.rows()
                if number in wanted
            }
            for key in sorted(cells):
                if last is None or key > last:
                    cell, topic = cells[key]
                    yield key[0], pages.data(cell), topic

    def _topics(self, database: sqlite3.Connection) -> list[tuple[int, str, str]]:
        try:
            rows = database.execute('SELECT id, name, type FROM topics')
            return [(number, str(name), str(kind)) for number, name, kind in rows]
        except sqlite3.DatabaseError as error:
            raise ValueError(f'{CUT + " and " if self.damage else ""}has no readable list of topics') from error

    def _connect(self) -> 'contextlib.closing[sqlite3.Connection]':
        with self.path.open('rb') as file:
            size, written = self.path.stat().st_size, written_size(file)
            magic, page_size, pages, free_pages = _HEADER.unpack(file.read(_HEADER.size).ljust(_HEADER.size))
        if magic != _MAGIC:
            raise ValueError('is not an SQLite file' if written else 'is empty')
        self._page_size = _LARGEST_PAGE if page_size == 1 else page_size
        # Only a message's last page, or a free one, can be all zeros.
        if size < pages * self._page_size or size - written > (2 + free_pages) * self._page_size:
            self.damage.add(CUT)
        # `immutable` keeps SQLite from leaving lock files beside the input.
        database = sqlite3.connect(f'{self.path.as_uri()}?immutable=1', uri=True, check_same_thread=False)
        with contextlib.suppress(sqlite3.DatabaseError):
            database.execute('PRAGMA writable_schema=ON')  # or a file shorter than its header says is refused
        return contextlib.closing(database)


class _LeafPages:
    """Reads the whole rows of `messages` straight from the leaf pages (sqlite.org/fileformat.html).

    SQLite itself reaches rows only through the inner pages of its tree, and these move towards the end of the file as
    it grows: a cut can hide hundreds of whole frames, or all of them.
    """

    def __init__(self, file: BinaryIO, page_size: int) -> None:
        self._file, self._page_size, self._written = file, page_size, written_size(file)

    def rows(self) -> Iterator[tuple[int, int, int, int]]:
        """Each row's position in the file, its id, its topic's id and its receive time."""
        for start in range(self._page_size, self._written - self._page_size + 1, self._page_size):
            page = self._read(start, self._page_size)
            if page[0] != _TABLE_LEAF:
                continue
            for cell in range(int.from_bytes(page[3:5], 'big')):
                pointer = _LEAF_HEADER_BYTES + 2 * cell
                with contextlib.suppress(IndexError, KeyError, EOFError):
                    offset = page[pointer] << 8 | page[pointer + 1]
                    row, record = self._cell(page, offset)
                    yield start + offset, row, *_message_columns(record)[:2]

    def data(self, position: int) -> Buffer:
        """The message of a row that `rows` has found."""
        offset = position % self._page_size
        return _message_columns(self._cell(self._read(position - offset, self._page_size), offset)[1])[2]

    def _cell(self, page: bytes, position: int) -> tuple[int, bytes]:
        """A row's id and its record, with the part that overflows into other pages."""
        length, position = _varint(page, position)
        row, position = _varint(page, position)
        size, overflow_size = self._page_size, self._page_size - _PAGE_NUMBER_BYTES
        # How much of a record stays in its leaf, by the formulas of section 1.6 of the file format.
        most, least = size - 35, (size - 12) * 32 // 255 - 23
        local = length if length <= most else least + (length - least) % overflow_size
        local = local if local <= most else least
        parts, next_page = [page[position : position + local]], page[position + local :][:_PAGE_NUMBER_BYTES]
        for missing in range(length - local, 0, -overflow_size):
            start = (int.from_bytes(next_page, 'big') - 1) * size
            needed = _PAGE_NUMBER_BYTES + min(missing, overflow_size)
            if start < 0 or start + needed > self._written or length > self._written:
                raise EOFError
            content = self._read(start, needed)
            next_page = content[:_PAGE_NUMBER_BYTES]
            parts.append(content[_PAGE_NUMBER_BYTES:])
        return row, b''.join(parts)

    def _read(self, position: int, size: int) -> bytes:
        self._file.seek(position)
        return self._file.read(size)


def _message_columns(record: bytes) -> tuple[int, int, Buffer]:
    """The topic's id, the time and the data. A row of another table raises `KeyError`."""
    topic_type, time_type = record[2:4] if len(record) > 4 else (0, 0)
    data_type, start = _varint(record, 4)
    if record[1] or start != record[0] or data_type < _BLOB or data_type % 2:
        raise KeyError
    integers = []
    for serial_type in (topic_type, time_type):
        end = start + _INTEGER_SIZES[serial_type]
        integers.append(int.from_bytes(record[start:end], 'big', signed=True) + (serial_type == _ONE))
        start = end
    return integers[0], integers[1], memoryview(record)[start:]


def _varint(content: bytes, position: int) -> tuple[int, int]:
    value = 0
    while content[position] & 0x80:
        value, position = value << 7 | content[position] & 0x7F, position + 1
    return value << 7 | content[position], position + 1
