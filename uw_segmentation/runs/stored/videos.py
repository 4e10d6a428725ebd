"""The videos in a run folder. An offset in the recording goes in, and the time at which a video shows it comes out."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..playback import Playback


@dataclass(frozen=True, eq=False)
class Video:
    """A clip, or the overlay."""

    path: Path
    offsets_s: NDArray[np.float64]
    """Those of the frames that it shows."""
    end_s: float
    playback: Playback

    @property
    def start_s(self) -> float:
        return float(self.offsets_s[0])

    @cached_property
    def times_s(self) -> NDArray[np.float64]:
        """When it shows each of `offsets_s`."""
        return np.array(list(map(self.playback.clock(), self.offsets_s.tolist())))

    def time_of(self, offset_s: float) -> float:
        return float(np.interp(offset_s, self.offsets_s, self.times_s))
