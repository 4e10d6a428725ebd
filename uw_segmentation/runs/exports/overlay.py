"""overlay.mp4: the good frames with their foreground outlined, in the recording's timing unless it is a time-lapse."""

from ...core.result import Result
from ...media.recording import Frame
from ..pictures import outlined
from ..result_folder import Record
from ..video_file import MAX_SIDE, VideoFile
from .writer import Writer

# Long enough to notice an animal, and short enough to go through a day's photographs in minutes.
_TIME_LAPSE_FRAME_S = 0.25
# A camera that publishes less often than this takes a time-lapse.
_SLOWEST_STREAM_FRAME_S = 2.0


class Overlay(Writer):
    def start(self) -> None:
        self._frame_rate, self._stride = self.run.config.settings.frame_rate, self.run.config.selection.stride
        self._video = self.enter_context(VideoFile(self.path, self._frame_rate, self.run.threads))
        self._last_offset_s: float | None = None
        self._shown_s = 0.0

    def add_frame(self, frame: Frame, result: Result | None, duration_s: float) -> None:
        if result is None or frame.image is None:
            return
        if self._last_offset_s is not None:
            self._shown_s += self._shown_step(frame.offset_s - self._last_offset_s, duration_s)
        self._last_offset_s = frame.offset_s
        self._video.add(outlined(frame.image, result.mask, MAX_SIDE), self._shown_s, frame.pixel_aspect)

    def finish(self, record: Record) -> None:
        self._video.finish()

    def _shown_step(self, step_s: float, usual_step_s: float) -> float:
        """A stream keeps its pauses, so that the offsets in the tables are also times in the overlay."""
        kind = self.run.input.kind
        if kind == 'images' or (kind == 'bag' and usual_step_s > _SLOWEST_STREAM_FRAME_S * self._stride):
            return min(step_s, max(_TIME_LAPSE_FRAME_S, self._stride / self._frame_rate))
        return step_s
