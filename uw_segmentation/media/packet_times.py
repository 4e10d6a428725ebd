"""Gives the packets of one video file their times. Packets go in, and come out with a start and an end from 0.

Where a container lacks display times, the times of decoding serve: pictures take them in turn as they are shown.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from av.video.stream import VideoStream

from . import containers
from .demuxing import Demuxed
from .source import SECOND_NS

_MOST_REPEATS, _ROUNDING_TICKS = 8, 1
# H.264 and H.265 hold back at most this many pictures to reorder them.
_LONGEST_DELAY_FRAMES = 16


class _Timed(NamedTuple):
    """In ticks of the stream's time base."""

    demuxed: Demuxed
    start: float | None
    duration: float


class PacketTimes:
    def __init__(self, stream: VideoStream) -> None:
        self._stream, format, codec = stream, stream.container.format.name, stream.codec_context
        self._is_bare, self._is_program_stream = containers.is_bare(stream), format == 'mpeg'
        rate = containers.own_frame_rate(stream) if self._is_bare else stream.guessed_rate
        self._frame_ticks = 1 / (float(rate) * float(stream.time_base)) if rate and stream.time_base else 0.0
        self.are_missing = self._is_bare and rate is None
        """Whether nothing in the file tells when its frames were taken."""
        # ASF has one time for each frame, and a program stream may leave times out. FFmpeg restores the display times
        # of older codecs, but not of these.
        lacks_some = format in ('asf', 'mpeg') and codec.name in ('h264', 'hevc') and codec.has_b_frames
        self.are_display_times = not (self._is_bare or format == 'avi' or lacks_some)
        self._rise_steadily = not (self.are_display_times and codec.has_b_frames)

    def spans_ns(self, packets: Iterable[Demuxed]) -> Iterator[tuple[Demuxed, tuple[int, int] | None]]:
        """Each packet with its start and end, or with None if nothing tells them."""
        timed = self._completed(packets)
        if self._is_program_stream and self._rise_steadily:
            timed = _without_repeats(timed)
        if self._is_program_stream and not self.are_display_times:
            timed = _delayed_to_display(timed)
        tick_ns, origin = SECOND_NS * (self._stream.time_base or 0), None
        for demuxed, start, duration in timed:
            if start is None or self.are_missing:
                yield demuxed, None
                continue
            if origin is None:  # a trimmed MP4 begins with packets that only serve the decoder
                origin = (self._stream.start_time or 0) if demuxed.packet.is_discard else start
            yield demuxed, (round((start - origin) * tick_ns), round((start + duration - origin) * tick_ns))

    def _completed(self, packets: Iterable[Demuxed]) -> Iterator[_Timed]:
        """Where times rise steadily, a packet without one follows the packet before it."""
        expected: float | None = 0 if self._is_bare else None
        for demuxed in packets:
            duration = demuxed.packet.duration or self._frame_ticks
            start: float | None = demuxed.packet.pts if self.are_display_times else demuxed.packet.dts
            if self._is_bare or (start is None and self._rise_steadily):
                start = expected
            expected = None if start is None else start + duration
            yield _Timed(demuxed, start, duration)


def _without_repeats(packets: Iterable[_Timed]) -> Iterator[_Timed]:
    """In a program stream, a frame that ends just within a record gets the next frame's time. It is moved back."""
    window: list[_Timed] = []
    for packet in packets:
        window.append(packet)
        for place in reversed(range(len(window) - 1)):
            earlier, later = window[place].start, window[place + 1].start
            if earlier is None or later is None or abs(later - earlier) > _ROUNDING_TICKS:
                break
            window[place] = window[place]._replace(start=later - window[place].duration)
        if len(window) > _MOST_REPEATS:
            yield window.pop(0)
    yield from window


def _delayed_to_display(packets: Iterable[_Timed]) -> Iterator[_Timed]:
    """A reordered picture is shown when a later packet is decoded, so each packet takes that later packet's time.

    The first packet tells how many later. This matters where frames are unevenly spaced.
    """
    pending: deque[Demuxed] = deque()
    delay: int | None = None
    start: float | None = None
    duration = 0.0

    def with_extrapolated_times() -> Iterator[_Timed]:
        for step in range(1, len(pending) + 1):
            yield _Timed(pending.popleft(), None if start is None else start + step * duration, duration)

    for demuxed, start, duration in packets:
        pending.append(demuxed)
        if delay is None:
            shown = pending[0].packet.pts
            if shown is None or start is None or start + duration / 2 > shown or len(pending) > _LONGEST_DELAY_FRAMES:
                delay = len(pending) - 1
        if delay is not None and len(pending) > delay:
            yield _Timed(pending.popleft(), start, duration)
        if not demuxed.is_whole:  # the next packet may lie beyond a hole
            yield from with_extrapolated_times()
    yield from with_extrapolated_times()
