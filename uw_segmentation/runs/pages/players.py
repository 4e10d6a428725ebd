"""A run goes in, and the videos that can show its moments come out, in the form that report.js reads."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from ..stored import StoredRun, Video
from .axis import Axis

# Between two points of `times` the page interpolates, so only those at which the video's pace changes are needed.
_SAME_PACE = 1e-3
_DECIMALS = 4
_BROWSER_CONTAINERS = ('.mp4', '.m4v', '.mov', '.mkv', '.webm')


def playable_videos(run: StoredRun, axis: Axis, with_recording: bool) -> list[dict[str, Any]]:
    """The best first: clips, the overlay, and then the recording's own files, which a browser may be unable to play.

    Each has its `url`, the `start` and `end` of what it shows, and `times`, pairs of a position and the video's time.
    """
    videos = [_own_video(run, axis, video) for video in run.videos]
    for file in recorded_files(run, axis) if with_recording and run.kind == 'video' else ():
        path = run.whereabouts.file(file['source'])
        if path.suffix.lower() not in _BROWSER_CONTAINERS:
            continue
        first_s = _first_stamp_s(path)
        times = [[file['zero'], first_s], [file['end'], first_s + file['end'] - file['zero']]]
        place = {'start': file['start'], 'end': file['end'], 'times': times}
        is_upright = not run.record['parameters']['rotate']
        videos += [{'url': url, **place, 'isUpright': is_upright} for url in _urls(path, run.folder)]
    return videos


def recorded_files(run: StoredRun, axis: Axis) -> list[dict[str, Any]]:
    """Each chapter or split: its `name`, the `start` and `end` of what was read, and where its own time is `zero`."""
    if run.kind == 'images':
        return []
    frames = run.frames
    firsts = np.append(0, np.flatnonzero(np.diff(frames.source.codes)) + 1).tolist()
    return [
        {
            'source': frames.source.at(first),
            'name': run.whereabouts.file(frames.source.at(first)).name,
            'start': float(axis.starts[first]),
            'end': axis.end_of(stop - 1),
            'zero': round(float(frames.offset_s[first] - frames.source_offset_s[first]), _DECIMALS),
        }
        for first, stop in zip(firsts, [*firsts[1:], len(frames)], strict=True)
    ]


def _own_video(run: StoredRun, axis: Axis, video: Video) -> dict[str, Any]:
    rows = np.searchsorted(run.frames.offset_s, video.offsets_s)
    # Version 1 kept the recording's timing even in a time-lapse.
    times_s = video.times_s if run.has_tracks else video.offsets_s - video.start_s
    positions = axis.starts[rows]
    pace = np.diff(times_s) / np.maximum(np.diff(positions), np.finfo(float).eps)
    turns = np.flatnonzero(abs(np.diff(pace)) > _SAME_PACE * pace[1:]) + 1
    return {
        'url': quote(run.link(video.path)),
        'start': float(positions[0]),
        'end': axis.end_of(rows[-1]),
        'times': np.column_stack([positions, times_s])[[0, *turns, -1]].round(_DECIMALS).tolist(),
        # Photographs may differ in size, and then lie in a corner of the video.
        'isUpright': not run.independent,
    }


def _first_stamp_s(file: Path) -> float:
    """A browser seeks by a file's own stamps, which need not begin at 0. A file that is absent cannot tell."""
    # PyAV is slow to load, and a run of bags or photographs has no need of it.
    from av import FFmpegError

    from ...media.containers import open_video, video_track

    with contextlib.suppress(OSError, FFmpegError), open_video(file, '') as container:
        if stream := video_track(container):
            return max(0.0, float((stream.start_time or 0) * (stream.time_base or 0)))
    return 0.0


def _urls(file: Path, folder: Path) -> Iterator[str]:
    """The first finds a campaign that moved as a whole, and the second a recording whose results moved alone."""
    with contextlib.suppress(ValueError):  # on another drive
        yield quote(os.fsencode(Path(os.path.relpath(file.resolve(), folder.resolve())).as_posix()))
    yield file.absolute().as_uri()
