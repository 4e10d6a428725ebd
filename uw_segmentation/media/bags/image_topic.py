"""Chooses a bag's camera topic, and turns its messages into captures."""

import itertools
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ...core.types import Image
from ..discovery import Input
from ..images import ENCODINGS, MAX_SIDE, BadFrame, Decoder, is_depth
from ..settings import SensorSettings
from ..source import Capture, Source
from ..topic_video import codec_for
from .bag import Bag
from .messages import RAW_TYPES, VIDEO_TYPES, CameraMessage, camera_type, reader_for
from .receive_times import checked
from .sensors import Sensors
from .storage import Topic

_TRANSPORT = re.compile('/(compressed|ffmpeg|foxglove)$')
_STAMPS_TO_JUDGE = 9
# The share of all pairs among those stamps that must be in order. Video packets are a little out of order.
_LEAST_ORDERED_SHARE = 0.7


class _Received(NamedTuple):
    file: Path
    received_ns: int
    message: CameraMessage | None
    """None for one that cannot be deserialised."""


class BagCamera(Source):
    """`topic` may be empty if there is one camera. `other_topic` is known not to be it."""

    def __init__(
        self, input: Input, topic: str, other_topic: str, decoder: Decoder, threads: int, sensors: SensorSettings | None
    ) -> None:
        super().__init__('header')
        self._decoder, self._threads = decoder, threads
        self._bag = Bag(input, self.problems)
        topics = self._bag.topics()
        if not topics and self.problems:
            raise ValueError(' '.join(self.problems))
        chosen = _choose(self._bag, topics, topic, other_topic, input.path)
        self.topic, self._type, self._read = chosen.name, camera_type(chosen), reader_for(chosen)
        self.length = _message_count(topics, self.topic) or None
        self._sensors = sensors and Sensors(self._bag, topics, sensors)

    def captures(self) -> Iterator[Capture]:
        stream = self._received()
        first = list(itertools.islice(stream, _STAMPS_TO_JUDGE))
        if not _mostly_advance([one.message.stamp_ns for one in first if one.message]):
            self.stamps = 'receive_time'
            self.notes.append("The header stamps are unusable, so the bag's receive times serve.")
        # Converting scripts copy each stamp into the receive time, which then confirms nothing.
        self.trust_pauses = not any(one.message and one.message.stamp_ns == one.received_ns for one in first)
        format = next((one.message.format for one in first if one.message and one.message.format), '')
        codec = codec_for(format)
        if not codec and format and self._type in VIDEO_TYPES:
            raise ValueError(f'{self.topic} holds {format!r} video, but only H.264, H.265, VP9 and AV1 can be read.')
        self.lossy = bool(codec) or 'jp' in format.lower()
        stream = itertools.chain(_emptying(first), stream)
        captures = self._from_video(codec, stream) if codec else map(self._capture, stream)
        yield from checked(captures) if self.stamps == 'header' else captures

    def conclude(self) -> None:
        self.lacks = self._bag.lacks()
        if self._sensors and (note := self._sensors.note()):
            self.notes.append(note)

    def _received(self) -> Iterator[_Received]:
        count, sensors = 0, self._sensors
        for file, received_ns, data, topic in self._bag.messages([self.topic, *(sensors.topics if sensors else ())]):
            if sensors and topic in sensors.topics:
                self.readings += sensors.readings(topic, received_ns, data)
            if topic == self.topic:
                count += 1
                yield _Received(file, received_ns, self._read(data))
        repeats = self._bag.repeats[self.topic]
        if count + repeats < (self.length or 0):
            self.problems.append(f'Only {count} of the {self.length} messages on {self.topic} could be read.')
        if repeats:
            self.notes.append(f'{repeats} messages stand in two splits, and were read once.')

    def _capture(self, received: _Received) -> Capture:
        file, received_ns, message = received
        stamp_ns = received_ns if self.stamps == 'receive_time' else message.stamp_ns if message else None
        frame_id = message.frame_id if message else ''
        return Capture(file, stamp_ns, partial(self._load, message), frame_id=frame_id, received_ns=received_ns)

    def _load(self, message: CameraMessage | None) -> Image:
        if message is None:
            raise BadFrame(f'The message is damaged, or is not a {self._type}.')
        if self._type not in RAW_TYPES:
            return self._decoder.compressed(message.data, message.format)
        layout = message.width, message.height, message.step, message.is_bigendian
        return self._decoder.raw(message.data, message.format, *layout)

    def _from_video(self, codec: str, stream: Iterator[_Received]) -> Iterator[Capture]:

        from ..packets import Coded, PacketDecoder, has_picture, packet_of, undecodable

        def coded(received: _Received) -> Coded:
            data = bytes(received.message.data) if received.message else b''
            return packet_of(data) if data else None, self._capture(received)._replace(load=undecodable)

        captures = PacketDecoder.for_topic(codec, self._decoder, self._threads).decode(map(coded, stream))
        skipped = 0
        for capture in captures:
            if has_picture(capture):
                if skipped:
                    self.notes.append(f'Reading began at the first whole picture, after {skipped} messages.')
                yield capture
                yield from captures
                return
            skipped += 1
        if skipped:
            self.problems.append(
                f'None of the {skipped} messages on {self.topic} is a keyframe that can be decoded, '
                f'or completes an intra-refresh. Video above {MAX_SIDE}×{MAX_SIDE} is not decoded.'
            )


def _emptying(held: list[_Received]) -> Iterator[_Received]:
    """Empties the list as it goes, so that its frames are freed."""
    while held:
        yield held.pop(0)


def _mostly_advance(stamps: list[int]) -> bool:
    in_order = [later > earlier for earlier, later in itertools.combinations(stamps, 2)]
    return sum(in_order) >= _LEAST_ORDERED_SHARE * len(in_order) and any(stamps)


def _message_count(topics: list[Topic], name: str) -> int:
    return sum(topic.messages or 0 for topic in topics if topic.name == name)


def _choose(bag: Bag, topics: list[Topic], wanted: str, other: str, path: Path) -> Topic:
    cameras = {topic.name: topic for topic in sorted(topics, key=str) if camera_type(topic) and topic.messages != 0}
    if not cameras:
        others = ', '.join(sorted({f'{one.name} ({one.type})' for one in topics if one.messages != 0})) or 'none'
        raise ValueError(f'{path} has no messages on a camera topic. Its topics are: {others}.')
    if wanted:
        for name in cameras:
            if name.lstrip('/') == wanted.lstrip('/'):
                return cameras[name]
        raise ValueError(f'{path} has no images on {wanted}. Its camera topics are: {", ".join(cameras)}.')
    names = [name for name in cameras if name.lstrip('/') != other.lstrip('/')] or list(cameras)
    if len(names) > 1:
        samples = bag.first_messages(names)
        names = [name for name in names if name in samples and _is_picture(cameras[name], samples[name])] or names
    if len({_TRANSPORT.sub('', name) for name in names}) > 1:
        raise ValueError(f'{path} has several cameras, so choose a topic: {", ".join(names)}.')
    # One camera in several transports: the one with the most frames, and among equals the raw one.
    return cameras[max(names, key=partial(_message_count, topics))]


def _is_picture(topic: Topic, data: bytes) -> bool:
    """Whether the topic is other than depth or measurements. One that cannot be read is left for the user to judge."""
    try:
        message = reader_for(topic)(data)
    except ValueError:
        return True
    if message is None or not message.format:
        return True
    return message.format in ENCODINGS if camera_type(topic) in RAW_TYPES else not is_depth(message.format)
