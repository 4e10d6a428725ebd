"""A video file goes in, and its sound is copied, as it is, into the video that is being written."""

import contextlib
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import av

from ..media import containers
from .video_file import VideoFile

_MP4_CODECS = ('aac', 'mp3', 'mp3float', 'ac3', 'eac3', 'opus', 'alac')


class Sound(contextlib.ExitStack):
    """Copies from `start_s` into the file on. It must be made before the video's first picture is added."""

    def __init__(self, file: Path, start_s: float, video: VideoFile, notes: list[str]) -> None:
        super().__init__()
        self._video, self._notes, self._name = video, notes, file.name
        self._packets: Iterator[av.Packet[Any]] = iter(())
        self._last_tick, self._copied_s = -1, 0.0
        source = self.enter_context(containers.open_video(file, containers.outline(file).format))
        pictures, sound = containers.video_track(source), next(iter(source.streams.audio), None)
        if sound is None or pictures is None:
            return
        if sound.codec_context is None or sound.codec_context.name not in _MP4_CODECS:
            notes.append(f'The sound of {file.name} is left out, since MP4 does not take its format.')
            return
        self._origin_s = (pictures.start_time or 0) * (pictures.time_base or 0) + Fraction(start_s)
        self._stream, self._packets = video.container.add_stream_from_template(sound), source.demux(sound)

    def copy_until(self, time_s: float) -> None:
        try:
            while self._copied_s < time_s and (packet := next(self._packets, None)) is not None:
                if packet.pts is None or packet.time_base is None:
                    continue
                # What lies before the start, or steps back in a damaged file, has no place.
                if (tick := packet.pts - round(self._origin_s / packet.time_base)) > self._last_tick:
                    self._last_tick, self._copied_s = tick, float(tick * packet.time_base)
                    packet.pts, packet.dts, packet.stream = tick, tick, self._stream
                    self._video.container.mux(packet)
        except av.InvalidDataError:
            self._packets = iter(())
            self._notes.append(f'The sound of {self._name} is damaged, and ends at {time_s:.1f} s.')
