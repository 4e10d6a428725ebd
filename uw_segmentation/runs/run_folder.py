"""The folder that holds one recording's results. It is finished if, and only if, it has a run.json."""

import contextlib
import hashlib
import shutil
import uuid
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from .. import __version__
from ..media.discovery import Input
from .files import flush_to_disk, read_json, write_json
from .settings import EventSettings, OutputSettings, SegmentationConfig

FORMAT_VERSION = 1
RECORD = 'run.json'
ALWAYS = ('frames.csv', 'objects.csv', 'events.csv', 'report.html')
ON_REQUEST = {'masks': 'masks', 'overlay': 'overlay.mp4', 'mcap': 'results.mcap'}
_ALL = (RECORD, *ALWAYS, *ON_REQUEST.values())
_STAGING, _STAGED_RECORD = 'unfinished-', 'run.json.new'


@dataclass(frozen=True)
class RunConfig:
    """What is asked of each recording of a run."""

    recipe: SegmentationConfig
    events: EventSettings
    outputs: OutputSettings

    def describe(self, input: Input) -> dict[str, Any]:
        """The part of run.json that is known beforehand."""
        return {
            'format_version': FORMAT_VERSION,
            'package_version': __version__,
            'method': self.recipe.method,
            'parameters': self.recipe.parameters | asdict(self.events) | asdict(self.outputs),
            'parameter_files': digests(self.recipe),
            'input': {'path': str(input.path), 'kind': input.kind, **fingerprint(input)},
        }


def digests(recipe: SegmentationConfig) -> dict[str, str]:
    return {name: hashlib.sha256(file.read_bytes()).hexdigest() for name, file in recipe.files.items()}


def fingerprint(input: Input) -> dict[str, Any]:
    """Changes when the input's files do, without reading them."""
    facts = [(file.name, file.stat().st_size, int(file.stat().st_mtime)) for file in input.files if file.exists()]
    return {
        'file_count': len(input.files),
        'bytes': sum(size for _, size, _ in facts),
        'fingerprint': hashlib.sha256(ascii(facts).encode()).hexdigest(),
    }


def is_output(path: Path) -> bool:
    """Whether a run wrote this, so that a search for recordings must pass it by."""
    return path.name.startswith(_STAGING) or (path.name in _ALL and (path.parent / RECORD).exists())


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def record(self) -> dict[str, Any] | None:
        return read_json(self.path / RECORD)

    def reusable(self, input: Input, described: dict[str, Any], overwrite: bool) -> dict[str, Any] | None:
        """The record of the same run if it is finished here, or None if that may start. Otherwise `ValueError`."""
        present = [name for name in _ALL if (self.path / name).exists()]
        if not present or self._half_published():
            return None
        record = self.record()
        if input.files and {(self.path / name).resolve() for name in present} & _with_parents(input.files[0]):
            raise ValueError(f'The results in {self.path} would replace their own input. Choose another --out.')
        if 'masks' in present and not (record and record['parameters'].get('masks')):
            raise ValueError(f'{self.path / "masks"} is not from a finished run. Move it, or choose another --out.')
        if overwrite:
            return None
        if record is None:
            difference = f'{present[0]}, but no finished run'
        elif missing := [name for name in _expected(record) if name not in present]:
            difference = f'results that lack {missing[0]}'
        elif not (difference := _difference(record, described)):
            return record
        raise ValueError(f'{self.path} holds {difference}. Choose another --out, or add --overwrite.')

    @contextlib.contextmanager
    def staging(self) -> Iterator[Path]:
        """A folder to write into, and then `publish`. Until then earlier results stay as they are."""
        if self._half_published():
            self._remove_outputs()
        for abandoned in self.path.glob(f'{_STAGING}{"[0-9a-f]" * 8}'):
            shutil.rmtree(abandoned, ignore_errors=True)
        is_new, staging = not self.path.exists(), self.path / f'{_STAGING}{uuid.uuid4().hex[:8]}'
        staging.mkdir(parents=True)
        try:
            yield staging
        finally:
            if not (staging / _STAGED_RECORD).exists():
                shutil.rmtree(staging, ignore_errors=True)
            if is_new:
                with contextlib.suppress(OSError):
                    self.path.rmdir()  # only if it is empty

    def publish(self, staging: Path, record: dict[str, Any]) -> None:
        for name in _expected(record):
            if (staging / name).is_file():
                flush_to_disk(staging / name)
        write_json(staging / _STAGED_RECORD, record)
        self._remove_outputs()
        for name in _expected(record):
            (staging / name).replace(self.path / name)
        (staging / _STAGED_RECORD).replace(self.path / RECORD)

    def _half_published(self) -> bool:
        return not (self.path / RECORD).exists() and any(self.path.glob(f'{_STAGING}*/{_STAGED_RECORD}'))

    def _remove_outputs(self) -> None:
        for output in (self.path / name for name in _ALL):
            if output.is_dir() and not output.is_symlink():
                shutil.rmtree(output)
            else:
                output.unlink(missing_ok=True)


def _with_parents(file: Path) -> set[Path]:
    return {file.resolve(), *file.resolve().parents}


def _expected(record: dict[str, Any]) -> list[str]:
    return [*ALWAYS, *(name for option, name in ON_REQUEST.items() if record['parameters'].get(option))]


def _difference(record: dict[str, Any], described: dict[str, Any]) -> str:
    if record['input']['path'] != described['input']['path']:
        return f'the results of {record["input"]["path"]}'
    if record['input']['fingerprint'] != described['input']['fingerprint']:
        return 'results from before its input changed'
    old, new = ({'method': one['method'], **one['parameters'], 'threads': 0} for one in (record, described))
    # What counts is the topic that was read, so that one bag of a batch can be given a topic of its own.
    old['topic'], wanted = record['input']['topic'], new['topic']
    if not wanted or old['topic'].lstrip('/') in ('', wanted.lstrip('/')):
        new['topic'] = old['topic']
    for name, value in new.items():
        if old.get(name) != value:
            return f'results with {name}={old.get(name)!r}, not {value!r}'
    for name, digest in described['parameter_files'].items():
        if record['parameter_files'].get(name) != digest:
            return f'results from before the {name} file changed'
    return ''
