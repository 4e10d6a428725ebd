"""How fast our videos play. Each frame's offset goes in, and the time at which it is shown comes out.

A stream keeps its pauses, so that offsets are also times in the video. A time-lapse is sped up.
"""

from collections.abc import Callable
from typing import NamedTuple

# Long enough to notice an animal, and short enough to go through a day's photographs in minutes.
_TIME_LAPSE_FRAME_S = 0.25
# A camera that publishes less often than this takes a time-lapse.
_SLOWEST_STREAM_FRAME_S = 2.0


class Playback(NamedTuple):
    kind: str
    """That of the `Input`."""
    frame_rate: float
    stride: int

    def clock(self) -> Callable[[float], float]:
        """A function to call with the offset of each frame of one video in turn."""
        last_s: float | None = None
        last_step_s: float | None = None
        shown_s = 0.0

        def show(offset_s: float) -> float:
            nonlocal last_s, last_step_s, shown_s
            if last_s is not None:
                step_s = offset_s - last_s
                # The longer of two steps may be a pause.
                shown_s += self._shown_step(step_s, min(step_s, last_step_s or step_s))
                last_step_s = step_s
            last_s = offset_s
            return shown_s

        return show

    def _shown_step(self, step_s: float, usual_step_s: float) -> float:
        if self.kind == 'images' or (self.kind == 'bag' and usual_step_s > _SLOWEST_STREAM_FRAME_S * self.stride):
            return min(step_s, max(_TIME_LAPSE_FRAME_S, self.stride / self.frame_rate))
        return step_s
