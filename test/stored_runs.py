"""Run folders written straight from made-up tracks, so that tests of what reads them need not segment."""

import csv
import json
from pathlib import Path

import cv2
import numpy as np
from recorded import write_video

from uw_segmentation.media.discovery import find_input
from uw_segmentation.runs.batch_folder import Outcome
from uw_segmentation.runs.files import digest_of
from uw_segmentation.runs.findings import derive
from uw_segmentation.runs.identity import describe_input
from uw_segmentation.runs.pages.report import write_pages
from uw_segmentation.runs.review.verdicts import read_verdicts
from uw_segmentation.runs.stored import StoredRun
from uw_segmentation.runs.whereabouts import place_of

VERSION_1 = Path(__file__).parent / 'formats' / 'version_1'
WIDTH, HEIGHT = 160, 96
WATER, FISH = (110, 90, 40), (40, 200, 250)


def swim(first, last, left=10, top=10, speed=1, size=(20, 12)):
    """A track: its box in each frame, both ends included."""
    return {frame: (left + int(speed * (frame - first)), top, *size) for frame in range(first, last + 1)}


def drawn(tracks, frame):
    picture = np.full((HEIGHT, WIDTH, 3), WATER, np.uint8)
    for left, top, width, height in (boxes[frame] for boxes in tracks.values() if frame in boxes):
        picture[top : top + height, left : left + width] = FISH
    return picture


def filmed(path, tracks, frames=100):
    """A video at 10 Hz that shows those tracks."""
    return write_video(path, [drawn(tracks, frame) for frame in range(frames)])


def stored_run(folder, tracks, frames=100, *, recording=None, invalid=None, files=None, step_s=0.1, **changes):
    """`invalid` gives causes by frame, and `files` the names of the files by their first frames.

    `frames` is their number, or a range. `changes` are keys of the record's `parameters`, `input` or `result`.
    """
    folder.mkdir(parents=True, exist_ok=True)
    numbers = range(frames) if isinstance(frames, int) else frames
    files = files or {0: recording.name if recording else 'dive.mp4'}
    record = json.loads((VERSION_1 / 'single/run.json').read_bytes()) | {'format_version': 2}
    record['parameters'] |= {'masks': False, 'overlay': False, 'mcap': False, 'clips': False, 'crops': False}
    record['input'] |= {'path': f'/dives/{files[0]}', 'files': [*files.values()], 'content': 'a dive'}
    record['input'] |= {'independent': False, 'openings': [], 'file_count': len(files)}
    record['result'] |= {'frames': len(numbers), 'gaps': []}
    if recording:
        record['input'] |= describe_input(find_input(recording)) | place_of(find_input(recording), folder)
    for key, value in changes.items():
        next(part for part in map(record.get, ('parameters', 'input', 'result')) if key in part)[key] = value

    shown = {frame: {} for frame in numbers}
    for track, boxes in tracks.items():
        for frame in boxes.keys() & shown.keys():
            shown[frame][track] = boxes[frame]
    size = (HEIGHT, WIDTH) if record['parameters']['rotate'] % 180 else (WIDTH, HEIGHT)
    rows = []
    for frame, boxes in shown.items():
        first = max(first for first in files if first <= frame)
        place = (frame, round(frame * step_s * 1e9), round(frame * step_s, 6), files[first], (frame - first) * step_s)
        validity = (invalid or {}).get(frame, 'valid')
        rows.append((*place, len(boxes) / 100, len(boxes), len(boxes), validity, 0, *size))
    columns = 'frame stamp_ns offset_s source source_offset_s foreground_fraction object_count track_count validity'
    _write(folder / 'frames.csv', f'{columns} clock_ns frame_width_px frame_height_px', rows)
    rows = [(frame, id, *box, box[2] * box[3], 0.9) for frame, boxes in shown.items() for id, box in boxes.items()]
    _write(folder / 'sightings.csv', 'frame track x y width height area score', rows)
    _write_pictures(folder / 'pictures', tracks, shown)
    record['outputs'] = {name: digest_of(folder / name) for name in ('frames.csv', 'sightings.csv', 'pictures')}
    (folder / 'run.json').write_text(json.dumps(record))
    return StoredRun.open(folder)


def with_pages(run):
    write_pages(run.folder, run, derive(run, read_verdicts(run)))
    return run


def outcome_of(run):
    return Outcome.of(run.folder, run.record)


def _write_pictures(folder, tracks, shown):
    """Each track's middle frame, whole and cropped."""
    folder.mkdir(exist_ok=True)
    rows = {}
    for track, boxes in tracks.items():
        frames = sorted(boxes.keys() & shown.keys())
        frame = frames[len(frames) // 2]
        picture, (left, top, width, height) = drawn(tracks, frame), boxes[frame]
        rows[f'frame_{frame}.jpg'] = frame, '', 0, 0, WIDTH, HEIGHT
        rows[f'track_{track}.jpg'] = frame, track, *boxes[frame]
        cv2.imwrite(str(folder / f'frame_{frame}.jpg'), picture)
        closeup = picture[min(top, HEIGHT - 1) : top + height, min(left, WIDTH - 1) : left + width]
        cv2.imwrite(str(folder / f'track_{track}.jpg'), closeup)
    _write(folder / 'index.csv', 'file frame track x y width height', [(name, *row) for name, row in rows.items()])


def _write(path, columns, rows):
    with path.open('w', encoding='utf-8', newline='') as file:
        csv.writer(file).writerows([columns.split(), *rows])
