"""events.csv: a row for each event that counts."""

from pathlib import Path

from ..files import write_table
from ..findings import Event, Findings
from ..stored import StoredRun
from .cells import place, readings, rounded, sensor_columns, source

_COLUMNS = (
    *('event', 'start_s', 'end_s', 'duration_s', 'source_file', 'source_offset_s', 'clock_time'),
    *('peak_count', 'peak_s', 'peak_frame', 'peak_fraction', 'start_frame', 'end_frame', 'start_stamp_ns'),
    *('maxn', 'maxn_s', 'maxn_frame', 'maxn_file', 'maxn_offset_s', 'first_arrival_s', 'tracks'),
    *('clip', 'verdict', 'label'),
)


def write_events(path: Path, run: StoredRun, findings: Findings) -> None:
    arrivals_s = {animal.id: animal.first.offset_s for animal in findings.animals}
    sensors = sensor_columns(run, _COLUMNS)
    rows = (
        _row(event, run) | readings(event.first, sensors) | _animals_of(event, arrivals_s) for event in findings.events
    )
    write_table(path, [*_COLUMNS, *sensors.values()], rows)


def _row(event: Event, run: StoredRun) -> dict[str, object]:
    return {
        'event': event.number,
        'start_s': rounded(event.start_s),
        'end_s': rounded(event.end_s),
        'duration_s': rounded(event.duration_s),
        **source(event.first),
        'source_offset_s': rounded(run.frames.source_offset_s[event.first.row]),  # 0 for a photograph
        'peak_count': event.peak_count,
        'peak_s': rounded(run.frames.offset_s[event.peak_at.row]),
        'peak_frame': event.peak_at.frame,
        'peak_fraction': event.peak_fraction,
        'start_frame': event.first.frame,
        'end_frame': event.last.frame,
        'start_stamp_ns': event.first.stamp_ns,
        'clip': event.clip and run.link(event.clip.path),
        'verdict': event.verdict,
        'label': event.label,
    }


def _animals_of(event: Event, arrivals_s: dict[int, float | None]) -> dict[str, object]:
    """Nothing in version 1, whose objects are not animals."""
    if not event.tracks:
        return {}
    known_s = [seconds for track in event.tracks if (seconds := arrivals_s[track]) is not None]
    return {
        'maxn': event.maxn,
        **place('maxn', event.maxn_at),
        'first_arrival_s': rounded(min(known_s, default=None)),
        'tracks': len(event.tracks),
    }
