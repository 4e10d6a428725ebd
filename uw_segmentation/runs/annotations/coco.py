"""Samples go in, and a data set in COCO's format for object detection comes out: annotations.json and images/."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .images import image_name
from .samples import Sample, Sampler, class_names

OUTPUTS = ('annotations.json', 'images')


def choose(sampler: Sampler) -> list[Sample]:
    return sampler.training_frames()


def write(folder: Path, chosen: Sequence[tuple[Sampler, list[Sample]]]) -> list[dict[int, Path]]:
    """Returns the image files that each recording must fill."""
    samples = [sample for _, own in chosen for sample in own]
    categories = {name: id for id, name in enumerate(class_names(samples), 1)}
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for id, sample in enumerate(samples, 1):
        place = {'recording': sample.recording, 'source': sample.source, 'frame': sample.frame}
        size = {'width': sample.width, 'height': sample.height}
        images.append({'id': id, 'file_name': image_name(sample), **size, **place, 'offset_s': sample.offset_s})
        for track, label, box, _ in sample.annotations:
            ids = {'id': len(annotations) + 1, 'image_id': id, 'category_id': categories[label], 'track_id': track}
            annotations.append(ids | {'bbox': box, 'area': box[2] * box[3], 'iscrowd': 0, 'segmentation': []})
    content = {
        'info': {'description': 'Animals found by uw_segmentation'},
        'licenses': [],
        'categories': [{'id': id, 'name': name, 'supercategory': 'animal'} for name, id in categories.items()],
        'images': images,
        'annotations': annotations,
    }
    # In ASCII, since pycocotools opens it in the system's own encoding.
    (folder / 'annotations.json').write_text(json.dumps(content), 'ascii')
    return [{sample.frame: folder / 'images' / image_name(sample) for sample in own} for _, own in chosen]
