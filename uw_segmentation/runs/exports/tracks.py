"""tracks.csv: a row for each track, the rejected ones too."""

from pathlib import Path

from ..files import write_table
from ..findings import Animal, Findings
from ..stored import StoredRun
from .cells import place, readings, rounded, sensor_columns, source

_BOX = ('x', 'y', 'width', 'height')
_COLUMNS = (
    *('track', 'event', 'first_s', 'last_s', 'duration_s', 'first_frame', 'last_frame', 'frames'),
    *('source_file', 'source_offset_s', 'clock_time', 'area', 'score'),
    *('best_frame', 'best_s', 'best_file', 'best_offset_s', *_BOX, 'crop', 'verdict', 'label'),
)


def write_tracks(path: Path, run: StoredRun, findings: Findings) -> None:
    first_events = {track: event.number for event in reversed(findings.events) for track in event.tracks}
    sensors = sensor_columns(run, _COLUMNS)
    rows = (
        _row(animal, run) | readings(animal.first, sensors) | {'event': first_events.get(animal.id)}
        for animal in findings.animals
    )
    write_table(path, [*_COLUMNS, *sensors.values()], rows)


def _row(animal: Animal, run: StoredRun) -> dict[str, object]:
    first_s, last_s = animal.first.offset_s, animal.last.offset_s
    return {
        'track': animal.id,
        'first_s': rounded(first_s),
        'last_s': rounded(last_s),
        'duration_s': None if first_s is None or last_s is None else rounded(last_s - first_s),
        'first_frame': animal.first.frame,
        'last_frame': animal.last.frame,
        'frames': animal.frames,
        **source(animal.first),
        'area': animal.area,
        'score': round(animal.score, 3),
        **place('best', animal.best),
        **dict(zip(_BOX, animal.box, strict=True)),
        'crop': animal.crop and run.link(animal.crop),
        'verdict': animal.verdict,
        'label': animal.label,
    }
