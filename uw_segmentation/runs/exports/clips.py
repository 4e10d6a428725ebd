"""clips/: a video of each event with a lead-in, as it was recorded. Separate photographs get none."""

from collections import deque
from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np

from ...core.types import Image
from ...media.recording import Frame
from ..findings import Findings
from ..stored.tables import BAD_FRAME
from ..video_file import MAX_SIDE, VideoFile
from ..views import fitted
from .excerpts import Excerpts

# Long enough to see where the last animal went.
_LEAD_OUT_S = 1.0
_ROUNDING_S = 1e-5


class _Span(NamedTuple):
    first: int
    last: int

    @property
    def name(self) -> str:
        return f'frames_{self.first:06}-{self.last:06}.mp4'


class Clips(Excerpts):
    def plan(self, findings: Findings) -> Collection[int]:
        frames, lead_in_s = self.run.frames, self.run.record['parameters']['clip_lead_in']
        good = ~frames.cause.equals(BAD_FRAME)
        numbers, offsets_s = frames.number[good], frames.offset_s[good]
        spans = set()
        for event in () if self.run.independent else findings.events:
            limits_s = event.start_s - lead_in_s - _ROUNDING_S, event.end_s + _LEAD_OUT_S - _ROUNDING_S
            first, stop = np.searchsorted(offsets_s, limits_s)
            spans.add(_Span(int(numbers[first]), int(numbers[stop - 1])))
        self._waiting = deque(span for span in sorted(spans) if not self.took_over(span.name))
        self._open: dict[_Span, tuple[VideoFile, Callable[[float], float]]] = {}
        self.callback(self._abandon)
        wanted = {number for span in self._waiting for number in range(span.first, span.last + 1)}
        # A video plays smoothly, also if the run took only every n-th frame. Others may be a time-lapse.
        return wanted if self.run.kind == 'video' else wanted.intersection(numbers.tolist())

    def add(self, frame: Frame, image: Image) -> None:
        playback = self.run.playback
        while self._waiting and self._waiting[0].first <= frame.index:  # a lead-in may overlap the clip before
            span = self._waiting.popleft()
            self._open[span] = VideoFile(self.folder / span.name, playback.frame_rate, self.threads), playback.clock()
        picture = fitted(image, MAX_SIDE)
        for span, (video, time_of) in list(self._open.items()):
            if frame.index <= span.last:
                video.add(picture, time_of(frame.offset_s), frame.pixel_aspect)
            if frame.index >= span.last:
                self._close(span)

    def finish(self) -> None:
        for span in list(self._open):
            self._close(span)

    def _close(self, span: _Span) -> None:
        with self._open.pop(span)[0] as video:
            video.finish()

    def _abandon(self) -> None:
        for video, _ in self._open.values():
            video.close()
