"""verdicts.jsonl, to which lines are only ever added. Entries go in one by one, and those still in force come out."""

import contextlib
import json
import os
import uuid
from dataclasses import asdict, dataclass, field
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

VERDICTS = 'verdicts.jsonl'
KEPT, REJECTED = 'kept', 'rejected'
STATES = ('', KEPT, REJECTED)
_FORMAT_VERSION = 1
_VIEW_NUMBERS = 6


@dataclass(frozen=True)
class Trace:
    """How an animal is recognised in another run of its recording."""

    views: list[list[float]]
    """Some of its sightings: the frame, the box, and the largest overlap of that box with another animal's."""
    runs_on: list[bool]
    """Whether it was in view when the run began, and when it ended."""
    files: list[str]
    """In a folder of photographs, the name of each view's file."""

    def __post_init__(self) -> None:
        are_numbers = all(isinstance(number, int | float) for view in self.views for number in view)
        if not are_numbers or {len(view) for view in self.views} != {_VIEW_NUMBERS} or len(self.runs_on) != 2:
            raise ValueError('This is no trace of an animal.')


@dataclass(frozen=True)
class Ruling:
    """The verdict and the label of one animal, or of one stretch of a run that has no tracks."""

    verdict: str
    label: str
    track: int | None = None
    span_s: list[float] | None = None
    traces: list[Trace] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.verdict not in STATES or not isinstance(self.label, str) or not isinstance(self.track, int | None):
            raise ValueError('This is no verdict.')
        if self.span_s is not None and [isinstance(end, int | float) for end in self.span_s] != [True, True]:
            raise ValueError('This is no span of time.')


@dataclass(frozen=True)
class Origin:
    """The recording and the run in which a verdict was given."""

    content: str
    bytes: int
    openings: list[str]
    rotate: int
    sightings: str
    """A digest of the run's sightings. In a run with the same one, each track has the same id."""


@dataclass(frozen=True)
class Entry:
    """What one key press decided."""

    id: str
    origin: Origin
    rulings: list[Ruling]


def add_entry(folder: Path, origin: Origin, rulings: list[Ruling]) -> str:
    """Returns its id once it is on the disk."""
    entry = Entry(uuid.uuid4().hex, origin, rulings)
    _append(folder, asdict(entry))
    return entry.id


def undo_entry(folder: Path, id: str) -> None:
    _append(folder, {'undo': id})


def read_entries(folder: Path) -> tuple[list[Entry], list[int]]:
    """The entries that were not undone, oldest first, and the numbers of the lines that cannot be read.

    Such a line is no error, since it would cost a run that has segmented for hours its results.
    """
    entries: dict[str, Entry] = {}
    unreadable = []
    path = folder / VERDICTS
    for number, line in enumerate(path.read_bytes().splitlines() if path.exists() else (), 1):
        if not line.strip():
            continue
        try:
            content = json.loads(line)
            if content['format_version'] != _FORMAT_VERSION:
                unreadable.append(number)
            elif 'undo' in content:
                entries.pop(content['undo'], None)
            else:
                entries[content['id']] = _entry(content)
        except (ValueError, TypeError, KeyError, RecursionError):
            unreadable.append(number)
    return list(entries.values()), unreadable


def _entry(content: dict[str, Any]) -> Entry:
    rulings = [Ruling(**one | {'traces': [Trace(**trace) for trace in one['traces']]}) for one in content['rulings']]
    return Entry(content['id'], Origin(**content['origin']), rulings)


def _append(folder: Path, content: dict[str, Any]) -> None:
    stamped = {'format_version': _FORMAT_VERSION, 'time': datetime.now(timezone.utc).isoformat(timespec='seconds')}
    line = json.dumps(stamped | content, ensure_ascii=False, separators=(',', ':')).encode() + b'\n'
    with (folder / VERDICTS).open('a+b') as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(0, size - 1))
        # A power loss may have cut the last line short, and that must not spoil this one.
        file.write(line if file.read(1) in (b'', b'\n') else b'\n' + line)
        file.flush()
        os.fsync(file.fileno())
    if not size:
        _flush_names(folder)


def _flush_names(folder: Path) -> None:
    """A new file is on the disk only once its folder is. Windows cannot open a folder, and has no need to."""
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
