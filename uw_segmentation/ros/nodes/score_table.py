"""The CSV file of `evaluation_node`. Each frame's pixel counts go in, and come out again for the summary."""

import csv
from dataclasses import asdict, fields
from pathlib import Path

from ...evaluation.scores import SCORE_NAMES, Confusion

_COUNTS = [field.name for field in fields(Confusion)]


class ScoreTable:
    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        # Each row is on disk before its frame is answered, so the table is whole whenever the replay has ended.
        self._writer = csv.DictWriter(path.open('x', newline='', buffering=1), ['stamp_ns', *_COUNTS, *SCORE_NAMES])
        self._writer.writeheader()

    def add(self, stamp_ns: int, confusion: Confusion) -> None:
        self._writer.writerow({'stamp_ns': stamp_ns} | asdict(confusion) | confusion.scores())


def read_counts(path: Path) -> list[Confusion]:
    with path.open(newline='') as file:
        return [Confusion(*(int(row[name]) for name in _COUNTS)) for row in csv.DictReader(file)]
