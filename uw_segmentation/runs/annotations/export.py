"""A folder of results goes in, and a folder of annotations comes out, without the animals that were rejected."""

import re
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from ..lock import locked
from ..result_folder import ResultFolder
from ..review.verdicts import read_verdicts
from ..stored import StoredRun, find_runs
from . import coco, viame, yolo
from .images import write_images
from .samples import Sample, Sampler, class_names
from .settings import ExportSettings

_FORMATS = {'yolo': yolo, 'coco': coco, 'viame': viame}
_LONGEST_NAME_BYTES = 120


class ExportFolder(ResultFolder):
    RECORD = 'export.json'
    REQUIRED_KEYS = ('settings', 'outputs')
    ALWAYS = tuple(dict.fromkeys(name for format in _FORMATS.values() for name in format.OUTPUTS))


def export(results: Path, out: Path, settings: ExportSettings) -> Iterator[str]:
    """Gives sentences for the user. An earlier export in `out` is replaced only once the new one is whole."""
    format, folder = _FORMATS[settings.format], ExportFolder(out)
    chosen: list[tuple[Sampler, list[Sample]]] = []
    for sampler in _samplers(find_runs(results), settings):
        if isinstance(sampler, str):
            yield sampler
        elif own := format.choose(sampler):
            chosen.append((sampler, own))
    samples = [sample for _, own in chosen for sample in own]
    if not (classes := class_names(samples)):
        raise ValueError(f'{results} has no {"reviewed frame with an " * settings.reviewed_only}animal to export.')

    with locked(out):
        yield from folder.recover()
        folder.check_free(format.OUTPUTS)
        with folder.staging() as staging:
            pairs = zip(chosen, format.write(staging, chosen), strict=True)
            images = [(sampler.run, paths) for (sampler, _), paths in pairs if paths]
            for run, _ in images:
                run.recording()  # one that has gone must stop the export before hours of decoding, not after
            for run, paths in images:
                yield f'{run.record["input"]["path"]}: frames to read: {len(paths)}'
                write_images(run, paths)
            recordings = {sampler.name: sampler.run.record['input']['path'] for sampler, _ in chosen}
            yield from folder.publish(staging, {'settings': asdict(settings), 'classes': classes, 'inputs': recordings})
    animals = {(sample.recording, one.track) for sample in samples for one in sample.annotations}
    boxes = sum(len(sample.annotations) for sample in samples)
    yield f'{out}: animals: {len(animals)}, boxes: {boxes}, frames: {len(samples)}, classes: {", ".join(classes)}'


def _samplers(runs: list[StoredRun], settings: ExportSettings) -> Iterator[Sampler | str]:
    """One for each run that can be exported, and sentences on the others."""
    originals: dict[str, StoredRun] = {}
    names: set[str] = set()
    for run in sorted(runs, key=lambda run: (run.record['input']['path'], run.folder)):
        if not run.has_tracks:
            yield f'{run.folder} is left out: version 1 has no tracks. Run it again with --overwrite.'
        elif (original := originals.setdefault(run.record['input']['content'], run)) is not run:
            yield f'{run.folder} is left out: its recording is a copy of that in {original.folder}.'
        else:
            verdicts = read_verdicts(run)
            yield from (f'{run.folder}: {remark}' for remark in verdicts.remarks())
            yield Sampler(run, _new_name(run.folder.name if len(runs) > 1 else run.name, names), verdicts, settings)


def _new_name(wanted: str, taken: set[str]) -> str:
    """A name that training tools and every file system accept, and that is not `taken`. It is added to those."""
    plain = re.sub(r'[^\w-]+', '_', wanted).encode()[:_LONGEST_NAME_BYTES].decode(errors='ignore').lstrip('-')
    name, number = plain, 1
    while name.casefold() in taken:
        number += 1
        name = f'{plain}-{number}'
    taken.add(name.casefold())
    return name
