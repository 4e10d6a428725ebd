"""Puts a file's messages in order of receive time: its chunks go in, in any order, and messages come out in turn.

Recorders that compress each message, and scripts that merge bags, write out of order. Memory stays bounded however
the chunks overlap: a chunk that does not fit is dropped, and unpacked again when its turn comes.
"""

import heapq
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from .storage import Message

_MOST_HELD_BYTES = 64 << 20


class Chunk(NamedTuple):
    """A stretch of the file that can be read by itself, which may be a single message."""

    start_ns: int
    """No message in it was received earlier."""
    position: int
    end: int


class Unpacked(NamedTuple):
    messages: list[Message]
    size: int
    """The memory that they hold on to."""


def in_time_order(chunks: Sequence[Chunk], unpack: Callable[[Chunk], Unpacked]) -> Iterator[Message]:
    """Messages with equal times keep their order in the file."""
    held: dict[Chunk, Unpacked] = {}

    def messages_of(chunk: Chunk) -> list[Message]:
        if chunk in held:
            held[chunk] = held.pop(chunk)  # the last in the dictionary is the most recently used
            return held[chunk].messages
        messages, size = unpack(chunk)
        while held and size + sum(other.size for other in held.values()) > _MOST_HELD_BYTES:
            del held[next(iter(held))]
        held[chunk] = Unpacked(sorted(messages, key=lambda message: message[0]), size)
        return held[chunk].messages

    # Each chunk's next message: its time (or a lower limit), the chunk's position, and its place within the chunk.
    turns = [(chunk.start_ns, chunk.position, 0, chunk) for chunk in chunks]
    heapq.heapify(turns)
    while turns:
        time_ns, position, place, chunk = heapq.heappop(turns)
        messages = messages_of(chunk)
        if place < len(messages) and messages[place][0] <= time_ns:
            yield messages[place]
            place += 1
        if place < len(messages):
            heapq.heappush(turns, (messages[place][0], position, place, chunk))
        else:
            del held[chunk]
