"""What every kind of reader offers."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

from ..core.types import Image

SECOND_NS = 10**9
# An earlier date comes from a clock that was never set, or one that counts from boot.
EARLIEST_CLOCK_NS = 946_684_800 * SECOND_NS
_BLOCK = 1 << 16


class Capture(NamedTuple):
    """A frame as it lies in its file."""

    file: Path
    stamp_ns: int | None
    load: Callable[[], Image]
    """Decodes it, which a skipped frame is spared, or raises `BadFrame`."""
    clock_ns: int | None = None
    frame_id: str = ''


class Source(ABC):
    """Reads one recording, once. Its attributes are complete when `captures` ends."""

    def __init__(self, stamps: str) -> None:
        self.stamps = stamps
        """Where the stamps come from."""
        self.topic = ''
        self.length: int | None = None
        """The number of frames to expect."""
        self.lossy = False
        self.problems: list[str] = []
        """Sentences on what was lost."""
        self.notes: list[str] = []
        """Sentences on what else a user should know."""

    @abstractmethod
    def captures(self) -> Iterator[Capture]:
        """Every frame in turn."""


def written_size(file: BinaryIO) -> int:
    """The file's size without the zeros that a power loss leaves at its end. Rewinds the file."""
    end = file.seek(0, os.SEEK_END)
    while end:
        start = file.seek(max(0, end - _BLOCK))
        content = file.read(end - start).rstrip(b'\0')
        end = start + len(content)
        if content:
            break
    file.seek(0)
    return end
