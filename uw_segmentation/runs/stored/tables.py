"""The tables that segmenting stored. A run folder goes in, and arrays come out, alike for every version."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.types import Validity
from ..files import from_text
from .columns import Words, read_columns

BAD_FRAME = 'bad frame'
# Version 1 told only that a frame was invalid. Unless the method was learning or had lost track, it could not see.
_BLIND = 'blacked out or dazzled'
# A step between frames that is so many times the usual one is a pause in the recording.
_PAUSE_STEPS = 4
# The usual step is the median of so many around it, which follows a change of rate and ignores two pauses in a row.
_STEPS_COMPARED = 5

_FRAME_COLUMNS = {
    'frame': np.int32,
    'stamp_ns': np.int64,
    'offset_s': np.float64,
    'source': str,
    'foreground_fraction': np.float64,
}
_VERSION_1_COLUMNS = {'object_count': np.int32, 'valid': bool, 'learning': bool, 'tracking_lost': bool, 'problem': str}
_VERSION_2_COLUMNS = {
    'track_count': np.int32,
    'object_count': np.int32,
    'validity': str,
    'source_offset_s': np.float64,
    'clock_ns': np.int64,
    'frame_width_px': np.int32,
    'frame_height_px': np.int32,
}
_BOX = ('x', 'y', 'width', 'height')


@dataclass(frozen=True, eq=False)
class Frames:
    """frames.csv. Each array has an item for each selected frame, whose place is called its row."""

    number: NDArray[np.int32]
    stamp_ns: NDArray[np.int64]
    offset_s: NDArray[np.float64]
    duration_s: NDArray[np.float64]
    """The time that it stands for: until the next frame, unless the recording pauses."""
    source: Words
    """The name that its file had when it was read."""
    source_offset_s: NDArray[np.float64]
    clock_ns: NDArray[np.int64]
    """0 where the recording does not tell."""
    fraction: NDArray[np.float64]
    object_count: NDArray[np.int32]
    count: NDArray[np.int32]
    """Its tracks before any verdict, or its objects in version 1."""
    cause: Words
    """Why it was not judged; empty if it was."""
    width: NDArray[np.int32]
    """0 for a bad frame, and in version 1."""
    height: NDArray[np.int32]

    def __len__(self) -> int:
        return len(self.number)

    @property
    def judged(self) -> NDArray[np.bool_]:
        return self.cause.equals('')

    def row_of(self, number: int) -> int:
        """The row of that frame, or of the next one that was selected."""
        return min(int(np.searchsorted(self.number, number)), len(self) - 1)


@dataclass(frozen=True, eq=False)
class Sightings:
    """sightings.csv. Each array has an item for each track in each frame, in the order of the frames."""

    row: NDArray[np.int32]
    """In `Frames`."""
    frame: NDArray[np.int32]
    track: NDArray[np.int32]
    box: NDArray[np.int32]
    """N×4: left, top, width, height."""
    area: NDArray[np.int32]
    score: NDArray[np.float32]

    def __len__(self) -> int:
        return len(self.row)

    def in_rows(self, first: int, last: int) -> slice:
        """The sightings in those rows of `Frames`, both included."""
        start, stop = self.row.searchsorted(np.array([first, last + 1], self.row.dtype)).tolist()
        return slice(start, stop)


class Picture(NamedTuple):
    path: Path
    frame: int
    track: int | None
    """None for a picture of the whole frame."""
    box: tuple[int, int, int, int]
    """The part of the frame that it shows."""


class Readings(NamedTuple):
    """One quantity of sensors.csv."""

    offset_s: NDArray[np.float64]
    value: NDArray[np.float64]


def read_frames(path: Path, version: int, lone_frame_s: float) -> Frames:
    """`lone_frame_s` is the duration of a frame that has no neighbour to tell it."""
    if version == 1:
        columns = read_columns(path, _FRAME_COLUMNS | _VERSION_1_COLUMNS, optional=('learning', 'tracking_lost'))
        columns |= _missing_from_version_1(columns)
    else:
        columns = read_columns(path, _FRAME_COLUMNS | _VERSION_2_COLUMNS)
    if not len(columns['frame']):
        raise ValueError(f'{path} has no rows. Run the recording again with --overwrite.')
    source, validity = columns['source'], columns['validity']
    return Frames(
        number=columns['frame'],
        stamp_ns=columns['stamp_ns'],
        offset_s=columns['offset_s'],
        duration_s=_durations(columns['offset_s'], lone_frame_s),
        source=Words(tuple(map(from_text, source.values)), source.codes),
        source_offset_s=columns['source_offset_s'],
        clock_ns=columns['clock_ns'],
        fraction=columns['foreground_fraction'],
        object_count=columns['object_count'],
        count=columns['track_count'],
        cause=Words(tuple('' if word == Validity.VALID.value else word for word in validity.values), validity.codes),
        width=columns['frame_width_px'],
        height=columns['frame_height_px'],
    )


def read_sightings(path: Path | None, frames: Frames) -> Sightings:
    """Without a `path` there are none."""
    types = dict.fromkeys(('frame', 'track', *_BOX, 'area'), np.int32) | {'score': np.float32}
    columns: dict[str, Any] = read_columns(path, types) if path else {name: np.empty(0, types[name]) for name in types}
    rows = np.searchsorted(frames.number, columns['frame']).astype(np.int32)
    if (np.diff(rows) < 0).any() or (frames.number.take(rows, mode='clip') != columns['frame']).any():
        raise ValueError(f'{path} does not match frames.csv. Run the recording again with --overwrite.')
    boxes = np.column_stack([columns[name] for name in _BOX])
    return Sightings(rows, columns['frame'], columns['track'], boxes, columns['area'], columns['score'])


def read_pictures(folder: Path) -> list[Picture]:
    """What the folder `pictures` lists and still holds."""
    if not (folder / 'index.csv').exists():
        return []
    columns = read_columns(folder / 'index.csv', {'file': str} | dict.fromkeys(('frame', 'track', *_BOX), np.int32))
    present = {path.name: path for path in folder.iterdir()}
    names = map(columns['file'].at, range(len(columns['frame'])))
    rows = zip(names, *(columns[name].tolist() for name in ('frame', 'track', *_BOX)), strict=True)
    return [
        Picture(present[name], frame, track or None, (x, y, width, height))
        for name, frame, track, x, y, width, height in rows
        if name in present
    ]


def read_sensors(path: Path) -> dict[str, Readings]:
    if not path.exists():
        return {}
    columns = read_columns(path, {'offset_s': np.float64, 'quantity': str, 'value': np.float64})
    rows = {name: columns['quantity'].equals(name) for name in columns['quantity'].values}
    return {from_text(name): Readings(columns['offset_s'][own], columns['value'][own]) for name, own in rows.items()}


def _durations(offsets_s: NDArray[np.float64], lone_frame_s: float) -> NDArray[np.float64]:
    steps = np.diff(offsets_s)
    if not len(steps):
        return np.array([lone_frame_s])
    padded = np.pad(steps, _STEPS_COMPARED // 2, 'reflect')
    usual = np.median(np.lib.stride_tricks.sliding_window_view(padded, _STEPS_COMPARED), axis=1)
    return np.append(np.where(steps > _PAUSE_STEPS * usual, usual, steps), min(usual[-1], steps[-1]))


def _missing_from_version_1(columns: dict[str, Any]) -> dict[str, Any]:
    """The columns of version 2, as far as those of version 1 tell them."""
    offsets_s, source = columns['offset_s'], columns['source']
    unknown = np.zeros(len(offsets_s), np.int32)
    signs = {
        BAD_FRAME: ~columns['problem'].equals(''),
        Validity.VALID.value: columns['valid'],
        Validity.LEARNING.value: columns.get('learning', unknown) != 0,
        Validity.TRACKING_LOST.value: columns.get('tracking_lost', unknown) != 0,
    }
    codes = np.select(list(signs.values()), list(range(len(signs))), len(signs)).astype(np.int32)
    file_starts_s = offsets_s[np.unique(source.codes, return_index=True)[1]]
    file_starts_s[:1] = 0  # the first file may have begun before --start
    return {
        # Only gsm said when it was learning.
        'validity': Words((*signs, _BLIND if 'learning' in columns else f'learning, {_BLIND}'), codes),
        'track_count': columns['object_count'],
        'source_offset_s': offsets_s - file_starts_s[source.codes],
        'clock_ns': unknown.astype(np.int64),
        'frame_width_px': unknown,
        'frame_height_px': unknown,
    }
