"""Writes every video of ours. Pictures with their times go in; H.264 in MP4, which browsers play, comes out."""

import contextlib
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import cv2

from ..core.types import Image
from ..imaging.drawing import as_bgr

MAX_SIDE = 4096
"""Most hardware decoders play nothing larger."""
_TICK_S = Fraction(1, 90_000)
# It lets 29.97 become 30000/1001.
_LARGEST_RATE_DENOMINATOR = 1001
# The codes of ITU-T H.273. OpenCV converts with the BT.601 matrix into the limited range, whatever the picture's size.
# Primaries and transfer are BT.709's, as in nearly all cameras; untagged, a player guesses them from the size.
_COLOR_TAGS = {'colorspace': 6, 'color_range': 1, 'color_primaries': 1, 'color_trc': 1}


class VideoFile(contextlib.ExitStack):
    """It has the size and the pixel shape of its first picture. Leaving it closes the file."""

    def __init__(
        self,
        path: Path,
        frame_rate: float,
        threads: int,
        encoding: dict[str, str] | None = None,
        tags: dict[str, str] | None = None,
    ) -> None:
        """`encoding` has options for x264, which is otherwise at its fastest."""
        super().__init__()
        self.container = self.enter_context(av.open(f'file:{path}', 'w', 'mp4', {'movflags': 'faststart'}))
        self.container.metadata.update(tags or {})
        rate = Fraction(frame_rate).limit_denominator(_LARGEST_RATE_DENOMINATOR)
        self._stream = self.container.add_stream('libx264', rate, dict(encoding or {'preset': 'ultrafast'}))
        self._codec = self._stream.codec_context
        self._codec.time_base, self._codec.thread_count = _TICK_S, threads
        for name, code in _COLOR_TAGS.items():
            setattr(self._codec, name, code)
        self._last_tick, self._step_ticks = -1, round(1 / (rate * _TICK_S))

    @property
    def end_s(self) -> float:
        """When the last picture so far ends."""
        return float((self._last_tick + self._step_ticks) * _TICK_S)

    def add(self, picture: Image, time_s: float, pixel_aspect: Fraction) -> None:
        """`pixel_aspect` is a pixel's width over its height."""
        codec = self._codec
        if self._last_tick < 0:
            codec.height, codec.width = (side + side % 2 for side in picture.shape[:2])  # H.264 has no odd sizes
            codec.sample_aspect_ratio = pixel_aspect
        planes = cv2.cvtColor(_padded(as_bgr(picture), codec.width, codec.height), cv2.COLOR_BGR2YUV_I420)
        frame = av.VideoFrame.from_numpy_buffer(planes, 'yuv420p')
        tick = max(self._last_tick + 1, round(time_s / _TICK_S))
        if self._last_tick >= 0:
            self._step_ticks = tick - self._last_tick
        self._last_tick = tick
        frame.pts, frame.time_base = self._last_tick, _TICK_S
        self._write(self._stream.encode(frame))

    def finish(self) -> None:
        """Write the pictures that the encoder still holds."""
        if self._last_tick >= 0:
            self._write(self._stream.encode(None))

    def _write(self, packets: 'list[av.Packet[Any]]') -> None:
        for packet in packets:
            packet.duration = self._step_ticks  # only the last one's counts, and gives the video its full length
        self.container.mux(packets)


def _padded(picture: Image, width: int, height: int) -> Image:
    """The picture in the corner of a frame of that size, shrunk if it does not fit."""
    if (scale := min(width / picture.shape[1], height / picture.shape[0])) < 1:
        size = [max(1, int(side * scale)) for side in picture.shape[1::-1]]
        picture = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
    if picture.shape[:2] == (height, width):
        return picture
    return cv2.copyMakeBorder(picture, 0, height - picture.shape[0], 0, width - picture.shape[1], cv2.BORDER_CONSTANT)
