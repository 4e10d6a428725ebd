"""Writes every video of ours. BGR pictures with their times go in; H.264 in MP4, which browsers play, comes out."""

import contextlib
from fractions import Fraction
from pathlib import Path

import av
import cv2

from ..core.types import Image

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

    def __init__(self, path: Path, frame_rate: float, threads: int) -> None:
        super().__init__()
        self._container = self.enter_context(av.open(f'file:{path}', 'w', 'mp4', {'movflags': 'faststart'}))
        rate = Fraction(frame_rate).limit_denominator(_LARGEST_RATE_DENOMINATOR)
        self._stream = self._container.add_stream('libx264', rate, {'preset': 'ultrafast'})
        self._codec = self._stream.codec_context
        self._codec.time_base, self._codec.thread_count = _TICK_S, threads
        for name, code in _COLOR_TAGS.items():
            setattr(self._codec, name, code)
        self._last_tick = -1

    def add(self, picture: Image, time_s: float, pixel_aspect: Fraction) -> None:
        """`pixel_aspect` is a pixel's width over its height."""
        codec = self._codec
        if self._last_tick < 0:
            codec.height, codec.width = (side + side % 2 for side in picture.shape[:2])  # H.264 has no odd sizes
            codec.sample_aspect_ratio = pixel_aspect
        planes = cv2.cvtColor(_padded(picture, codec.width, codec.height), cv2.COLOR_BGR2YUV_I420)
        frame = av.VideoFrame.from_numpy_buffer(planes, 'yuv420p')
        self._last_tick = max(self._last_tick + 1, round(time_s / _TICK_S))
        frame.pts, frame.time_base = self._last_tick, _TICK_S
        self._container.mux(self._stream.encode(frame))

    def finish(self) -> None:
        """Write the pictures that the encoder still holds."""
        if self._last_tick >= 0:
            self._container.mux(self._stream.encode(None))


def _padded(picture: Image, width: int, height: int) -> Image:
    """The picture in the corner of a frame of that size, shrunk if it does not fit."""
    if (scale := min(width / picture.shape[1], height / picture.shape[0])) < 1:
        size = [max(1, int(side * scale)) for side in picture.shape[1::-1]]
        picture = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
    if picture.shape[:2] == (height, width):
        return picture
    return cv2.copyMakeBorder(picture, 0, height - picture.shape[0], 0, width - picture.shape[1], cv2.BORDER_CONSTANT)
