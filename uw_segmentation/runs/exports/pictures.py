"""pictures/: each track's best view, and the fullest frames, small and with nothing drawn on them.

They are chosen without regard to events, so that the pages find pictures under any event settings.
"""

import math
from dataclasses import dataclass

from ...core.result import Result
from ...core.types import Image
from ...imaging.sharpness import sharpness
from ...media.recording import Frame
from ..files import table
from ..views import Box, jpeg, small_view, with_margin
from .writer import Segmented, Writer

_TRACK_PX, _FRAME_PX = 256, 640
_JPEG_QUALITY = 80
# A stretch with animals gets one picture. It ends after so long without any, and a longer one is divided.
_QUIET_S, _LONGEST_STRETCH_S = 0.5, 10.0
# A view is often bettered by the next frame's, so it is cut out only when the frames that wait have so many pixels.
_MOST_WAITING_PIXELS = 16_000_000


@dataclass
class _View:
    merit: tuple[float, ...]
    index: int
    box: Box
    longest_px: int
    frame: Frame | None
    """Until the picture has been cut out of it."""
    picture: Image | None = None

    def cut_out(self) -> Image:
        if self.frame and (pixels := self.frame.pixels) is not None:
            self.picture = small_view(pixels, self.box, self.longest_px, float(self.frame.pixel_aspect))
        self.frame = None
        assert self.picture is not None
        return self.picture


class Pictures(Writer):
    def start(self) -> None:
        self.path.mkdir()
        columns = 'file', 'frame', 'track', 'x', 'y', 'width', 'height'
        self._append = self.enter_context(table(self.path / 'index.csv', columns))
        self._best: dict[int, _View] = {}
        self._waiting_pixels = 0
        self._fullest: _View | None = None
        self._stretch_start_s = self._last_seen_s = 0.0

    def add(self, segmented: Segmented) -> None:
        frame, result = segmented.frame, segmented.result
        if result is None:
            return
        is_over = frame.offset_s - self._stretch_start_s >= _LONGEST_STRETCH_S or self.run.recording.independent
        if is_over or frame.broke_off or (not result.tracks and frame.offset_s - self._last_seen_s >= _QUIET_S):
            self._end_stretch()
        for gone in sorted(self._best.keys() - result.hidden_ids - {track.id for track in result.tracks}):
            self._write(self._best.pop(gone), gone)
        if result.tracks:
            self._consider_tracks(frame, result)
            if result.validity:
                self._consider_frame(frame, result)

    def finish(self) -> None:
        self._end_stretch()
        for track, view in self._best.items():
            self._write(view, track)

    def _consider_frame(self, frame: Frame, result: Result) -> None:
        """The order is that by which `findings` chooses the frame of MaxN."""
        merit = len(result.tracks), sum(track.area for track in result.tracks)
        if self._fullest is None:
            self._stretch_start_s = frame.offset_s
        if self._fullest is None or merit > self._fullest.merit:
            height, width = result.mask.shape
            self._fullest = _View(merit, frame.index, (0, 0, width, height), _FRAME_PX, frame)
        self._last_seen_s = frame.offset_s

    def _consider_tracks(self, frame: Frame, result: Result) -> None:
        pixels, is_held = frame.pixels, False
        assert pixels is not None
        for track in result.tracks:
            # An animal shows more detail the larger and the sharper it is. Being whole counts for more than either.
            detail = math.sqrt(track.area * (1 + sharpness(pixels, result.mask, track.box)))
            merit = (track.completeness**2 * detail,)
            if track.id not in self._best or merit > self._best[track.id].merit:
                box = with_margin(track.box, pixels.shape)
                self._best[track.id], is_held = _View(merit, frame.index, box, _TRACK_PX, frame), True
        self._waiting_pixels += is_held * result.mask.size
        if self._waiting_pixels > _MOST_WAITING_PIXELS:
            self._waiting_pixels = 0
            for view in self._best.values():
                view.cut_out()

    def _end_stretch(self) -> None:
        if self._fullest:
            self._write(self._fullest, None)
        self._fullest = None

    def _write(self, view: _View, track: int | None) -> None:
        name = f'frame_{view.index}.jpg' if track is None else f'track_{track}.jpg'
        (self.path / name).write_bytes(jpeg(view.cut_out(), _JPEG_QUALITY))
        self._append([(name, view.index, track, *view.box)])
