"""What MCAP, SQLite and ROS 1 files have in common: a path goes in, and topics and messages come out."""

import bz2
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import NamedTuple

import lz4.frame
import zstandard

Buffer = bytes | memoryview
Message = tuple[int, Buffer, str]
"""The receive time, the serialised content and the topic."""
CUT = 'was cut short'


class Topic(NamedTuple):
    name: str
    type: str
    messages: int | None
    """None where the file does not tell."""
    serialization: str = 'cdr'


class Storage(ABC):
    """One file of a bag. One that is not of its kind raises `ValueError`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.damage: set[str] = set()
        """What reading has found wrong, as phrases such as `CUT` that can follow the file's name."""

    @abstractmethod
    def topics(self) -> list[Topic]:
        """A topic with several publishers may come several times."""

    @abstractmethod
    def messages(self, topics: Collection[str]) -> Iterator[Message]:
        """The whole messages, in order of receive time."""

    @abstractmethod
    def definition(self, topic: Topic) -> str:
        """The text that declares its type. Empty if the file holds none."""

    def _inflate(self, compression: str, data: Buffer) -> memoryview:
        """As much of a chunk as its bytes allow."""
        if compression in ('', 'none'):
            return memoryview(data)
        inflaters: dict[str, Callable[[], bytes]] = {
            'zstd': lambda: zstandard.ZstdDecompressor().decompressobj().decompress(data),
            'lz4': lambda: lz4.frame.LZ4FrameDecompressor().decompress(data),
            'bz2': lambda: bz2.BZ2Decompressor().decompress(data),
        }
        try:
            return memoryview(inflaters[compression]())
        except (KeyError, zstandard.ZstdError, RuntimeError, OSError):
            self.damage.add('has a chunk that cannot be unpacked')
            return memoryview(b'')
