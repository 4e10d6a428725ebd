"""A finished run. Its folder goes in; its tables, pictures and videos come out, each read when it is first needed."""

import bisect
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ...core.clock import SECOND_NS
from ...core.settings import StreamSettings
from ...media.discovery import Input
from ...methods.registry import METHODS
from ..batch_folder import BatchFolder
from ..files import clock_time
from ..placement import input_of
from ..playback import Playback
from ..result_folder import Record
from ..run_folder import RunFolder
from ..whereabouts import Whereabouts
from . import tables
from .sensors import readings_at
from .tables import BAD_FRAME, Frames, Picture, Readings, Sightings
from .unjudged import Unjudged, missing_time, unjudged_frames
from .videos import Video

if TYPE_CHECKING:
    from ...media.recording import Frame

_CLIP = re.compile(r'frames_(\d+)-(\d+)\.mp4')
_CROP = re.compile(r'track_(\d+)\.jpg')


@dataclass(frozen=True)
class Moment:
    """One frame, and where to find it. Photographs that state no time have no offsets."""

    row: int
    frame: int
    stamp_ns: int
    offset_s: float | None
    file: Path
    """Where it is now, as far as that is known."""
    file_offset_s: float | None
    clock_time: str
    sensors: dict[str, float]
    """The readings at that time, such as `depth_m`."""


class StoredRun:
    """A table that is missing or damaged raises `ValueError` when it is read."""

    def __init__(self, folder: Path, record: Record, tables_in: Path | None = None) -> None:
        """What is in the staging folder `tables_in` is about to take its place in `folder`, and is read instead."""
        self.folder, self.record, self._tables_in = folder, record, tables_in or folder
        self.name = input_of(record).name
        self.has_tracks: bool = record['format_version'] > 1
        parameters, self.kind = record['parameters'], record['input']['kind']
        is_sequence = parameters['sequence'] or parameters['frame_rate'] != StreamSettings.frame_rate
        self.has_times: bool = self.kind != 'images' or record['input']['stamps'] == 'exif' or is_sequence
        """False for photographs that state no time. Their offsets only keep them in order."""
        self.playback = Playback(self.kind, parameters['frame_rate'], parameters['stride'])

    @classmethod
    def open(cls, folder: Path) -> 'StoredRun':
        if not (record := RunFolder(folder).record()):
            raise ValueError(f'{folder} holds no finished run.')
        return cls(folder, record)

    @property
    def independent(self) -> bool:
        """Whether the frames are separate photographs."""
        if self.has_tracks:
            return bool(self.record['input']['independent'])
        needs_video = self.record['method'] in METHODS and METHODS[self.record['method']].needs_video
        return self.kind == 'images' and not (needs_video or self.record['parameters']['sequence'])

    @cached_property
    def frames(self) -> Frames:
        lone_frame_s = 1 / self.playback.frame_rate
        return tables.read_frames(self.located('frames.csv'), self.record['format_version'], lone_frame_s)

    @cached_property
    def sightings(self) -> Sightings:
        return tables.read_sightings(self.located('sightings.csv') if self.has_tracks else None, self.frames)

    @cached_property
    def sensors(self) -> dict[str, Readings]:
        has_sensors = self.has_tracks or self.record['parameters'].get('sensors')
        return tables.read_sensors(self.located('sensors.csv')) if has_sensors else {}

    @cached_property
    def pictures(self) -> list[Picture]:
        """Their paths can be read now. To link to one, use `link`."""
        return tables.read_pictures(self.located('pictures')) if self.has_tracks else []

    @cached_property
    def frame_pictures(self) -> dict[int, Path]:
        """The pictures of whole frames, by the frame's number."""
        return {picture.frame: picture.path for picture in self.pictures if picture.track is None}

    @cached_property
    def track_pictures(self) -> dict[int, Picture]:
        """Each track's best view, by its id."""
        return {picture.track: picture for picture in self.pictures if picture.track is not None}

    @cached_property
    def crops(self) -> dict[int, Path]:
        """What --crops wrote, by the track's id."""
        return {int(name[1]): path for path in self._files_in('crops') if (name := _CROP.fullmatch(path.name))}

    @cached_property
    def clips(self) -> list[Video]:
        """In order of time."""
        names = {path: name for path in self._files_in('clips') if (name := _CLIP.fullmatch(path.name))}
        spans = sorted((int(name[1]), int(name[2]), path) for path, name in names.items())
        return [video for first, last, path in spans if (video := self._video(path, first, last))]

    @cached_property
    def videos(self) -> list[Video]:
        """The clips, then the overlay."""
        path = self.located('overlay.mp4')
        has_overlay = self.record['parameters']['overlay'] and path.exists()
        overlay = self._video(path, 0, int(self.frames.number[-1])) if has_overlay else None
        return [*self.clips, overlay] if overlay else self.clips

    def clip_of(self, first_row: int, last_row: int) -> Video | None:
        """The clip that shows all of those rows and ends soonest after them."""
        start_s, end_s = self.frames.offset_s[[first_row, last_row]]
        candidate = bisect.bisect_left(self.clips, end_s, key=lambda clip: clip.offsets_s[-1])
        return next((clip for clip in self.clips[candidate : candidate + 1] if clip.start_s <= start_s), None)

    def forget_excerpts(self) -> None:
        """Look for clips and crops again when they are next needed."""
        for name in ('clips', 'crops', 'videos'):
            vars(self).pop(name, None)

    def located(self, name: str) -> Path:
        """Where an output lies now: staged, or published."""
        return self._tables_in / name if (self._tables_in / name).exists() else self.folder / name

    def link(self, path: Path) -> str:
        """The place of a picture, clip or crop within the run folder, once that is published."""
        return path.relative_to(self._tables_in if self._tables_in in path.parents else self.folder).as_posix()

    @cached_property
    def whereabouts(self) -> Whereabouts:
        return Whereabouts(self.record['input'], self.folder)

    def moment(self, row: int) -> Moment:
        frames = self.frames
        offset_s = float(frames.offset_s[row])
        has_file_offset = self.has_times and self.kind != 'images'
        return Moment(
            row=int(row),
            frame=int(frames.number[row]),
            stamp_ns=int(frames.stamp_ns[row]),
            offset_s=offset_s if self.has_times else None,
            file=self.whereabouts.file(frames.source.at(row)),
            file_offset_s=float(frames.source_offset_s[row]) if has_file_offset else None,
            clock_time=clock_time(self._clock_ns(row)),
            sensors=readings_at(self.sensors, offset_s),
        )

    @cached_property
    def gap_rows(self) -> NDArray[np.int64]:
        """The rows before which a part of the recording is missing."""
        after_frames = sorted(gap['after_frame'] for gap in self.record['result'].get('gaps', ()))
        return np.searchsorted(self.frames.number, after_frames, 'right')

    def unjudged(self) -> list[Unjudged]:
        """In order of time. Between separate photographs nothing is missing."""
        missing = [] if self.independent else missing_time(self.frames, self.record['result'].get('gaps', ()))
        return sorted([*unjudged_frames(self.frames), *missing])

    def recording(self) -> Input:
        """Raises `ValueError` if it is not to be found, or has changed."""
        return self.whereabouts.recording()

    def read_frames(self, numbers: Iterable[int]) -> 'Iterator[Frame]':
        """Those frames at full size, in order, from the recording. Nothing is segmented."""
        from ..rereading import read_again

        return read_again(self.recording(), self.record, self.frames, numbers)

    def _files_in(self, output: str) -> list[Path]:
        """Nothing, unless the output was asked for: a folder of that name may be the user's own."""
        return list(self.located(output).glob('*')) if self.record['parameters'].get(output) else []

    def _clock_ns(self, row: int) -> int:
        if self.has_tracks or not self.record['result']['clock_time']:
            return int(self.frames.clock_ns[row])
        first_s = datetime.fromisoformat(self.record['result']['clock_time']).timestamp()
        return round((first_s + self.frames.offset_s[row] - self.frames.offset_s[0]) * 1000) * (SECOND_NS // 1000)

    def _video(self, path: Path, first_frame: int, last_frame: int) -> Video | None:
        frames = self.frames
        rows = np.arange(frames.row_of(first_frame), frames.row_of(last_frame) + 1)
        rows = rows[~frames.cause.equals(BAD_FRAME)[rows]]
        if not len(rows):
            return None
        end_s = float(frames.offset_s[rows[-1]] + frames.duration_s[rows[-1]])
        return Video(path, frames.offset_s[rows], end_s, self.playback)


def find_runs(folder: Path) -> list[StoredRun]:
    """The run in a folder, or those of the batch there. Raises `ValueError` if there is none."""
    records = BatchFolder(folder).runs()
    if lone := RunFolder(folder).record():
        records = {folder: lone}
    if not records:
        raise ValueError(f'{folder} holds no finished run. Name the --out of uw-seg run.')
    return [StoredRun(path, record) for path, record in records.items()]
