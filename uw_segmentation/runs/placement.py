"""Gives each recording of a batch its folder. Recordings and earlier runs go in; pairs and new names come out."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..media.discovery import Input
from .batch_folder import BatchFolder
from .identity import is_revision, is_same_recording
from .result_folder import KEPT, STAGING, Record
from .run_folder import RunFolder

_NOT_IN_NAMES = re.compile(r'[<>:"/\\|?*\x00-\x1f]|^\.|[. ]$')
_LONGEST_NAME_BYTES = 200


@dataclass
class Placement:
    """A recording, and the folder for its results."""

    input: Input
    described: dict[str, Any]
    """Its `input` section for run.json."""
    folder: Path
    earlier: Record | None = None
    """The record of the finished run in that folder."""

    @property
    def is_unchanged(self) -> bool:
        """Whether the earlier run read this very content."""
        return self.earlier is not None and is_same_recording(self.earlier['input'], self.input, self.described)


def pair_with_runs(placements: Sequence[Placement], runs: Mapping[Path, Record], overwrite: bool) -> None:
    """Place each recording that has an earlier run in that run's folder. No run serves two recordings."""

    def same_content(placement: Placement, record: Record) -> bool:
        return is_same_recording(record['input'], placement.input, placement.described)

    def has_changed(placement: Placement, record: Record) -> bool:
        # Other content under an old path may also be another dive: cameras reuse names, and cards their mount point.
        mended_or_edited = record['result']['status'] != 'ok' or is_revision(record['input'], placement.input)
        return bool(placement.described['content']) and (overwrite or mended_or_edited)

    unclaimed = dict(runs)

    def pair(key: Callable[[dict[str, Any]], object], fits: Callable[[Placement, Record], bool]) -> None:
        candidates = defaultdict(list)
        for folder, record in unclaimed.items():
            candidates[key(record['input'])].append(folder)
        for placement in placements:
            for folder in candidates[key(placement.described)]:
                if not placement.earlier and folder in unclaimed and fits(placement, unclaimed[folder]):
                    placement.folder, placement.earlier = folder, unclaimed.pop(folder)

    # Copies have the same content, so the path and then the name decide which run is whose.
    pair(lambda input: input['path'], same_content)
    pair(lambda input: Path(input['path']).name, same_content)
    pair(lambda input: input['bytes'], same_content)
    pair(lambda input: input['path'], has_changed)


def name_folders(
    inputs: Sequence[Input], out: Path, taken: Iterable[Path], outputs: Sequence[str], rivals: Sequence[Input]
) -> list[Path]:
    """A new folder for each of `inputs`: its name, after as many of its parents as tell it from the other `rivals`."""
    used = {name.casefold() for name in (BatchFolder.RECORD, *BatchFolder.ALWAYS, *(path.name for path in taken))}
    uses = Counter(name.casefold() for input in {*inputs, *rivals} for name in set(candidate_names(input)))

    def is_free(name: str) -> bool:
        if name.casefold() in used or KEPT.fullmatch(name) or STAGING.fullmatch(name) or (out / name).is_file():
            return False
        # A run that lost its record keeps its name, so that the user is told, and no tables are left behind unlisted.
        return not RunFolder(out / name).in_the_way(outputs) or (out / name / 'frames.csv').exists()

    folders = []
    for input in inputs:
        candidates = candidate_names(input)
        unique = [name for name in candidates if uses[name.casefold()] == 1]
        numbered = (f'{candidates[0]}_{number}' for number in itertools.count(1))
        folders.append(out / next(filter(is_free, itertools.chain(unique, numbered))))
        used.add(folders[-1].name.casefold())
    return folders


def input_of(record: Record) -> Input:
    """Enough of a stored run's recording to name a folder after it."""
    path, kind = Path(record['input']['path']), record['input']['kind']
    return Input(kind, path, (path,) if path.suffix else ())


def candidate_names(input: Input) -> list[str]:
    """Its name, then that after more and more of its parents' names."""
    parents = input.path.parts[1:-1]
    names = ['_'.join([*parents[len(parents) - count :], input.name]) for count in range(len(parents) + 1)]
    names.append(input.path.name.replace('.', '_'))
    short = [name for name in names if len(name.encode(errors='replace')) <= _LONGEST_NAME_BYTES] or [input.kind]
    return [_NOT_IN_NAMES.sub('_', name) or input.kind for name in short]
