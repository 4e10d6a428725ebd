"""A bag's files as one stream of messages."""

import contextlib
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import yaml
import zstandard

from ..bag_names import split_number
from ..discovery import Input, first_missing
from .mcap import Mcap
from .ros1 import Ros1Bag
from .sqlite import Sqlite
from .storage import CUT, Buffer, Storage, Topic

_STORAGES: dict[str, type[Storage]] = {'.mcap': Mcap, '.db3': Sqlite, '.bag': Ros1Bag, '.active': Ros1Bag}
_ZSTD_MAGIC = b'\x28\xb5\x2f\xfd'


class Bag:
    """Appends a sentence to `problems` for each loss."""

    def __init__(self, input: Input, problems: list[str]) -> None:
        self._input, self._problems = input, problems
        self.is_ros1 = _STORAGES.get(input.files[0].suffix.lower()) is Ros1Bag

    def topics(self) -> list[Topic]:
        """From metadata.yaml where it describes these very files, which spares unpacking them."""
        listed, topics = self._metadata()
        present = {file.name.removesuffix('.zstd') for file in self._input.files}
        if listed & present:
            self._problems += [f'{name} is listed in metadata.yaml, but missing.' for name in sorted(listed - present)]
        elif missing := first_missing(map(split_number, present)):
            self._problems.append(f'Split {missing} of the bag is missing.')
        if listed != present or not topics:
            topics = []
            for file in self._input.files:
                with self._reporting(file), self._opened(file) as storage:
                    topics += storage.topics()
        return topics

    def messages(self, topic: str) -> Iterator[tuple[Path, int, Buffer]]:
        """The file, the receive time and the content of each message."""
        for file in self._input.files:
            with self._reporting(file), self._opened(file) as storage:
                for received_ns, data in storage.messages(topic):
                    yield file, received_ns, data if self.is_ros1 else _unpacked(data)

    def _metadata(self) -> tuple[set[str], list[Topic]]:
        """Nothing where the file is missing or broken, since the bag can be read without it."""
        if self._input.path in self._input.files:
            return set(), []
        try:
            about = yaml.safe_load((self._input.path / 'metadata.yaml').read_bytes())['rosbag2_bagfile_information']
            topics = [
                Topic(entry['topic_metadata']['name'], entry['topic_metadata']['type'], int(entry['message_count']))
                for entry in about['topics_with_message_count']
            ]
            return {Path(name).name.removesuffix('.zstd') for name in about['relative_file_paths']}, topics
        except (OSError, yaml.YAMLError, KeyError, TypeError, ValueError):
            return set(), []

    @contextlib.contextmanager
    def _reporting(self, file: Path) -> Iterator[None]:
        """One unreadable split does not cost the others."""
        try:
            yield
        except ValueError as error:
            self._report(file, [str(error)])
        except (OSError, sqlite3.Error) as error:
            self._report(file, [f'cannot be read: {error}'])

    def _report(self, file: Path, damage: Sequence[str]) -> None:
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


def _unpacked(data: Buffer) -> Buffer:
    """Undo the compression of single messages. A damaged one is left to fail as a bad frame."""
    if data[:4] == _ZSTD_MAGIC:
        with contextlib.suppress(zstandard.ZstdError):
            return zstandard.ZstdDecompressor().decompressobj().decompress(data)
    return data
