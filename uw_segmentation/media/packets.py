"""Decodes compressed video, from a file or a topic, and accounts for every packet."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import av
import numpy as np
from av.video.codeccontext import VideoCodecContext
from av.video.reformatter import VideoReformatter

from ..core.types import Image
from .images import BadFrame, Decoder
from .source import SECOND_NS, Capture

Coded = tuple['av.Packet[Any] | None', Capture]


def undecodable() -> Image:
    """The `load` of a capture whose packet gave no picture."""
    raise BadFrame('The video packet is damaged.')


class PacketDecoder:
    """Gives each packet's capture its picture, in display order.

    `timed` says that stamps are display times. Otherwise, as in AVI files, they may only count packets.
    """

    def __init__(self, codec: VideoCodecContext, decoder: Decoder, threads: int, timed: bool) -> None:
        codec.thread_type, codec.thread_count = 'AUTO', threads
        codec.options = {'err_detect': 'explode'}  # or damage is painted over without a word
        self._codec, self._decoder, self._timed = codec, decoder, timed
        self._reformatter = VideoReformatter()
        self._waiting: dict[int, Capture] = {}
        self._before_keyframe = False

    @classmethod
    def for_topic(cls, codec: str, decoder: Decoder, threads: int) -> 'PacketDecoder':
        """For a bare stream, whose pictures count from its first keyframe."""
        context = av.CodecContext.create(codec, 'r')
        assert isinstance(context, VideoCodecContext)
        created = cls(context, decoder, threads, timed=False)
        created._before_keyframe = True
        return created

    def decode(self, packets: Iterable[Coded]) -> Iterator[Capture]:
        """A capture that comes without a packet, or whose packet is damaged, keeps its place and its `load`."""
        for number, (packet, capture) in enumerate(packets):
            if packet is None or not packet.is_discard:
                self._waiting[number] = capture
            if packet is not None:
                packet.pts, packet.dts = number, None  # a picture inherits this, and so finds its capture
                yield from self._feed(packet)
        yield from self._feed(None)
        yield from self._release(list(self._waiting))

    def _feed(self, packet: 'av.Packet[Any] | None') -> Iterator[Capture]:
        try:
            pictures = self._codec.decode(packet)
        except av.FFmpegError:
            return
        for picture in pictures:
            own, lost = picture.pts, []
            if picture.key_frame and own is not None:
                self._before_keyframe = False
                lost = self._release([number for number in self._waiting if number < own])
            if self._before_keyframe or not self._waiting:
                continue
            if own not in self._waiting or (self._codec.has_b_frames and not self._timed):
                own = min(self._waiting, key=self._stamp)
            lost += self._release([number for number in self._waiting if self._shows_before(number, own)])
            if len(lost) > picture.interlaced_frame:  # a second field may have a packet of its own
                yield from lost
            yield self._waiting.pop(own)._replace(load=partial(self._to_image, picture))

    def _stamp(self, number: int) -> int:
        return self._waiting[number].stamp_ns or 0

    def _shows_before(self, number: int, other: int) -> bool:
        lead = self._stamp(other) - self._stamp(number)
        reordered = self._codec.has_b_frames and 0 < abs(lead) < SECOND_NS  # more is a jump of the clock
        return lead > 0 if reordered else number < other

    def _release(self, numbers: list[int]) -> list[Capture]:
        return [self._waiting.pop(number) for number in sorted(numbers, key=self._stamp)]

    def _to_image(self, picture: av.VideoFrame) -> Image:
        image = self._reformatter.reformat(picture, format='bgr24').to_ndarray()
        return self._decoder.rotated(np.ascontiguousarray(np.rot90(image, round(picture.rotation / 90))))
