"""Decodes compressed video from a file, a topic or a live stream.

Packets go in, each with its capture. Every capture comes out again, in the order of display, with a `load` that gives
either a whole picture or a `BadFrame` that says why there is none.
"""

import itertools
from collections import deque
from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple

import av
import numpy as np
from av.video.codeccontext import VideoCodecContext
from av.video.frame import PictureType
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from ..core.types import Image
from .bitstream import PacketHeaders, header_reader
from .images import MAX_SIDE, BadFrame, Decoder, check_size
from .losses import Losses
from .source import SECOND_NS, Capture

Coded = tuple['av.Packet[Any] | None', Capture]

# No decoder holds a picture back for this many packets, so one that has not come by then never will.
_LONGEST_DELAY = 128
_MOST_REORDERED = 16
_RECENT_STAMPS, _LEAST_STEPS_BACK = 24, 3
_MOST_THREADS = 32
_MOST_PARAMETER_BYTES = 1 << 16


def packet_of(data: bytes) -> 'av.Packet[Any]':
    """A packet with its own copy of the bytes.

    One that wraps Python's memory needs the GIL to be freed. A decoder's threads would wait for that while the decoder,
    which is closed with the GIL held, waits for them.
    """
    packet: av.Packet[Any] = av.Packet(len(data))
    packet.update(data)
    return packet


def undecodable() -> Image:
    """The `load` of a capture whose packet gave no picture, or a damaged one."""
    raise BadFrame('The video packet is damaged, or depends on one that was lost.')


def spoiled() -> Image:
    """The `load` of a capture whose picture was predicted from one that is damaged or missing."""
    raise BadFrame('Video packets were lost or damaged, and the picture is not yet whole again.')


def has_picture(capture: Capture) -> bool:
    return capture.load not in (undecodable, spoiled)


class _Placed(NamedTuple):
    capture: Capture
    picture: av.VideoFrame | None = None
    number: int = -1
    """That of the picture's packet."""


class PacketDecoder:
    """Decodes one stream, either all at once with `decode`, or packet by packet with `feed` and `flush`.

    `timed` says that stamps are display times. Otherwise, as in AVI files, they may only count packets.
    `pixel_aspect` is the container's, which overrules the codec's. Each thread delays the pictures by one packet.
    """

    def __init__(
        self,
        codec: VideoCodecContext,
        decoder: Decoder,
        threads: int,
        timed: bool,
        pixel_aspect: Fraction | None = None,
    ) -> None:
        codec.thread_type, codec.thread_count = 'AUTO', min(threads, _MOST_THREADS)
        # Unless told to fail, FFmpeg paints over damage within a packet. H.264's decoder marks such pictures instead,
        # and with several threads never recovers from some failures.
        self._marks_damage = codec.name == 'h264'
        codec.options = {'max_pixels': str(MAX_SIDE**2), 'err_detect': '0' if self._marks_damage else 'explode'}
        self._codec, self._decoder, self._timed, self._pixel_aspect = codec, decoder, timed, pixel_aspect
        self._reformatter = VideoReformatter()
        self._headers = header_reader(codec.name, codec.extradata)
        self._losses = Losses(steady_stream=False)
        self._waiting: dict[int, Capture] = {}
        """The captures that have no picture yet, by their packet's number."""
        self._placed: deque[_Placed] = deque()
        """In order of display. A B-frame waits here until the later picture that it is predicted from has come."""
        self._packet_count = 0
        self._parameters = b''
        """Parameter sets that came in packets of their own, and go to the decoder with the next picture."""
        self._has_begun = False
        self._recent_stamps: deque[int] = deque(maxlen=_RECENT_STAMPS)

    @classmethod
    def for_topic(cls, codec: str, decoder: Decoder, threads: int) -> 'PacketDecoder':
        """For a bare stream that may be joined midway and may lose packets. `codec` names an FFmpeg decoder."""
        context = av.CodecContext.create(codec, 'r')
        assert isinstance(context, VideoCodecContext)
        created = cls(context, decoder, threads, timed=False)
        if codec == 'hevc':  # or FFmpeg 8 refuses the very pictures that an intra-refresh builds on
            context.options['flags'] = '+output_corrupt'
        created._losses = Losses(steady_stream=True)
        created.mark_loss()
        return created

    def decode(self, packets: Iterable[Coded]) -> Iterator[Capture]:
        for packet, capture in packets:
            yield from self.feed(packet, capture)
        yield from self.flush()

    def feed(self, packet: 'av.Packet[Any] | None', capture: Capture) -> list[Capture]:
        """Take one frame's packet, or None if that is lost, and return the captures that are now settled.

        `capture.load` should be `undecodable`, which it stays if no picture comes.
        """
        headers = self._headers.read(bytes(packet)) if self._headers and packet is not None else PacketHeaders()
        if packet is not None and headers.only_parameters:
            self._parameters = (self._parameters + bytes(packet))[-_MOST_PARAMETER_BYTES:]
            return []
        number, self._packet_count = self._packet_count, self._packet_count + 1
        if packet is None or not packet.is_discard:
            self._waiting[number] = capture
        if number - _LONGEST_DELAY in self._waiting:
            self._placed.append(_Placed(self._waiting.pop(number - _LONGEST_DELAY)))
        if packet is None:
            self.mark_loss()
            return list(self._settled())
        self._recent_stamps.append(capture.stamp_ns or 0)
        self._losses.observe(number, headers, capture)
        if self._parameters:
            packet, self._parameters = packet_of(self._parameters + bytes(packet)), b''
        packet.pts, packet.dts = number, None  # a picture inherits this, and so finds its capture
        self._decode(packet)
        return list(self._settled())

    def mark_loss(self) -> None:
        """Tell of data that is missing before the next packet, as a transport's sequence numbers may show."""
        self._losses.add(self._packet_count)

    def flush(self) -> list[Capture]:
        """End the stream, and return the remaining captures."""
        self._decode(None)
        self._placed += self._release(list(self._waiting))
        return list(self._settled())

    def _decode(self, packet: 'av.Packet[Any] | None') -> None:
        try:
            pictures = self._codec.decode(packet)
        except av.FFmpegError:
            return  # with several threads this may concern an earlier packet, whose missing picture will show it
        for picture in pictures:
            if self._waiting:
                self._place(picture)

    def _place(self, picture: av.VideoFrame) -> None:
        """Queue the picture with its capture, after the captures before it that got no picture."""
        number = self._packet_count - 1 if picture.pts is None else picture.pts
        by_turn = self._codec.has_b_frames and not (self._timed or self._stamps_are_reordered())
        if not by_turn and picture.pts is not None and number not in self._waiting:
            return  # it comes after its turn, and its capture has gone out as lost
        lost = self._release([other for other in self._waiting if other < number]) if picture.key_frame else []
        slot = number
        if slot not in self._waiting or by_turn:
            slot = min(self._waiting, key=self._stamp, default=-1)
        skipped = [other for other in self._waiting if self._shows_before(other, slot, picture)]
        lost += self._release(skipped)
        if len(lost) > picture.interlaced_frame:  # a second field may have a packet of its own
            self._placed += lost
            if self._has_begun and not picture.key_frame:
                for other in skipped:
                    self._losses.add(other + 1)
        self._has_begun = True
        if self._marks_damage and picture.is_corrupt:
            self._losses.add(number + 1)
        if capture := self._waiting.pop(slot, None):
            self._placed.append(_Placed(capture, picture, number))

    def _settled(self) -> Iterator[Capture]:
        """The queued captures for which nothing that was decoded before them is still to come."""
        while self._placed:
            capture, picture, number = self._placed[0]
            if len(self._placed) <= _MOST_REORDERED and number > min(self._waiting, default=number):
                return
            self._placed.popleft()
            if picture is not None:
                whole = self._losses.is_whole(number, picture.key_frame)
                load = partial(self._to_image, picture) if whole else spoiled
                if self._marks_damage and picture.is_corrupt:
                    load = undecodable
                capture = capture._replace(load=load, pixel_aspect=self._upright_pixel_aspect(picture))
                if has_picture(capture):
                    capture = capture._replace(picture=picture)
            yield capture

    def _stamps_are_reordered(self) -> bool:
        """Stamps that keep stepping back, as B-frames do, are display times."""
        return sum(later < earlier for earlier, later in itertools.pairwise(self._recent_stamps)) >= _LEAST_STEPS_BACK

    def _stamp(self, number: int) -> int:
        return self._waiting[number].stamp_ns or 0

    def _shows_before(self, number: int, other: int, picture: av.VideoFrame) -> bool:
        """Whether packet `number` is shown before packet `other`, whose picture this is."""
        lead = self._stamp(other) - self._stamp(number)
        # A second or more is a jump of the clock, but in a time-lapse a B-frame refers to a picture that far ahead.
        is_referred_to = lead < 0 and picture.pict_type == PictureType.B
        reordered = self._codec.has_b_frames and (is_referred_to or 0 < abs(lead) < SECOND_NS)
        return lead > 0 if reordered else number < other

    def _release(self, numbers: list[int]) -> list[_Placed]:
        in_order = sorted(numbers, key=self._stamp) if self._codec.has_b_frames else numbers
        return [_Placed(self._waiting.pop(number)) for number in in_order]

    def _upright_pixel_aspect(self, picture: av.VideoFrame) -> Fraction:
        aspect = self._pixel_aspect or self._codec.sample_aspect_ratio or Fraction(1)
        quarter_turns = round(picture.rotation / 90) + self._decoder.settings.rotate // 90
        width, height = aspect.numerator, aspect.denominator
        return Fraction(height, width) if quarter_turns % 2 else Fraction(width, height)

    def _to_image(self, picture: av.VideoFrame) -> Image:
        check_size(picture.width, picture.height)
        image = self._reformatter.reformat(picture, format='bgr24', **_color_options(picture)).to_ndarray()
        return self._decoder.rotated(np.ascontiguousarray(np.rot90(image, round(picture.rotation / 90))))


def _color_options(picture: av.VideoFrame) -> dict[str, Any]:
    """Older PyAVs heed a picture's colour matrix and range only if told them, and only if the target's differ."""
    if not picture.format.name.startswith(('yuv', 'yuy', 'uyv', 'nv')):
        return {}
    full_range = picture.color_range == ColorRange.JPEG or picture.format.name.startswith('yuvj')
    return {
        'src_colorspace': picture.colorspace,
        'dst_colorspace': Colorspace.ITU601 if picture.colorspace == Colorspace.ITU709 else Colorspace.ITU709,
        'src_color_range': ColorRange.JPEG if full_range else ColorRange.MPEG,
        'dst_color_range': ColorRange.JPEG,
    }
