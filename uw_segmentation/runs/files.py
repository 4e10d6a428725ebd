"""Rows and mappings go in; CSV and JSON files come out that are safe to open, and either whole or absent."""

import contextlib
import csv
import hashlib
import json
import os
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Any

_FORMULA_STARTS = ('=', '+', '-', '@', '\t', '\r')
_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_READ_BYTES = 1 << 20


def as_text(cell: object) -> object:
    """Keep a spreadsheet from running a user's text as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip(' ').startswith(_FORMULA_STARTS) else cell


def from_text(cell: str) -> str:
    """Undo `as_text`."""
    return cell[1:] if cell.startswith("'") and as_text(cell[1:]) == cell else cell


def clock_time(clock_ns: int | None) -> str:
    """ISO 8601 in UTC, or nothing."""
    return (_EPOCH + timedelta(microseconds=clock_ns // 1000)).isoformat(timespec='milliseconds') if clock_ns else ''


@contextlib.contextmanager
def table(path: Path, columns: Sequence[str]) -> Iterator[Callable[[Iterable[Iterable[object]]], None]]:
    """Gives the function that appends rows. The caller passes users' text through `as_text`."""
    with path.open('w', encoding='utf-8', errors='backslashreplace', newline='') as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        yield writer.writerows


@contextlib.contextmanager
def _atomically(path: Path) -> Iterator[Path]:
    """A path to write to, which takes the place of `path` if all goes well."""
    draft = path.with_name(f'.{uuid.uuid4().hex[:8]}-{path.name}')
    try:
        yield draft
        flush_to_disk(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def flush_to_disk(path: Path) -> None:
    with path.open('r+b') as file:
        os.fsync(file.fileno())


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    with _atomically(path) as draft, table(draft, columns) as append:
        append([as_text(row.get(column)) for column in columns] for row in rows)


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    with _atomically(path) as draft:
        draft.write_text(json.dumps(content, indent=2, ensure_ascii=False) + '\n', 'utf-8', 'backslashreplace')


def digest_of(path: Path) -> str:
    """The SHA-256 of a file, or of the names and digests of all in a folder. A link is not followed."""
    digest = hashlib.sha256()
    if path.is_symlink():
        digest.update(b'link to ' + os.fsencode(path.readlink()))
    elif path.is_dir():
        for name in sorted(entry.name for entry in os.scandir(path)):
            digest.update(os.fsencode(f'{name}/{digest_of(path / name)}'))
    elif path.is_file():
        with path.open('rb') as file:
            while block := file.read(_READ_BYTES):
                digest.update(block)
    return digest.hexdigest()


def read_json(path: Path) -> dict[str, Any] | None:
    """One of our documents, or None where there is none."""
    with contextlib.suppress(OSError, ValueError, RecursionError):
        content = json.loads(path.read_bytes())
        if isinstance(content, dict) and 'format_version' in content:
            return content
    return None
