"""Reads a video file, or the chapters of a GoPro recording as one.

Files go in. Out come their frames in display order with stamps from 0, and sentences on what was lost.
"""

import itertools
import math
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path

import av
from av.video.stream import VideoStream

from . import containers
from .demuxing import Demuxed, Demuxer
from .discovery import chapter_number, first_missing
from .framing import Hole
from .images import Decoder
from .packet_times import PacketTimes
from .packets import Coded, PacketDecoder, undecodable
from .source import LOST_ENDING, SECOND_NS, Capture, Lack, Source

# Containers round their length, so a whole file may seem to lack this many frames.
_LENGTH_TOLERANCE_FRAMES = 1.5
_MISSING_CHAPTER = 'missing chapter'


class VideoFiles(Source):
    """Raises `ValueError` at once if the frames are above the size limit."""

    def __init__(self, files: Sequence[Path], decoder: Decoder, threads: int, start_s: float) -> None:
        super().__init__('video')
        self._files, self._decoder, self._threads = files, decoder, threads
        self._start_ns = round(start_s * SECOND_NS)
        self._end_ns = 0
        """Where the packets so far end, counted through all chapters."""
        self._created_ns: int | None = None
        """The clock time of the stamp 0."""
        self._first_created_ns: int | None = None
        self._frames_in_file = 0
        self._outlines = {file: containers.outline(file) for file in files}
        self.length = sum(outline.length for outline in self._outlines.values()) or None
        if missing := first_missing(chapter_number(file.name) for file in files):
            self.problems.append(f'Chapter {missing:02} of the recording is missing.')

    def captures(self) -> Iterator[Capture]:
        before: Path | None = None
        for file, outline in self._outlines.items():
            if before and first_missing(chapter_number(chapter.name) for chapter in (before, file)):
                self.lacks.append(Lack(_MISSING_CHAPTER, before))
            start_ns, follows_gap = self._end_ns, any(lack.after == before for lack in self.lacks)
            try:
                with containers.open_video(file, outline.format) as container, file.open('rb') as content:
                    if before is None or follows_gap:
                        self._set_clock(containers.creation_time_ns(container), is_first=before is None)
                    if stream := containers.video_track(container):
                        yield from self._read(file, stream, Demuxer(container, stream, content))
                    else:
                        self.problems.append(f'{file.name} has no video track that can be decoded.')
            except (av.FFmpegError, OSError) as error:
                self.problems.append(f'{file.name} {containers.why_unreadable(file, error)}.')
                if self._end_ns > start_ns:
                    self.lacks.append(Lack(LOST_ENDING, file))
            if self._end_ns == start_ns and not self._frames_in_file and all(lack.after != file for lack in self.lacks):
                self.lacks.append(Lack(_MISSING_CHAPTER, file))
            before, self._frames_in_file = file, 0

    def _set_clock(self, created_ns: int | None, is_first: bool) -> None:
        """After a gap only a chapter's own date tells the time, and many cameras give all chapters the first one's."""
        if is_first:
            self._first_created_ns = created_ns
        if created_ns is None or not (is_first or self._first_created_ns not in (None, created_ns)):
            self._created_ns = None
        else:
            self._created_ns = created_ns - self._end_ns

    def _read(self, file: Path, stream: VideoStream, demuxer: Demuxer) -> Iterator[Capture]:
        self.lossy = stream.codec_context.codec.lossy
        first_ns, self._frames_in_file, times = self._end_ns, 0, PacketTimes(stream)
        if times.are_missing:
            self.stamps = 'frame_rate'
        packets = self._stamped(file, demuxer, times)
        since_keyframe = (yield from self._skip_to_start(packets)) if times.are_display_times else []
        aspect = containers.pixel_aspect(stream)
        decoder = PacketDecoder(stream.codec_context, self._decoder, self._threads, times.are_display_times, aspect)
        lost: list[Capture] = []  # bad frames if a good one follows, and otherwise the cut end
        for capture in decoder.decode(itertools.chain(since_keyframe, packets)):
            if capture.load is undecodable:
                lost.append(capture)
            else:
                yield from (*lost, capture)
                lost.clear()
        declared_s = containers.declared_seconds(stream)
        missing_frames = (declared_s - (self._end_ns - first_ns) / SECOND_NS) * (stream.guessed_rate or 1)
        ends_early = missing_frames > _LENGTH_TOLERANCE_FRAMES if declared_s else demuxer.has_unreadable_end
        if demuxer.is_cut or lost or ends_early:
            count, declared = self._frames_in_file - len(lost), containers.declared_frames(stream)
            of = f' of {declared}' if declared > count else ''
            self.problems.append(f'{file.name} was cut short: {count}{of} frames could be read.')
            read_s = (self._end_ns - first_ns) / SECOND_NS - len(lost) / (stream.guessed_rate or math.inf)
            self.lacks.append(Lack(LOST_ENDING, file, round(declared_s - read_s, 3) if declared_s > read_s else None))
        elif not declared_s:
            self.notes.append(f'{file.name} declares no length, so a cut between two frames would not show.')

    def _stamped(self, file: Path, demuxer: Demuxer, times: PacketTimes) -> Iterator[Coded]:
        """Each packet with the capture that its picture will get. A damaged packet gives way to None."""
        first_ns = self._end_ns
        for (packet, is_whole), span_ns in times.spans_ns(self._from_keyframe(self._reporting_holes(file, demuxer))):
            stamp_ns = clock_ns = None
            if span_ns:
                stamp_ns, self._end_ns = first_ns + span_ns[0], max(self._end_ns, first_ns + span_ns[1])
                clock_ns = None if self._created_ns is None else self._created_ns + stamp_ns
            self._frames_in_file += not packet.is_discard
            yield packet if is_whole else None, Capture(file, stamp_ns, undecodable, clock_ns)

    def _reporting_holes(self, file: Path, demuxer: Demuxer) -> Iterator[Demuxed]:
        """One sentence tells of all holes so far, since the reader may stop at any packet."""
        reported, place = 0, 0
        for demuxed in demuxer.packets():
            if len(demuxer.holes) > reported:
                place = place if reported else len(self.problems)
                self.problems[place : place + 1] = [_describe_holes(file, demuxer.holes)]
                reported = len(demuxer.holes)
            yield demuxed

    def _from_keyframe(self, packets: Iterator[Demuxed]) -> Iterator[Demuxed]:
        """A stream that was joined midway begins with packets that refer to pictures which it lacks."""
        for skipped, demuxed in enumerate(packets):
            if demuxed.packet.is_keyframe:
                if skipped:
                    self.notes.append(f'Reading began at the first keyframe, after {skipped} packets.')
                yield demuxed
                yield from packets

    def _skip_to_start(self, packets: Iterator[Coded]) -> Generator[Capture, None, list[Coded]]:
        """Yield, undecoded, the frames before the last keyframe that precedes the start. Return the packets since."""
        pending: list[Coded] = []
        for packet, capture in packets:
            # After a jump backwards, stamps no longer tell how far the start is.
            earliest_ns = (pending[0][1].stamp_ns or 0) - SECOND_NS if pending else -math.inf
            if capture.stamp_ns is None or not earliest_ns < capture.stamp_ns < self._start_ns:
                return [*pending, (packet, capture)]
            if packet is not None and packet.is_keyframe:
                shown = (skipped for earlier, skipped in pending if earlier is None or not earlier.is_discard)
                yield from sorted(shown, key=lambda skipped: skipped.stamp_ns or 0)
                pending.clear()
            pending.append((packet, capture))
        return pending


def _describe_holes(file: Path, holes: Sequence[Hole]) -> str:
    where = f'in {len(holes)} places from byte' if len(holes) > 1 else 'after byte'
    return f'{file.name} is damaged: {sum(hole.size for hole in holes)} bytes {where} {holes[0].start} were lost.'
