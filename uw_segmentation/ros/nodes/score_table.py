"""The CSV files of an experiment's nodes. A row for each frame goes in, and the scored pictures come out of both.

`evaluation_node` knows the counts, and `replay_node` the frame's file and the time that the method took.
"""

import csv
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple
from pathlib import Path

from ...evaluation.picture_scores import COUNT_NAMES, PictureScore
from ...evaluation.scores import SCORE_NAMES, Confusion
from ...runs.files import as_text, from_text

SCORE_COLUMNS = ('stamp_ns', *COUNT_NAMES, *SCORE_NAMES)
FRAME_COLUMNS = ('stamp_ns', 'frame', 'file', 'pixels', 'has_truth', 'processing_ms')


class GrowingTable:
    """A new file. Each row is on disk at once, so the table is whole whenever the replay has ended."""

    def __init__(self, path: str, columns: Sequence[str]) -> None:
        (where := Path(path).expanduser()).parent.mkdir(parents=True, exist_ok=True)
        file = where.open('x', buffering=1, encoding='utf-8', errors='backslashreplace', newline='')
        self._writer = csv.DictWriter(file, columns)
        self._writer.writeheader()

    def add(self, row: Mapping[str, object]) -> None:
        self._writer.writerow({name: as_text(cell) for name, cell in row.items()})


def read_counts(path: Path) -> list[Confusion]:
    return list(map(_counts, _rows(path)))


def read_times(frames: Path) -> list[tuple[float, int]]:
    """The milliseconds and the pixels of every frame, scored or not."""
    return [(float(row['processing_ms']), int(row['pixels'])) for row in _rows(frames)]


def read_pictures(scores: Path, frames: Path) -> Iterator[tuple[int, PictureScore]]:
    """Each scored picture with its stamp. Stamps can recur after a jump in time, so the tables are walked in step."""
    with_truth = (row for row in _rows(frames) if row['has_truth'] == '1')
    for row in _rows(scores):
        if not (frame := next((one for one in with_truth if one['stamp_ns'] == row['stamp_ns']), None)):
            raise ValueError(f'A mask with the stamp {row["stamp_ns"]} was scored, but is of no replayed frame.')
        place, time = (int(frame['frame']), from_text(frame['file'])), float(frame['processing_ms'])
        yield int(row['stamp_ns']), PictureScore(*place, astuple(_counts(row)), int(frame['pixels']), time)


def _rows(path: Path) -> Iterator[dict[str, str]]:
    with path.open(encoding='utf-8', newline='') as file:
        yield from csv.DictReader(file)


def _counts(row: Mapping[str, str]) -> Confusion:
    return Confusion(*(int(row[name]) for name in COUNT_NAMES))
