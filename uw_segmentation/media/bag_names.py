"""Tells from file names and `metadata.yaml` which files of a folder make up one bag."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

METADATA = 'metadata.yaml'

_ROS1_FILE = re.compile(r'(?P<stem>.+)\.bag(\.active)?', re.IGNORECASE)
_ROS2_FILE = re.compile(r'(?P<stem>.+)\.(db3|mcap)(\.zstd)?', re.IGNORECASE)
_TIMESTAMP = r'\d{4}_\d\d_\d\d-\d\d_\d\d_\d\d'
_LYRICAL_SPLIT = re.compile(rf'(?P<number>\d+)_(?P<prefix>.*)_(?P<timestamp>{_TIMESTAMP})')
# The seconds of a name that ends in a timestamp are not the number of a split.
_CLASSIC_SPLIT = re.compile(rf'(?!.*{_TIMESTAMP}$)(?P<prefix>.+)_(?P<number>\d+)')


class _Split(NamedTuple):
    prefix: str
    number: int
    timestamp: str
    """When the file was begun, in local time. Empty before Lyrical."""


def bag_stem(name: str) -> str | None:
    """A bag file's name without its suffixes, or None for any other file."""
    match = _ROS1_FILE.fullmatch(name) or _ROS2_FILE.fullmatch(name)
    return match['stem'] if match else None


def split_number(name: str) -> int | None:
    """Which split of a rosbag2 a file is, in the naming of any ROS 2 release."""
    split = _split(name)
    return split.number if split else None


def read_metadata(folder: Path) -> dict[str, Any]:
    """What `metadata.yaml` says of the bag in a folder. Empty if it is missing or broken: a bag needs none."""
    import yaml  # slow to load, and only bags need it

    try:
        about = yaml.safe_load((folder / METADATA).read_bytes())['rosbag2_bagfile_information']
    except (OSError, yaml.YAMLError, RecursionError, KeyError, TypeError, ValueError):
        return {}
    return about if isinstance(about, dict) else {}


def group_bags(files: Sequence[Path], whole_folder: bool) -> list[tuple[Path, list[Path]]]:
    """The bags among some bag files of one folder: the path that stands for each, and its files in order.

    That path is the folder if it is the bag's own, and otherwise the first file.
    """
    if not files:
        return []
    folder, names = files[0].parent, {file.name for file in files}
    # A recorder that died while compressing leaves the whole file beside half an archive.
    files = [file for file in files if not (file.suffix == '.zstd' and file.stem in names)]
    listed = _listed_files(folder, files)
    bags = _group_by_name(files, listed, has_metadata=(folder / METADATA).exists())
    first = bags[0][0]
    split = _split(first.name)
    folder_names = folder.name, re.sub(f'_{_TIMESTAMP}$', '', folder.name)  # Lyrical's prefix drops the timestamp
    is_own = (folder / METADATA).exists() or (split is not None and split.prefix in folder_names)
    # A stray bag that was copied into a bag's folder does not take that folder from it.
    has_folder = whole_folder and (bool(listed) or (is_own and len(bags) == 1))
    return [(folder if has_folder and bag is bags[0] else bag[0], bag) for bag in bags]


def _split(name: str) -> _Split | None:
    if file := _ROS2_FILE.fullmatch(name):
        if match := _LYRICAL_SPLIT.fullmatch(file['stem']):
            return _Split(match['prefix'], int(match['number']), match['timestamp'])
        if match := _CLASSIC_SPLIT.fullmatch(file['stem']):
            return _Split(match['prefix'], int(match['number']), '')
    return None


def _listed_files(folder: Path, files: Sequence[Path]) -> list[Path]:
    """Those of the files that `metadata.yaml` lists, in its order."""
    paths = read_metadata(folder).get('relative_file_paths') if (folder / METADATA).exists() else None
    if not isinstance(paths, list):
        return []
    by_name = {file.name.removesuffix('.zstd'): file for file in files}
    # Up to version 3 of the format, each path begins with the folder's name.
    names = dict.fromkeys(Path(path).name.removesuffix('.zstd') for path in paths if isinstance(path, str))
    return [by_name[name] for name in names if name in by_name]


def _group_by_name(files: Sequence[Path], listed: list[Path], has_metadata: bool) -> list[list[Path]]:
    """The listed files are the first bag. Later splits join them, since a recorder that dies leaves a stale list."""
    splits = {file: split for file in files if (split := _split(file.name))}
    # `dive_1.mcap` and `dive_2.mcap` are two dives, unless something shows that a recorder numbered them.
    recorded = {split.prefix for split in splits.values() if split.number == 0 or split.timestamp}
    recorded |= {files[0].parent.name, *(splits[file].prefix for file in listed if file in splits)}
    bags = [list(listed)] if listed else []
    series: dict[str, list[Path]] = defaultdict(list)
    for file in files:
        if file in listed:
            continue
        if file in splits and (splits[file].prefix in recorded or (has_metadata and not listed)):
            series[splits[file].prefix].append(file)
        else:
            bags.append([file])
    for prefix, members in series.items():
        last = splits.get(listed[-1]) if listed else None
        if last and last.prefix == prefix and all(_follows(splits[file], last) for file in members):
            bags[0] += sorted(members, key=lambda file: splits[file].number)
        else:
            bags += _separate_recordings(members, splits)
    return bags


def _follows(split: _Split, earlier: _Split) -> bool:
    return split.number > earlier.number and split.timestamp >= earlier.timestamp


def _separate_recordings(files: list[Path], splits: dict[Path, _Split]) -> list[list[Path]]:
    """Lyrical gives all unnamed bags one prefix, so in a shared folder a count that starts again is another bag."""
    by_number = sorted(files, key=lambda file: splits[file].number)
    if len({splits[file].number for file in files}) == len(files) or not splits[files[0]].timestamp:
        return [by_number]  # whatever the clock did meanwhile
    bags: list[list[Path]] = []
    for file in sorted(by_number, key=lambda file: splits[file].timestamp):
        if not bags or not _follows(splits[file], splits[bags[-1][-1]]):
            bags.append([])
        bags[-1].append(file)
    return bags
