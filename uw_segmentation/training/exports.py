"""Reads a folder that `uw-seg export` wrote for YOLO or COCO: its path goes in, and pictures with boxes come out."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ..media.discovery import IMAGE_SUFFIXES, visible_entries

_COCO_FILE, _YOLO_FILE = 'annotations.json', 'data.yaml'


class Box(NamedTuple):
    """The edges of an animal's box, as shares of the picture's width and height."""

    left: float
    top: float
    right: float
    bottom: float


Boxed = tuple[Path, list[Box]]


def is_export(folder: Path) -> bool:
    return (folder / _COCO_FILE).is_file() or (folder / _YOLO_FILE).is_file()


def read_export(folder: Path) -> list[Boxed]:
    """In the order of the names, which is that of the frames. Pictures that the user has deleted are left out."""
    boxed = _from_coco(folder) if (folder / _COCO_FILE).is_file() else _from_yolo(folder)
    return sorted(boxed, key=lambda one: one[0].name)


def _from_coco(folder: Path) -> list[Boxed]:
    path = folder / _COCO_FILE
    try:
        content = json.loads(path.read_bytes())
        images = {image['id']: image for image in content['images']}
        boxes: dict[object, list[Box]] = {id: [] for id in images}
        for annotation in content['annotations']:
            image, (left, top, width, height) = images[annotation['image_id']], annotation['bbox']
            across, down = image['width'], image['height']
            boxes[image['id']].append(_box(left / across, top / down, width / across, height / down))
        files = {id: folder / 'images' / image['file_name'] for id, image in images.items()}
    except (ValueError, KeyError, TypeError, ZeroDivisionError) as error:
        raise ValueError(f"{path} does not hold boxes in COCO's format: {error!r}") from error
    return [(files[id], boxes[id]) for id in images if files[id].is_file()]


def _from_yolo(folder: Path) -> list[Boxed]:
    """As in YOLO's own tools, a picture without a file of labels shows no animal."""
    boxed = []
    for part in filter(Path.is_dir, visible_entries(folder / 'images')):
        for image in visible_entries(part):
            if image.suffix.lower() in IMAGE_SUFFIXES:
                labels = folder / 'labels' / part.name / f'{image.stem}.txt'
                boxed.append((image, list(_yolo_boxes(labels)) if labels.is_file() else []))
    return boxed


def _yolo_boxes(path: Path) -> Iterator[Box]:
    content = path.read_bytes()
    text = content.decode(json.detect_encoding(content), errors='replace')  # editors on Windows add a mark, or UTF-16
    for number, line in enumerate(text.splitlines(), 1):
        if fields := line.split():
            try:
                x, y, width, height = map(float, fields[1:])
                yield _box(x - width / 2, y - height / 2, width, height)
            except ValueError as error:
                raise ValueError(
                    f"{path}, line {number}: expected a class, then a box's centre and size as shares of the picture."
                ) from error


def _box(left: float, top: float, width: float, height: float) -> Box:
    if not (math.isfinite(width + height) and left + width > 0 and top + height > 0 and left < 1 and top < 1):
        raise ValueError('a box lies outside its picture')
    if not (0 <= width <= 2 and 0 <= height <= 2):
        raise ValueError("a box's size is negative, or far beyond its picture's")
    return Box(max(left, 0), max(top, 0), min(left + width, 1), min(top + height, 1))
