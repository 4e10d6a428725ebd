"""What happens to a live stream. Events go in, from any thread; how many there were and how long ago comes out."""

import math
import time
from typing import Literal, get_args

Event = Literal[
    'packet',
    'lost_packet',
    'loss',  # a gap of any length in the data
    'frame',  # all its packets have come
    'picture',  # whole, and handed on
    'bad',  # a frame that gave no whole picture
    'dropped',  # a frame that was left out to stay on the newest
    'damage',  # a bad frame, after the same sender had given a whole picture
    'unusable',  # a packet that holds no video that we know
    'second_sender',
]


class Activity:
    def __init__(self) -> None:
        self.totals: dict[Event, int] = dict.fromkeys(get_args(Event), 0)
        self._last_at: dict[Event, float] = dict.fromkeys(get_args(Event), -math.inf)
        self.failure = ''
        """Why nothing can be received at present."""
        self.why_unusable = ''
        self.buffer_advice = ''
        """What to do about lost packets, if the system's receive buffer is small."""

    def count(self, event: Event, times: int = 1) -> None:
        self.totals[event] += times
        self._last_at[event] = time.monotonic()

    def refuse(self, reason: str) -> None:
        self.why_unusable = reason
        self.count('unusable')

    def seconds_since(self, event: Event) -> float:
        """Infinite if it never happened."""
        return time.monotonic() - self._last_at[event]
