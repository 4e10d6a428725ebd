"""sensors.csv: a row for each of a bag's sensor readings. A recording that has none gets no file."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from ...media.recording import Recording
from ..files import as_text, table
from .writer import Writer

SENSOR_COLUMNS = ('offset_s', 'quantity', 'value')


class SensorsTable(Writer):
    def start(self) -> None:
        self.enter_context(writing_readings(self.path, self.run.recording))


@contextlib.contextmanager
def writing_readings(path: Path, recording: Recording) -> Iterator[None]:
    """Takes the readings that come while the recording's frames are read."""
    count = 0

    def add(offset_s: float, quantity: str, value: float) -> None:
        nonlocal count
        append([(round(offset_s, 3), as_text(quantity), value)])
        count += 1

    with table(path, SENSOR_COLUMNS) as append:
        recording.on_reading = add
        yield
    if not count:
        path.unlink()
