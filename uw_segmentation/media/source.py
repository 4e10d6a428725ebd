"""What every kind of reader offers: a `Source` takes one recording's files, and gives a `Capture` for each frame."""

import itertools
import os
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from ..core.clock import SECOND_NS as SECOND_NS
from ..core.types import Image

if TYPE_CHECKING:
    import av

# An earlier date comes from a clock that was never set, or one that counts from boot.
EARLIEST_CLOCK_NS = 946_684_800 * SECOND_NS
LOST_ENDING = 'lost ending'
_READ_BYTES = 1 << 16


class Capture(NamedTuple):
    """A frame as it lies in its file."""

    file: Path
    stamp_ns: int | None
    load: Callable[[], Image]
    """Decodes the frame, or raises `BadFrame`. It is not called for a frame that is skipped."""
    clock_ns: int | None = None
    """Since 1970, where the recording tells."""
    frame_id: str = ''
    received_ns: int | None = None
    """When a bag's recorder got the frame."""
    mended_ns: int | None = None
    """What the stamp should have been, where the receive times show that it is wrong."""
    step_ns: int | None = None
    """The real time since the frame before, where the receive times show that the camera's clock was reset."""
    pixel_aspect: Fraction = Fraction(1)
    """A pixel's width over its height, after any rotation."""
    picture: 'av.VideoFrame | None' = None
    """What a video's decoder gave, if it is whole. `load` converts and turns it."""

    @property
    def best_stamp_ns(self) -> int | None:
        return self.stamp_ns if self.mended_ns is None else self.mended_ns


class Lack(NamedTuple):
    """A part of a recording that is not there."""

    cause: str
    after: Path | None
    """The file whose last frame comes before it, or None at the very start."""
    duration_s: float | None = None


class Reading(NamedTuple):
    """What one of a vehicle's sensors measured."""

    received_ns: int
    quantity: str
    value: float


class Lookahead:
    """Iterates over captures, and shows the coming ones on request. Only those that were asked for are held."""

    def __init__(self, captures: Iterable[Capture]) -> None:
        self._captures = iter(captures)
        self._held: deque[Capture] = deque()

    def __iter__(self) -> 'Lookahead':
        return self

    def __next__(self) -> Capture:
        return self._held.popleft() if self._held else next(self._captures)

    def peek(self, count: int) -> list[Capture]:
        """The next `count` captures, or all that are left."""
        self._held.extend(itertools.islice(self._captures, max(0, count - len(self._held))))
        return list(itertools.islice(self._held, count))


class Source(ABC):
    """Reads one recording, once. Its attributes are complete after `conclude`."""

    def __init__(self, stamps: str) -> None:
        self.stamps = stamps
        """Where the stamps come from."""
        self.trust_pauses = True
        """Whether a pause is real even if only one frame lies beyond it."""
        self.topic = ''
        self.length: int | None = None
        """The number of frames to expect."""
        self.lossy = False
        self.problems: list[str] = []
        """Sentences on what was lost."""
        self.notes: list[str] = []
        """Sentences on what else a user should know."""
        self.lacks: list[Lack] = []
        """A video lists each before it gives any frame that follows it."""
        self.readings: deque[Reading] = deque()
        """In order of time. They gather as frames are given, if they were asked for, and the reader takes them away."""

    @abstractmethod
    def captures(self) -> Iterator[Capture]:
        """Every frame in turn."""

    def conclude(self) -> None:
        """Complete the attributes, also if reading stopped before the end."""


def written_size(file: BinaryIO) -> int:
    """The file's size without the zeros that a power loss leaves at its end. Rewinds the file."""
    end = file.seek(0, os.SEEK_END)
    while end:
        start = file.seek(max(0, end - _READ_BYTES))
        content = file.read(end - start).rstrip(b'\0')
        end = start + len(content)
        if content:
            break
    file.seek(0)
    return end
