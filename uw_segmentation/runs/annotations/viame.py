"""Samples go in, and VIAME CSV files come out, one for each video or set of images that DIVE is to open."""

import itertools
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from ..files import as_text, table
from ..stored import StoredRun
from .images import image_name
from .samples import Sample, Sampler

OUTPUTS = ('annotations', 'images')
_COLUMNS = (
    *('# 1: Detection or Track-id', '2: Video or Image Identifier', '3: Unique Frame Identifier'),
    *('4-7: Img-bbox(TL_x', 'TL_y', 'BR_x', 'BR_y)', '8: Detection or Length Confidence'),
    *('9: Target Length (0 or -1 if invalid)', '10-11+: Repeated Species', 'Confidence Pairs or Attributes'),
)
_UNKNOWN_LENGTH = -1
# A step between frames that differs from the usual one by this share is a dropped frame or a pause.
_IRREGULAR_STEP = 0.25
_RATE_DECIMALS = 3


def choose(sampler: Sampler) -> list[Sample]:
    if _dive_opens(sampler.run):
        return sampler.all_frames()
    return sampler.training_frames()


def write(folder: Path, chosen: Sequence[tuple[Sampler, list[Sample]]]) -> list[dict[int, Path]]:
    """Returns the image files that each recording must fill."""
    tables = folder / 'annotations'
    tables.mkdir()
    images = []
    for sampler, samples in chosen:
        run, name = sampler.run, sampler.name
        if not _dive_opens(run):
            _write_table(tables / f'{name}.csv', ((one, image_name(one), n) for n, one in enumerate(samples)))
        elif run.kind == 'images':
            _write_table(tables / f'{name}.csv', ((one, one.source, one.frame) for one in samples))
        else:
            _write_video_tables(tables, sampler, samples)
        needed = () if _dive_opens(run) else samples
        images.append({sample.frame: folder / 'images' / name / image_name(sample) for sample in needed})
    return images


def _dive_opens(run: StoredRun) -> bool:
    """Whether DIVE shows the recording as the run saw it. It reads no bag, and knows nothing of --rotate."""
    return run.kind in ('video', 'images') and not run.record['parameters']['rotate']


def _write_video_tables(folder: Path, sampler: Sampler, samples: list[Sample]) -> None:
    """DIVE finds a video's frame by its time and the stated rate, and takes each chapter for a video of its own."""
    rate, has_chapters = _frame_rate(sampler.run), sampler.run.record['input']['file_count'] > 1
    for source, own in itertools.groupby(samples, lambda sample: sample.source):
        by_frame = {round(sample.file_offset_s * rate): sample for sample in own}
        name = f'{sampler.name}.{Path(source).stem}' if has_chapters else sampler.name
        _write_table(folder / f'{name}.csv', ((sample, source, frame) for frame, sample in by_frame.items()), rate)


def _frame_rate(run: StoredRun) -> float:
    """The mean of the regular steps, since some containers round each one to a millisecond."""
    frames = run.frames
    steps_s = np.diff(frames.offset_s) / np.diff(frames.number)
    if not len(steps_s):
        return float(run.record['parameters']['frame_rate'])
    usual_s = np.sort(steps_s)[len(steps_s) // 2]
    return round(float(1 / steps_s[abs(steps_s - usual_s) <= _IRREGULAR_STEP * usual_s].mean()), _RATE_DECIMALS)


def _write_table(path: Path, frames: Iterable[tuple[Sample, str, int]], rate: float | None = None) -> None:
    """`frames` has each sample with the name and the number by which DIVE knows its frame."""
    with table(path, _COLUMNS) as append:
        append([['# metadata', *([f'fps: {rate:g}'] if rate else []), 'exported_by: "uw_segmentation"']])
        for sample, name, frame in frames:
            for track, label, (left, top, width, height), score in sample.annotations:
                corners = (left, top, left + width, top + height)
                append([(track, as_text(name), frame, *corners, score, _UNKNOWN_LENGTH, _species(label), score)])


def _species(label: str) -> object:
    """To DIVE, a cell that begins with a bracket is an attribute."""
    return f"'{label}" if label.startswith('(') else as_text(label)
