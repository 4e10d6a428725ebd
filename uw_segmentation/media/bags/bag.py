"""Joins a bag's files, packed or not: they go in, and their topics and one stream of messages come out."""

import contextlib
import heapq
import itertools
import shutil
import sqlite3
import tempfile
from collections import Counter
from collections.abc import Collection, Generator, Iterator, Sequence
from pathlib import Path
from typing import Any

import zstandard

from ..bag_names import read_metadata, split_number
from ..discovery import Input, first_missing
from ..source import LOST_ENDING, Lack
from .mcap import Mcap
from .ros1 import Ros1Bag
from .sqlite import Sqlite
from .storage import CUT, Buffer, Message, Storage, Topic

_STORAGES: dict[str, type[Storage]] = {'.mcap': Mcap, '.db3': Sqlite, '.bag': Ros1Bag, '.active': Ros1Bag}
_MISSING_SPLIT = 'missing split'
_ZSTD_MAGIC = b'\x28\xb5\x2f\xfd'


class Bag:
    """Appends a sentence to `problems` for each loss."""

    def __init__(self, input: Input, problems: list[str]) -> None:
        self._input, self._problems = input, problems
        self.repeats: Counter[str] = Counter()
        """On each topic, how many messages were left out because another split holds them too."""
        self._cut_files: set[Path] = set()
        self._missing_splits: set[int | None] = set()

    def topics(self) -> list[Topic]:
        """From metadata.yaml where it describes these very files, which spares unpacking them."""
        listed, topics = self._metadata()
        present = {file.name.removesuffix('.zstd') for file in self._input.files}
        if listed & present:
            self._missing_splits = set(map(split_number, listed - present))
            self._problems += [f'{name} is listed in metadata.yaml, but missing.' for name in sorted(listed - present)]
        elif missing := first_missing(map(split_number, present)):
            self._problems.append(f'Split {missing} of the bag is missing.')
        if listed != present or not topics:
            topics = []
            for file in self._input.files:
                with self._reporting(file), self._opened(file) as storage:
                    topics += storage.topics()
        return topics

    def definition(self, topic: Topic) -> str:
        """The text that declares its type. Empty if the bag holds none."""
        for file in self._input.files:
            with self._reporting(file), self._opened(file) as storage:
                if definition := storage.definition(topic):
                    return definition
        return ''

    def lacks(self) -> list[Lack]:
        """The splits that are missing, and the ends of those that have been read and were cut short."""
        files, numbers = self._input.files, [split_number(file.name) for file in self._input.files]
        lacks = [Lack(LOST_ENDING, file) for file in files if file in self._cut_files]
        if numbers[0] and numbers[0] - 1 in self._missing_splits:
            lacks.append(Lack(_MISSING_SPLIT, None))
        for file, number, following in zip(files, numbers, [*numbers[1:], None], strict=True):
            if number is not None and (number + 1 in self._missing_splits or first_missing((number, following))):
                lacks.append(Lack(_MISSING_SPLIT, file))
        return lacks

    def messages(self, topics: Collection[str]) -> Iterator[tuple[Path, int, Buffer, str]]:
        """The file, the receive time, the content and the topic of each message, in order of that time.

        Splits may overlap, so the next one is always open too.
        """
        files = self._in_order_of_start(topics)
        splits = [self._split_messages(file, topics) for file in files]
        turns: list[tuple[int, int, Buffer, str]] = []

        def queue_next(number: int) -> None:
            if message := next(splits[number], None):
                heapq.heappush(turns, (message[0], number, *message[1:]))

        opened = 0
        latest: dict[str, tuple[int, int, Buffer]] = {}
        try:
            while turns or opened < len(splits):
                newest_waits = turns and turns[0][1] != opened - 1 and any(turn[1] == opened - 1 for turn in turns)
                if opened < len(splits) and not newest_waits:
                    queue_next(opened)
                    opened += 1
                    continue
                received_ns, number, data, topic = heapq.heappop(turns)
                last = latest.get(topic)
                if last and last[0] == received_ns and last[1] != number and last[2] == data:
                    self.repeats[topic] += 1
                else:
                    yield files[number], received_ns, data, topic
                latest[topic] = received_ns, number, data
                queue_next(number)
        finally:
            for split in splits:
                split.close()

    def first_messages(self, topics: Sequence[str]) -> dict[str, bytes]:
        """The first message of each topic that has one."""
        found: dict[str, bytes] = {}
        for file in self._input.files:
            if missing := [topic for topic in topics if topic not in found]:
                with self._reporting(file), self._opened(file) as storage:
                    for topic in missing:
                        for _, data, _ in itertools.islice(storage.messages([topic]), 1):
                            found[topic] = bytes(_unpacked(data, storage))
        return found

    def _in_order_of_start(self, topics: Collection[str]) -> Sequence[Path]:
        """Packed splits keep the order of their names, since each would have to be unpacked twice."""
        files = self._input.files
        if len(files) == 1 or any(file.suffix.lower() == '.zstd' for file in files):
            return files

        def start_ns(file: Path) -> int:
            with contextlib.closing(self._split_messages(file, topics)) as messages:
                return next(messages, (0, b'', ''))[0]

        return sorted(files, key=start_ns)

    def _split_messages(self, file: Path, topics: Collection[str]) -> Generator[Message, None, None]:
        with self._reporting(file), self._opened(file) as storage:
            for received_ns, data, topic in storage.messages(topics):
                yield received_ns, _unpacked(data, storage), topic

    def _metadata(self) -> tuple[set[str], list[Topic]]:
        """Nothing where the file is missing or broken, since the bag can be read without it."""
        if self._input.path in self._input.files:
            return set(), []
        try:
            about = read_metadata(self._input.path)
            topics = [_listed_topic(entry) for entry in about['topics_with_message_count']]
            return {Path(name).name.removesuffix('.zstd') for name in about['relative_file_paths']}, topics
        except (KeyError, TypeError, ValueError):
            return set(), []

    @contextlib.contextmanager
    def _reporting(self, file: Path) -> Iterator[None]:
        """Turns an error into a problem, so that one unreadable split does not cost the others."""
        try:
            yield
        except ValueError as error:
            self._report(file, [str(error)])
        except (OSError, sqlite3.Error) as error:
            self._report(file, [f'cannot be read: {error}'])

    def _report(self, file: Path, damage: Sequence[str]) -> None:
        if any(what.startswith(CUT) for what in damage):
            self._cut_files.add(file)
        self._problems += [text for what in damage if (text := f'{file.name} {what}.') not in self._problems]

    @contextlib.contextmanager
    def _opened(self, file: Path) -> Iterator[Storage]:
        """Works on a temporary copy where the file must first be unpacked or repaired."""
        log = file.with_name(f'{file.name}-wal')
        crashed = log.exists() and log.stat().st_size > 0
        with contextlib.ExitStack() as stack:
            readable = file
            if crashed or file.suffix.lower() == '.zstd':
                folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix='uw-seg-')))
                readable = _with_log_applied(file, log, folder) if crashed else _unpacked_file(file, folder)
            storage = _STORAGES[readable.suffix.lower()](readable)
            yield storage
        self._report(file, sorted(storage.damage | ({CUT} if crashed else set())))


def _listed_topic(entry: dict[str, Any]) -> Topic:
    about, count = entry['topic_metadata'], int(entry['message_count'])
    return Topic(str(about['name']), str(about['type']), count, str(about.get('serialization_format') or 'cdr'))


def _with_log_applied(file: Path, log: Path, folder: Path) -> Path:
    """The last messages of a recorder that crashed are still in SQLite's write-ahead log."""
    for original in (file, log):
        shutil.copyfile(original, folder / original.name)
    with contextlib.closing(sqlite3.connect(folder / file.name)) as copy, contextlib.suppress(sqlite3.DatabaseError):
        copy.execute('PRAGMA wal_checkpoint')
    return folder / file.name


def _unpacked_file(file: Path, folder: Path) -> Path:
    with file.open('rb') as packed, (folder / file.stem).open('wb') as copy, contextlib.suppress(zstandard.ZstdError):
        zstandard.ZstdDecompressor().copy_stream(packed, copy)  # a short result shows as a cut file
    return folder / file.stem


def _unpacked(data: Buffer, storage: Storage) -> Buffer:
    """Undo the compression of single messages. A damaged one is left to fail as a bad frame."""
    if data[: len(_ZSTD_MAGIC)] == _ZSTD_MAGIC and not isinstance(storage, Ros1Bag):
        with contextlib.suppress(zstandard.ZstdError):
            return zstandard.ZstdDecompressor().decompressobj().decompress(data)
    return data
