"""overlay.mp4: the good frames, colour corrected, with each track's outline and id."""

from ...imaging.drawing import overlay
from ..playback import Playback
from ..video_file import MAX_SIDE, VideoFile
from ..views import fitted
from .writer import Segmented, Writer


class Overlay(Writer):
    def start(self) -> None:
        frame_rate, stride = self.run.config.settings.frame_rate, self.run.config.selection.stride
        self._video = self.enter_context(VideoFile(self.path, frame_rate, self.run.threads))
        self._time_of = Playback(self.run.recording.input.kind, frame_rate, stride).clock()

    def add(self, segmented: Segmented) -> None:
        if segmented.result and segmented.corrected is not None:
            picture = overlay(fitted(segmented.corrected, MAX_SIDE), segmented.result)
            self._video.add(picture, self._time_of(segmented.frame.offset_s), segmented.frame.pixel_aspect)

    def finish(self) -> None:
        self._video.finish()
