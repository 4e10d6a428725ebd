"""Finds a run's recording again. The `input` section of its run.json goes in, and today's paths come out.

The recording is looked for where it last was, and at the same place relative to the results, which finds a campaign
that moved as a whole.
"""

import contextlib
import os
from functools import cached_property
from pathlib import Path
from typing import Any

from ..media.discovery import DEMO, Input, find_inputs
from .identity import describe_input, is_same_recording


def place_of(input: Input, folder: Path, stored: dict[str, Any] | None = None) -> dict[str, Any]:
    """The keys of `input` in run.json that tell where its files are. `stored` is that section from the run."""
    names = [file.name for file in input.files]
    place: dict[str, Any] = {'path': str(input.path), 'files': names, 'relative_path': ''}
    if input.kind != DEMO:
        with contextlib.suppress(ValueError):  # on another drive
            place['relative_path'] = Path(os.path.relpath(input.path, folder.resolve())).as_posix()
    if stored:
        if stored['path'] != place['path']:
            place['read_from'] = stored.get('read_from', stored['path'])
        if (read_as := _names_when_read(stored)) not in (names, []) or 'read_as' in stored:
            place['read_as'] = read_as
    return place


class Whereabouts:
    def __init__(self, stored: dict[str, Any], folder: Path) -> None:
        self._stored, self._folder = stored, folder

    @cached_property
    def found(self) -> Input | None:
        """The recording, if its content is that which was segmented."""
        if self._stored['kind'] == DEMO:
            return Input(DEMO, Path(self._stored['path']))
        for path in filter(Path.exists, self._places):
            for input in self._candidates(path):
                if is_same_recording(self._stored, input, describe_input(input)):
                    return input
        return None

    def new_place(self) -> dict[str, Any]:
        """What `place_of` gives if the recording has moved with the results, or they without it. Otherwise nothing."""
        is_in_place = self._places == [Path(self._stored['path'])]
        return {} if is_in_place or not self.found else place_of(self.found, self._folder, self._stored)

    def recording(self) -> Input:
        if self.found is None:
            raise ValueError(
                f'{self._stored["path"]} is gone or has changed. '
                'If it has moved, give uw-seg run its new place and the same --out, which segments nothing again.'
            )
        return self.found

    def file(self, name: str) -> Path:
        """The path of the file that had this name when it was read."""
        folder, renamed = self._files
        return folder / renamed.get(name, name)

    @cached_property
    def _places(self) -> list[Path]:
        places = [Path(self._stored['path'])]
        if relative := self._stored.get('relative_path'):
            places.insert(0, Path(os.path.normpath(self._folder.resolve() / relative)))
        return list(dict.fromkeys(places))

    @cached_property
    def _files(self) -> tuple[Path, dict[str, str]]:
        stored = self._stored
        path = Path(stored['path'])
        names = stored.get('files') or ([path.name] if stored['file_count'] == 1 and path.suffix else [])
        if not path.exists() and self.found:
            path, names = self.found.path, [file.name for file in self.found.files]
        is_file = path.name in names if names else stored['kind'] in ('video', DEMO) or bool(path.suffix)
        return path.parent if is_file else path, dict(zip(_names_when_read(stored), names, strict=False))

    def _candidates(self, path: Path) -> list[Input]:
        if names := self._stored.get('files'):
            folder = path if path.is_dir() else path.parent
            return [Input(self._stored['kind'], path, tuple(folder / name for name in names))]
        # Version 1 stored only the first of a recording's chapters or splits.
        beside = find_inputs(file for file in path.parent.iterdir() if file.suffix == path.suffix and file.is_file())
        return [input for input in (*find_inputs([path]), *beside) if input.path == path]


def _names_when_read(stored: dict[str, Any]) -> list[str]:
    """Empty where version 1 does not tell."""
    first = Path(stored.get('read_from', stored['path']))
    lone_file = [first.name] if stored['file_count'] == 1 and first.suffix else []
    return list(stored.get('read_as') or stored.get('files') or lone_file)
