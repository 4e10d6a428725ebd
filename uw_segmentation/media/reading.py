"""`uw.read`. The path of any recording goes in; its readable frames come out."""

import os
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ..core.parameters import check_names, declared
from ..core.settings import StreamSettings
from .recording import Frame, Recording
from .selection import Selection
from .settings import DecodeSettings

_STREAM_PARAMETERS = ('frame_rate', 'max_gap', 'threads')


@dataclass(frozen=True)
class _ReadSettings(Selection, DecodeSettings, StreamSettings):
    pass


def read(recording: str | os.PathLike[str], **parameters: Any) -> Iterator[Frame]:
    """The frames of a video, a bag, an image folder or `demo`, with the stamps that `uw-seg run` gives them.

    A wrong path or parameter raises `ValueError` at once. What cannot be read is passed by with a `RuntimeWarning`.
    """
    check_names(parameters, [*declared(Selection), *declared(DecodeSettings), *_STREAM_PARAMETERS])
    settings = _ReadSettings(**parameters)
    opened = Recording(recording, settings, settings, settings.frame_rate, settings.threads, max_gap=settings.max_gap)
    return _readable_frames(opened)


def _readable_frames(recording: Recording) -> Iterator[Frame]:
    def warn(text: str) -> None:
        warnings.warn(f'{recording.input.path}: {text}', RuntimeWarning, stacklevel=3)

    after_bad_frame = False
    for frame in recording.frames():
        if frame.image is not None:
            yield frame
        elif not after_bad_frame:  # one lost packet can spoil hundreds of frames in a row
            warn(f'Passing by bad frames from frame {frame.index} ({frame.file.name}) on. {frame.problem}')
        after_bad_frame = frame.image is None
    for problem in recording.source.problems:
        warn(problem)
