"""Pairs mask files with frames by their names. Paths go in, and out comes each frame's index with its mask.

Masks that do not line up raise `ValueError`.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path

# What `--masks` puts before an image's name, and what labelling tools put after it.
_FRAME_NUMBER = re.compile(r'^\d{6}_')
_MASK_WORD = re.compile(r'[-_.]?(mask|gt|truth|label)$')
_CDNET_MASK = re.compile(r'gt\d{6}')

_Keys = Callable[[Path], Sequence[Hashable]]


def pair_with_images(masks: Sequence[Path], images: Sequence[Path]) -> dict[int, Path]:
    """By name; if no name matches, by all the numbers in the names; failing that, by the last number.

    Once some masks match in a stricter way, what the others happen to share with an image means nothing.
    """
    if set(masks) & set(images):
        raise ValueError(f'The truth in {masks[0].parent} is the input itself.')
    ways: list[tuple[_Keys, _Keys]] = [(_possible_names, _name), (_all_numbers, _all_numbers), (_last_number,) * 2]
    for mask_keys, image_keys in ways:
        indices: dict[Hashable, list[int]] = defaultdict(list)
        for index, image in enumerate(images):
            for key in image_keys(image):
                indices[key].append(index)
        matches = {mask: next((indices[key] for key in mask_keys(mask) if key in indices), []) for mask in masks}
        if any(matches.values()):
            break
    by_index: dict[int, Path] = {}
    for mask, found in matches.items():
        if len(found) != 1:
            which = f'both {images[found[0]].name} and {images[found[1]].name}' if found else 'no image'
            raise ValueError(f'The truth does not line up: {mask.name} matches {which} in {images[0].parent}.')
        if by_index.setdefault(found[0], mask) != mask:
            raise ValueError(f'The truth does not line up: {by_index[found[0]].name} and {mask.name} share an image.')
    return by_index


def pair_with_frame_numbers(masks: Sequence[Path]) -> dict[int, Path]:
    """A mask's last number is its frame's index. CDnet's names, and an unbroken series from 1, count from 1."""
    numbered = {number: mask for mask in masks for number in _last_number(mask)}
    if len(numbered) < len(masks):
        raise ValueError(f'The truth does not line up: each mask in {masks[0].parent} needs its own frame number.')
    is_cdnet = all(_CDNET_MASK.fullmatch(mask.stem) for mask in masks)
    first = int(min(numbered) > 0 and (is_cdnet or max(numbered) == len(masks) > 1))
    return {number - first: mask for number, mask in numbered.items()}


def _name(file: Path) -> list[str]:
    return [file.stem.casefold()]


def _possible_names(mask: Path) -> list[str]:
    """The names that the mask's image may have, the likeliest first. Six digits in front may also be a date."""
    name = mask.stem.casefold()
    names = [name, _MASK_WORD.sub('', name)]
    return [*names, *(_FRAME_NUMBER.sub('', name) for name in names)]


def _numbers(file: Path) -> list[int]:
    return [int(digits) for digits in re.findall(r'\d+', file.stem)]


def _all_numbers(file: Path) -> list[tuple[int, ...]]:
    numbers = _numbers(file)
    return [tuple(numbers)] if numbers else []


def _last_number(file: Path) -> list[int]:
    return _numbers(file)[-1:]
