"""What a run's pages measure along: time, or the photographs' numbers where there is none or they are unrelated.

Frames and moments go in, and their positions on that axis, or words for them, come out.
"""

import numpy as np
from numpy.typing import NDArray

from ..stored import Moment, StoredRun
from .wording import counted, duration_text, time_text

_DECIMALS = 4


class Axis:
    def __init__(self, run: StoredRun) -> None:
        frames = self._frames = run.frames
        self.is_time = run.has_times and not run.independent
        self.starts: NDArray[np.float64] = frames.offset_s if self.is_time else frames.number.astype(np.float64) + 1
        """Where each frame begins."""
        self.ends: NDArray[np.float64] = (
            frames.offset_s + frames.duration_s if self.is_time else np.append(self.starts[1:], self.starts[-1] + 1)
        )

    def start_of(self, row: int) -> float:
        """Rounded up, so that a player which seeks there does not show the frame before."""
        return float(np.ceil(round(self.starts[row] * 10**_DECIMALS, 2)) / 10**_DECIMALS)

    def end_of(self, row: int) -> float:
        return round(float(self.ends[row]), _DECIMALS)

    def position_of(self, offset_s: float) -> float:
        if self.is_time:
            return offset_s
        frames = self._frames
        offsets_s = np.append(frames.offset_s, frames.offset_s[-1] + frames.duration_s[-1])
        return float(np.interp(offset_s, offsets_s, np.append(self.starts, self.ends[-1])).round())

    def length_of(self, first_row: int, last_row: int) -> float:
        """In seconds, or in photographs."""
        return float(self.ends[last_row] - self.starts[first_row]) if self.is_time else last_row - first_row + 1

    def length_text(self, length: float) -> str:
        return duration_text(length) if self.is_time else counted(round(length), 'photograph')

    def position_text(self, position: float) -> str:
        return time_text(position) if self.is_time else f'no. {round(position)}'

    def brief(self, moment: Moment) -> str:
        return self.position_text(self.starts[moment.row])

    def caption(self, moment: Moment) -> str:
        """The moment's own time and file."""
        return f'{self.brief(moment)} · {self.file_place(moment)}' if self.is_time else moment.file.name

    def file_place(self, moment: Moment) -> str:
        """In the first file, the time into the file is that into the recording, and is not repeated."""
        if moment.file_offset_s is None or time_text(moment.file_offset_s) == self.brief(moment):
            return moment.file.name
        return f'{moment.file.name} at {time_text(moment.file_offset_s)}'
