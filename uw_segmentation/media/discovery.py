"""Turns the paths that a user gave into recordings, each with the files that make it up.

Names decide, with one exception: a file of an unknown type is a video if it begins like a video container.
"""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from .bag_names import METADATA, bag_stem, group_bags
from .file_order import in_natural_order
from .live.address import is_live, without_password
from .video_types import is_video

DEMO = 'demo'
DEMO_BOARDS = 'demo_boards'
DEMO_TRAVEL = 'demo_travel'
DEMO_SCENES = {DEMO: ('hover', 'snow'), DEMO_TRAVEL: ('travel', 'hover', 'snow')}
"""The inputs that name a built-in video, with its nuisances."""
DRAWN = (*DEMO_SCENES, DEMO_BOARDS)
"""The inputs that the package draws itself, with their truth. Their kind is demo."""
IMAGE_SUFFIXES = {'.bmp', '.jpeg', '.jpg', '.pgm', '.png', '.pnm', '.ppm', '.tif', '.tiff', '.webp'}
WALLFLOWER_TRUTH = 'hand_segmented'
"""How the name begins of the one mask that the Wallflower data set keeps among a sequence's frames."""
# Before HERO6 the first chapter was GOPRnnnn and the second GP01nnnn.
_GOPRO_CHAPTER = re.compile(r'(?:GOPR|(?P<series>G[XHP])(?P<chapter>\d\d))(?P<recording>\d{4})\.MP4', re.IGNORECASE)

_PREVIEW_SUFFIXES = {'.lrv', '.thm', '.lrf'}
_SYSTEM_FOLDERS = {'$RECYCLE.BIN', 'System Volume Information', '__MACOSX', '@eaDir'}
_SQLITE_COMPANIONS = ('.db3-wal', '.db3-shm')
_RECORDINGS_NAMED = 5
_TYPES_NAMED = 8

Skip = Callable[[Path], bool]


@dataclass(frozen=True)
class Input:
    """One recording."""

    kind: str
    """video, images, bag or demo."""
    path: Path
    """Its folder where it has one of its own, otherwise its first file."""
    files: tuple[Path, ...] = ()

    @property
    def is_photographs(self) -> bool:
        return self.kind == 'images' or self == Input(DEMO, Path(DEMO_BOARDS))

    @property
    def name(self) -> str:
        if self.path not in self.files:
            return self.path.name
        return bag_stem(self.path.name) or self.path.stem


@dataclass
class Survey:
    """What a search found."""

    inputs: list[Input] = field(default_factory=list)
    passed_by: set[Path] = field(default_factory=set)
    """The files that are part of no recording, apart from hidden files, previews and those that were skipped."""

    @property
    def note(self) -> str:
        """A sentence on how many files were passed by, and of which types. Empty if there are none."""
        if not self.passed_by:
            return ''
        types = Counter(sorted(file.suffix.lower() or 'without a suffix' for file in self.passed_by))
        named = types.most_common(_TYPES_NAMED)
        if others := types.total() - sum(count for _, count in named):
            named.append(('of other types', others))
        files = (
            '1 file that is not a recording' if types.total() == 1 else f'{types.total()} files that are not recordings'
        )
        return f'Passed by {files}: {", ".join(f"{count} {kind}" for kind, count in named)}.'


def survey(paths: Iterable[str | os.PathLike[str]], skip: Skip = lambda _: False) -> Survey:
    """Every recording among `paths`, once. Folders are searched recursively, leaving out what `skip` accepts.

    A path that is missing or holds nothing is returned too, with no files, so that it fails alone when it is opened.
    """
    found: list[Input] = []
    seen: set[Path] = set()
    named: dict[Path, list[Path]] = defaultdict(list)
    for given in paths:
        if is_live(text := os.fspath(given)):
            raise ValueError(f'{without_password(text)} is live video, not a recording. stream_node receives it.')
        path = Path(os.path.abspath(Path(given).expanduser()))  # noqa: PTH100 - a link keeps the name it was given
        if given in DRAWN:
            found.append(Input(DEMO, Path(given)))
        elif path.name == METADATA:
            found += _search(path.parent, skip, set(), seen)
        elif not path.is_file():
            found += list(_search(path, skip, set(), seen)) or [Input('images', path)]
        elif not _is_clutter(path):
            named[path.parent].append(path)
    for files in named.values():
        found += _group(in_natural_order(files), whole_folder=False)
    unused = seen.difference(*(one.files for one in found))
    return Survey(list(dict.fromkeys(found)), {file for file in unused if not _belongs_to_a_bag(file)})


def find_inputs(paths: Iterable[str | os.PathLike[str]], skip: Skip = lambda _: False) -> list[Input]:
    """The recordings of a `survey`."""
    return survey(paths, skip).inputs


def find_input(path: str | os.PathLike[str]) -> Input:
    """The one recording at `path`. A folder of images is that recording, whatever its subfolders hold."""
    found = find_inputs([path])
    if not found:
        raise ValueError(f'{path} is a preview or a hidden file, not a recording.')
    if len(found) > 1 and not all(found[0].path in other.path.parents for other in found[1:]):
        names = ', '.join(str(one.path) for one in found[:_RECORDINGS_NAMED])
        raise ValueError(f'{path} holds {len(found)} recordings, so name one: {names}.')
    return found[0]


def chapter_number(name: str) -> int | None:
    """Which chapter of a GoPro recording a file is."""
    chapter = _GOPRO_CHAPTER.fullmatch(name)
    return int(chapter['chapter'] or 0) if chapter else None


def first_missing(numbers: Iterable[int | None]) -> int | None:
    """The first gap among the numbers of chapters or splits."""
    present = {number for number in numbers if number is not None}
    return min((number + 1 for number in sorted(present)[:-1] if number + 1 not in present), default=None)


def visible_entries(folder: Path) -> list[Path]:
    """A folder's files and subfolders in natural order, without hidden ones, previews and system folders."""
    return in_natural_order(entry for entry in folder.iterdir() if not _is_clutter(entry))


def _is_clutter(path: Path) -> bool:
    return path.name.startswith('.') or path.name in _SYSTEM_FOLDERS or path.suffix.lower() in _PREVIEW_SUFFIXES


def _belongs_to_a_bag(file: Path) -> bool:
    return file.name == METADATA or file.name.endswith(_SQLITE_COMPANIONS) or bag_stem(file.name) is not None


def _search(folder: Path, skip: Skip, visited: set[Path], seen: set[Path]) -> Iterator[Input]:
    """The recordings in a folder and below it. Every file that it meets is added to `seen`."""
    if folder.resolve() in visited:  # links can form a loop
        return
    visited.add(folder.resolve())
    try:
        entries = [entry for entry in visible_entries(folder) if not skip(entry)]
    except OSError:
        yield Input('images', folder)
        return
    folders = dict.fromkeys(entry for entry in entries if entry.is_dir())
    files = [entry for entry in entries if entry not in folders]
    seen.update(files)
    yield from _group(files, whole_folder=True)
    for subfolder in folders:
        yield from _search(subfolder, skip, visited, seen)


def _group(files: list[Path], whole_folder: bool) -> list[Input]:
    """The recordings that some files of one folder make up. A file that the user named is never passed by."""
    images: list[Path] = []
    bag_files: list[Path] = []
    videos: dict[str, list[Path]] = defaultdict(list)
    for file in files:
        if bag_stem(file.name):
            bag_files.append(file)
        elif chapter := _GOPRO_CHAPTER.fullmatch(file.name):
            videos[f'{(chapter["series"] or "GP").upper()}{chapter["recording"]}'].append(file)
        elif file.suffix.lower() in IMAGE_SUFFIXES:
            if not file.name.lower().startswith(WALLFLOWER_TRUTH):
                images.append(file)
        elif not whole_folder or is_video(file):
            videos[file.name].append(file)
    inputs = [Input('video', chapters[0], tuple(chapters)) for chapters in videos.values()]
    inputs += [Input('bag', path, tuple(splits)) for path, splits in group_bags(bag_files, whole_folder)]
    places = {file: place for place, file in enumerate(files)}
    inputs.sort(key=lambda one: places[one.files[0]])
    if images:
        images = in_natural_order(images)  # without the other files, whose numbers may be written another way
        inputs.insert(0, Input('images', images[0].parent if whole_folder or images[1:] else images[0], tuple(images)))
    return inputs
