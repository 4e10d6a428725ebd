"""One picture's scores, as sweeps and experiments list them. Its counts go in, and a row of a table comes out."""

from dataclasses import asdict, fields
from typing import Any, NamedTuple

from .scores import SCORE_NAMES, Confusion, time_per_pixel_ms

COUNT_NAMES = tuple(field.name for field in fields(Confusion))
TIME_NAMES = ('processing_ms', 'time_per_pixel_ms')
PICTURE_COLUMNS = ('frame', 'file', *COUNT_NAMES, *SCORE_NAMES, *TIME_NAMES)


class PictureScore(NamedTuple):
    """Plain values only, since a sweep's record stores these as lists."""

    frame: int
    file: str
    counts: tuple[float, ...]
    """The fields of a `Confusion`."""
    pixels: int
    processing_ms: float

    def row(self) -> dict[str, Any]:
        counts, ms = Confusion(*self.counts), self.processing_ms
        times = {'processing_ms': ms, 'time_per_pixel_ms': time_per_pixel_ms(ms, self.pixels)}
        return {'frame': self.frame, 'file': self.file} | asdict(counts) | counts.scores() | times
