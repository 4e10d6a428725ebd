"""A moment of a run goes in, and its cells for events.csv, tracks.csv and the summary come out."""

from collections.abc import Container, Mapping

from ..stored import Moment, StoredRun

# A centimetre of latitude, and all that a 32-bit reading holds.
_SIGNIFICANT_DIGITS = {'latitude_deg': 10, 'longitude_deg': 10}
_USUAL_DIGITS = 6


def rounded(seconds: float | None) -> float | None:
    return None if seconds is None else round(float(seconds), 3)


def source(moment: Moment) -> dict[str, object]:
    offset_s = rounded(moment.file_offset_s)
    return {'source_file': str(moment.file), 'source_offset_s': offset_s, 'clock_time': moment.clock_time}


def place(name: str, moment: Moment | None) -> dict[str, object]:
    """Where to find the moment, in four cells that begin with `name`."""
    cells: tuple[object, ...] = (None, None, None, None)
    if moment:
        cells = rounded(moment.offset_s), moment.frame, str(moment.file), rounded(moment.file_offset_s)
    return dict(zip((f'{name}_{part}' for part in ('s', 'frame', 'file', 'offset_s')), cells, strict=True))


def sensor_columns(run: StoredRun, taken: Container[str]) -> dict[str, str]:
    """The column for each quantity. A user may have given one the name of another column."""
    return {name: f'sensor_{name}' if name in taken else name for name in sorted(run.sensors)}


def readings(moment: Moment, columns: Mapping[str, str]) -> dict[str, object]:
    return {
        columns[name]: float(f'{value:.{_SIGNIFICANT_DIGITS.get(name, _USUAL_DIGITS)}g}')
        for name, value in moment.sensors.items()
    }
