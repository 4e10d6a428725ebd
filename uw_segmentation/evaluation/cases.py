"""Finds what there is to score. Paths go in, and out comes each recording with the place of its truth.

Folders that are laid out like the public data sets need no truth to be named.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..media.discovery import DRAWN, WALLFLOWER_TRUTH, Input, find_input, visible_entries

# The names of an input and of its truth beside it, without suffixes: CDnet, SUIM, and a pair of videos.
_LAYOUTS = (('input', 'groundtruth'), ('images', 'masks'), ('video', 'truth'))


@dataclass(frozen=True)
class Case:
    """One recording and its truth."""

    name: str
    input: Input
    truth: str
    """As `with_truth` takes it."""
    truth_topic: str = ''


def find_cases(input: str, truth: str = '', truth_topic: str = '', base: Path | None = None) -> list[Case]:
    """One case where truth is given, and otherwise every one in the folder. Relative paths start from `base`."""
    if input in DRAWN and truth in ('', input):
        return [Case(input, find_input(input), '')]
    base = base or Path()
    path = (base / Path(input).expanduser()).resolve()
    if not path.exists():
        raise ValueError(f'{path} does not exist.')
    if not truth and not truth_topic:
        if cases := list(_search(path, path.parent)):
            return cases
        raise ValueError(
            f'{path} has no truth: name a mask folder, a mask video or a bag topic, or give a folder that holds '
            f'{", ".join(f"{images} and {masks}" for images, masks in _LAYOUTS)}, or a Wallflower sequence.'
        )
    found = find_input((_input_and_truth(path) or [path])[0])
    if truth and (masks := base / Path(truth).expanduser()).exists():
        return [Case(found.name, found, str((_input_and_truth(masks) or [masks])[-1].absolute()), truth_topic)]
    if found.kind != 'bag':
        raise ValueError(f'The truth {truth or truth_topic} does not exist, and {path} is not a bag with topics.')
    return [Case(found.name, found, truth or truth_topic)]


def _input_and_truth(folder: Path) -> tuple[Path, Path] | None:
    """The two in a folder that has one of the known layouts."""
    entries = {entry.stem.lower(): entry for entry in visible_entries(folder)} if folder.is_dir() else {}
    for images, masks in _LAYOUTS:
        if images in entries and masks in entries:
            return entries[images], entries[masks]
    wallflower = any(name.startswith(WALLFLOWER_TRUTH) for name in entries) and len(entries) > 1
    return (folder, folder) if wallflower else None


def _search(folder: Path, root: Path) -> Iterator[Case]:
    """The cases in a folder and below it, named by their path from `root`."""
    if layout := _input_and_truth(folder):
        yield Case(folder.relative_to(root).as_posix(), find_input(layout[0]), str(layout[1]))
    elif folder.is_dir():
        for entry in visible_entries(folder):
            yield from _search(entry, root)
