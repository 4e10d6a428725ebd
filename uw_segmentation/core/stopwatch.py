"""Times the stages of one frame. Stage names go in; the milliseconds of each come out."""

from time import perf_counter


class Stopwatch:
    def __init__(self) -> None:
        self.stage_ms: dict[str, float] = {}
        self._stage_start = perf_counter()

    def lap(self, stage: str) -> None:
        """End `stage`, and start the next."""
        now = perf_counter()
        self.stage_ms[stage] = (now - self._stage_start) * 1e3
        self._stage_start = now

    def skip(self) -> None:
        """Leave the time since the last lap uncounted."""
        self._stage_start = perf_counter()

    @property
    def total_ms(self) -> float:
        return sum(self.stage_ms.values())
