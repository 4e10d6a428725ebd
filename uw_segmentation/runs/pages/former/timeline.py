"""Each frame's foreground fraction goes in, and a bounded number of columns comes out, however long the recording."""

from dataclasses import dataclass

_MOST_COLUMNS = 1000
# Columns double in length whenever there would be too many.
_FIRST_COLUMN_S = 1 / 256
# A gap of fewer frames is jitter, which must not look like missing frames.
_JITTER_FRAMES = 3


@dataclass
class Column:
    peak: float = 0.0
    """The largest foreground fraction among its valid frames."""
    seen: bool = False
    """Whether it has a valid frame."""
    unseen: bool = False
    """Whether it has a frame that is bad, blind or still being learned."""
    in_event: bool = False


class Timeline:
    def __init__(self) -> None:
        self.columns: list[Column] = []
        self.column_s = _FIRST_COLUMN_S
        self.start_s = self.end_s = 0.0

    def add(self, offset_s: float, frame_s: float, fraction: float | None) -> None:
        """Take the next frame. `fraction` is None where it tells nothing."""
        if not self.columns:
            self.start_s = self.end_s = offset_s
        start_s = min(offset_s, self.end_s) if offset_s - self.end_s < _JITTER_FRAMES * frame_s else offset_s
        self.end_s = offset_s + frame_s
        for column in self._span(start_s, self.end_s):
            if fraction is None:
                column.unseen = True
            else:
                column.seen, column.peak = True, max(column.peak, fraction)

    def mark_event(self, start_s: float, end_s: float) -> None:
        for column in self._span(start_s, end_s):
            column.in_event = True

    def _span(self, start_s: float, end_s: float) -> list[Column]:
        while (last := int((end_s - self.start_s) / self.column_s)) >= _MOST_COLUMNS:
            self.column_s *= 2
            pairs = zip(self.columns[::2], [*self.columns[1::2], Column()], strict=False)
            self.columns = [Column(*map(max, vars(left).values(), vars(right).values())) for left, right in pairs]
        self.columns += [Column() for _ in range(last + 1 - len(self.columns))]
        return self.columns[int((start_s - self.start_s) / self.column_s) : last + 1]
