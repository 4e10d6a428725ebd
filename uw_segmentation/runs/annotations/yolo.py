"""Samples go in, and a data set in Ultralytics' YOLO layout comes out: data.yaml, images/ and labels/."""

import itertools
from collections.abc import Sequence
from pathlib import Path

import yaml

from .images import image_name
from .samples import Sample, Sampler, class_names

OUTPUTS = ('data.yaml', 'images', 'labels')
_VALIDATION_SHARE = 0.2
# Whole recordings are held out, unless that makes the validation set a larger or smaller share than these.
_VALIDATION_LIMITS = (0.1, 0.4)


def choose(sampler: Sampler) -> list[Sample]:
    return sampler.training_frames()


def write(folder: Path, chosen: Sequence[tuple[Sampler, list[Sample]]]) -> list[dict[int, Path]]:
    """Returns the image files that each recording must fill."""
    samples = [sample for _, own in chosen for sample in own]
    classes, training = class_names(samples), _training_count([len(own) for _, own in chosen])
    images: dict[str, dict[int, Path]] = {sampler.name: {} for sampler, _ in chosen}
    for place, sample in enumerate(samples):
        name = Path('train' if place < training else 'val', image_name(sample))
        images[sample.recording][sample.frame] = folder / 'images' / name
        labels = folder / 'labels' / name.with_suffix('.txt')
        labels.parent.mkdir(parents=True, exist_ok=True)
        labels.write_text(_lines(sample, classes), 'utf-8')
    # Without a key `path`, the folders are found beside this file, wherever it moves.
    description = {
        'train': 'images/train',
        'val': 'images/val' if training < len(samples) else 'images/train',
        'nc': len(classes),
        'names': dict(enumerate(classes)),
    }
    (folder / 'data.yaml').write_text(yaml.safe_dump(description, allow_unicode=True, sort_keys=False), 'utf-8')
    return list(images.values())


def _training_count(counts: list[int]) -> int:
    """The last frames validate. A random choice would put near twins of them into training, and flatter the scores."""
    total = sum(counts)
    wanted = max(1, min(total - 1, round((1 - _VALIDATION_SHARE) * total)))
    between_recordings = min(itertools.accumulate(counts), key=lambda cut: abs(cut - wanted))
    least, most = _VALIDATION_LIMITS
    return between_recordings if least <= 1 - between_recordings / total <= most else wanted


def _lines(sample: Sample, classes: list[str]) -> str:
    """For each animal its class, then its centre and size as shares of the picture."""
    lines = []
    for annotation in sample.annotations:
        left, top, width, height = annotation.box
        across = ((left + width / 2) / sample.width, width / sample.width)
        down = ((top + height / 2) / sample.height, height / sample.height)
        lines.append(f'{classes.index(annotation.label)} {across[0]:.6f} {down[0]:.6f} {across[1]:.6f} {down[1]:.6f}\n')
    return ''.join(lines)
