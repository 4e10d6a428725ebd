"""A folder that results share with users' files. Finished files go in, and take the place of earlier ones.

The folder's record, a JSON file, lists a digest of each output. That decides what becomes of a file:

- one that is listed and unchanged is deleted or replaced;
- one that is listed, but was edited or has no digest, moves to a subfolder `kept-N` if it is in the way;
- one that is not listed stays where it is, and a command that needs its name is refused.
"""

import contextlib
import hashlib
import itertools
import json
import os
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar

from .. import __version__
from .files import digest_of, flush_to_disk, read_json, write_json

Record = dict[str, Any]

KEPT = re.compile(r'kept-\d+')
STAGING = re.compile(r'unfinished-[0-9a-f]{8}')
_REPLACED = 'replaced'


class ResultFolder:
    """Each kind of result names its record in a subclass. Whoever changes the folder must hold its lock."""

    RECORD: ClassVar[str]
    FORMAT_VERSION: ClassVar[int] = 1
    """The version that is written. All earlier ones are read."""
    REQUIRED_KEYS: ClassVar[tuple[str, ...]] = ()
    """What tells the record from a user's file of the same name."""
    ALWAYS: ClassVar[tuple[str, ...]] = ()
    """The outputs that would pass for the newest results if an earlier version stayed in place."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def record(self) -> Record | None:
        """None where there is none of ours."""
        record = read_json(self.path / self.RECORD)
        if record is None or 'package_version' not in record:
            return None
        if record['format_version'] not in range(1, self.FORMAT_VERSION + 1):
            raise ValueError(f'{self.path / self.RECORD} is from a later release. Upgrade, or choose another --out.')
        return record if all(key in record for key in self.REQUIRED_KEYS) else None

    def outputs(self, record: Record | None) -> dict[str, str]:
        """The digest of each output by its name. It is empty for those of version 0.1.0, which recorded none."""
        if record is None or 'outputs' not in record:
            return dict.fromkeys(self._outputs_without_digests(record), '')
        return {name: digest for name, digest in record['outputs'].items() if Path(name).name == name != '..' and name}

    def _outputs_without_digests(self, record: Record | None) -> Iterable[str]:
        return self.ALWAYS if record else ()

    def in_the_way(self, names: Iterable[str]) -> list[str]:
        """Those of `names`, and of the record's name, that are taken by files which are not ours."""
        record = self.record()
        ours = {*self.outputs(record), *([self.RECORD] if record else [])}
        return [name for name in (*names, self.RECORD) if name not in ours and os.path.lexists(self.path / name)]

    def check_free(self, names: Iterable[str]) -> None:
        """Raise `ValueError` if a file that is not ours is in the way."""
        if taken := self.in_the_way(names):
            raise ValueError(f'{self.path / taken[0]} is not from a finished run. Move it, or choose another --out.')

    @contextlib.contextmanager
    def staging(self) -> Iterator[Path]:
        """A subfolder to write outputs into, and then `publish`. Until then earlier results stay as they are."""
        self.recover()
        is_new, staging = not self.path.exists(), self.path / f'unfinished-{uuid.uuid4().hex[:8]}'
        staging.mkdir(parents=True)
        try:
            self._marker(staging).touch()
            yield staging
        finally:
            if not self._staged_record(staging).exists():
                shutil.rmtree(staging, ignore_errors=True)
            if is_new:
                with contextlib.suppress(OSError):
                    self.path.rmdir()  # only if it is empty

    def publish(self, staging: Path, content: Record, staying: Mapping[str, str] | None = None) -> list[str]:
        """Put the staged outputs and a record of `content` in place. Returns sentences on the files that were kept.

        `staying` has the digests of the earlier outputs that are left as they are, unless they were staged again.
        """
        digests = dict(staying or {}) | self._staged_digests(staging)
        for name in digests:
            if (staging / name).is_file():
                flush_to_disk(staging / name)
        record = {'format_version': self.FORMAT_VERSION, 'package_version': __version__, **content, 'outputs': digests}
        write_json(self._staged_record(staging), _with_own_digest(record))
        return self._move_into_place(staging)

    def revise(self, staging: Path, content: Record) -> list[str]:
        """Like `publish`, but only for the outputs that differ from last time. All others stay, with a user's edits."""
        record = self.record() or {}
        recorded = self.outputs(self.record())
        for name, digest in self._staged_digests(staging).items():
            if os.path.lexists(self.path / name) and digest == (recorded.get(name) or digest_of(self.path / name)):
                recorded[name] = digest
                (shutil.rmtree if (staging / name).is_dir() else Path.unlink)(staging / name)
        if self._staged_digests(staging) or not record or record | content != record:
            return self.publish(staging, content, recorded)
        return []

    def is_unchanged(self, name: str) -> bool:
        """Whether the output is there, as it was written."""
        return (self.path / name).exists() and self.outputs(self.record()).get(name) == digest_of(self.path / name)

    def refresh(self, staging: Path, content: Record) -> list[str]:
        """Like `publish`, but if the outputs have not changed since last time, a user's edits stay in place."""
        recorded = self.outputs(self.record())
        present = {name: digest or digest_of(self.path / name) for name, digest in recorded.items()}
        if present == self._staged_digests(staging) and all((self.path / name).exists() for name in present):
            return []
        return self.publish(staging, content)

    def clear(self, content: Record) -> list[str]:
        """Publish a record with no outputs, so that the earlier ones cannot pass for those of the work that begins."""
        with self.staging() as staging:
            return self.publish(staging, content)

    def amend(self, changes: Record) -> None:
        """Change some keys of the record. One that a user has edited keeps those edits, and still counts as edited."""
        if record := self.record():
            amended = record | changes
            write_json(self.path / self.RECORD, _with_own_digest(amended) if _is_unedited(record) else amended)

    def recover(self) -> list[str]:
        """Remove what an interrupted command staged, or finish publishing it if it was complete."""
        notes = []
        for staging in self.path.glob('unfinished-*'):
            if self._marker(staging).exists():
                if self._staged_record(staging).exists():
                    notes += self._move_into_place(staging)
                shutil.rmtree(staging, ignore_errors=True)
        return notes

    def next_kept_folder(self) -> Path:
        return next(path for number in itertools.count(1) if not (path := self.path / f'kept-{number}').exists())

    def _move_into_place(self, staging: Path) -> list[str]:
        """Only renames, so that after a crash at any point a second call finishes the work."""
        replaced, kept = staging / _REPLACED, self.next_kept_folder()
        replaced.mkdir(exist_ok=True)
        if os.path.lexists(self.path / self.RECORD):
            (self.path / self.RECORD).replace(replaced / self.RECORD)
        earlier = type(self)(replaced).record()
        old, new = self.outputs(earlier), json.loads(self._staged_record(staging).read_bytes())['outputs']
        kept_names, notes = [], []
        for name in old | new:
            present = self.path / name
            if name in new and not (staging / name).exists():
                continue  # moved before the crash
            if os.path.lexists(present):
                if old.get(name) and old[name] == digest_of(present):
                    present.replace(replaced / name)
                elif name in new or name in self.ALWAYS or not old[name]:
                    kept.mkdir(exist_ok=True)
                    present.replace(kept / name)
                    kept_names.append(name)
                else:
                    notes.append(f'{present} has changed since it was written, so it stays. It is from an earlier run.')
            if name in new:
                (staging / name).replace(present)
        if (replaced / self.RECORD).exists() and (kept_names or not (earlier and _is_unedited(earlier))):
            kept.mkdir(exist_ok=True)
            shutil.copy2(replaced / self.RECORD, kept)  # it tells what the kept files rest on
        self._staged_record(staging).replace(self.path / self.RECORD)
        if kept.exists():
            notes.append(f'Kept in {kept}, since you may have edited them: {", ".join(kept_names or [self.RECORD])}.')
        return notes

    def _staged_digests(self, staging: Path) -> dict[str, str]:
        return {path.name: digest_of(path) for path in sorted(staging.iterdir()) if path != self._marker(staging)}

    def _marker(self, staging: Path) -> Path:
        """The file that tells our staging folder from a user's folder with such a name."""
        return staging / f'.{self.RECORD}.staging'

    def _staged_record(self, staging: Path) -> Path:
        return staging / f'{self.RECORD}.new'


def _with_own_digest(record: Record) -> Record:
    rest = {key: value for key, value in record.items() if key != 'digest'}
    return rest | {'digest': hashlib.sha256(json.dumps(rest, sort_keys=True).encode()).hexdigest()}


def _is_unedited(record: Record) -> bool:
    return bool(record.get('digest') == _with_own_digest(record)['digest'])
