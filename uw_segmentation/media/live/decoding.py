"""Decodes a live stream. Complete frames go in; whole pictures come out, with stamps that only rise."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from ...core.clock import SECOND_NS
from ...core.types import Image
from ..images import BadFrame, Decoder
from ..packets import PacketDecoder, has_picture, packet_of, undecodable
from ..settings import DecodeSettings
from ..source import Capture
from .activity import Activity
from .assembly import CodedFrame

# A decoder may still hold pictures from before an outage. Those that are older than this are of no use.
_STALE_NS = SECOND_NS
_LEAST_STEP_NS = 1_000_000


class Picture(NamedTuple):
    image: Image
    """BGR."""
    stamp_ns: int
    """On the clock of `time.monotonic_ns`."""
    codec: str


def decode(
    frames: Iterable[CodedFrame], threads: int, activity: Activity, should_skip: Callable[[], bool]
) -> Iterator[Picture]:
    """While `should_skip()`, frames are decoded only for the sake of those that are predicted from them."""
    bitstream, stale_before_ns, last_ns = None, 0, 0
    for frame in frames:
        data = frame.data
        if frame.bitstream is not bitstream:
            bitstream, has_begun = frame.bitstream, False
            decoder = PacketDecoder.for_topic(bitstream.codec.name, Decoder(DecodeSettings()), threads)
            data = bitstream.parameter_sets + data
        if frame.after_loss:
            decoder.mark_loss()
            stale_before_ns = frame.stamp_ns - _STALE_NS
        fed = Capture(Path(), frame.sent_ns, undecodable, received_ns=frame.stamp_ns)
        for capture in decoder.feed(packet_of(data), fed):
            stamp_ns = capture.received_ns or 0
            if has_picture(capture) and should_skip():
                activity.count('dropped')
            elif stamp_ns < stale_before_ns or (image := _image(capture)) is None:
                activity.count('bad')
                if has_begun:
                    activity.count('damage')
            else:
                has_begun = True
                activity.count('picture')
                last_ns = max(stamp_ns, last_ns + _LEAST_STEP_NS)
                yield Picture(image, last_ns, bitstream.codec.title)


def _image(capture: Capture) -> Image | None:
    try:
        return capture.load()
    except BadFrame:
        return None
