"""One camera topic of a bag, as frames."""

import itertools
import re
import struct
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from ...core.types import Image
from ..discovery import Input
from ..images import BadFrame, Decoder
from ..source import EARLIEST_CLOCK_NS, SECOND_NS, Capture, Source
from .bag import Bag
from .storage import Topic

_IMAGE, _COMPRESSED = 'sensor_msgs/msg/Image', 'sensor_msgs/msg/CompressedImage'
_FOXGLOVE, _FFMPEG = 'foxglove_msgs/msg/CompressedVideo', 'ffmpeg_image_transport_msgs/msg/FFMPEGPacket'
# Bags from before Iron do not embed their definitions.
_DEFINITIONS = {
    _FOXGLOVE: 'builtin_interfaces/Time timestamp\nstring frame_id\nuint8[] data\nstring format',
    _FFMPEG: 'std_msgs/Header header\nint32 width\nint32 height\nstring encoding\nuint64 pts\nuint8 flags\n'
    'bool is_bigendian\nuint8[] data',
}
_TYPES = (_IMAGE, _COMPRESSED, _FOXGLOVE, _FFMPEG)
_CODECS = {'h264': re.compile(r'264|avc', re.IGNORECASE), 'hevc': re.compile(r'265|hevc', re.IGNORECASE)}
_TRANSPORT = re.compile('/(compressed|ffmpeg|foxglove)$')
_STAMPS_TO_JUDGE = 9


class _Message(NamedTuple):
    file: Path
    received_ns: int
    content: Any = None
    """None for one that cannot be deserialised."""
    stamp_ns: int = 0
    frame_id: str = ''
    format: str = ''


class BagCamera(Source):
    def __init__(self, input: Input, topic: str, other_topic: str, decoder: Decoder, threads: int) -> None:
        super().__init__('header')
        self._decoder, self._threads = decoder, threads
        self._bag = Bag(input, self.problems)
        topics = self._bag.topics()
        if not topics and self.problems:
            raise ValueError(' '.join(self.problems))
        self.topic, self._type = _choose(topics, topic, other_topic, input.path)
        self.length = sum(one.messages or 0 for one in topics if one.name == self.topic) or None

    def captures(self) -> Iterator[Capture]:
        messages = self._messages()
        first = list(itertools.islice(messages, _STAMPS_TO_JUDGE))
        if not _usable([message.stamp_ns for message in first if message.content is not None]):
            self.stamps = 'receive_time'
            self.notes.append("The header stamps are unusable, so the bag's receive times serve.")
        encoding = next((message.format for message in first if message.format), '')
        codec = next((name for name, pattern in _CODECS.items() if pattern.search(encoding)), None)
        if not codec and encoding and self._type in _DEFINITIONS:
            raise ValueError(f'{self.topic} holds {encoding!r} video, but only H.264 and H.265 can be read.')
        self.lossy = bool(codec) or 'jp' in encoding.lower()
        messages = itertools.chain(_handed_over(first), messages)
        if codec:
            yield from self._from_video(codec, messages)
        else:
            yield from (self._capture(message) for message in messages)

    def _messages(self) -> Iterator[_Message]:
        types = _typestore(self._bag.is_ros1)
        deserialize = types.deserialize_ros1 if self._bag.is_ros1 else types.deserialize_cdr
        count = 0
        for file, received_ns, data in self._bag.messages(self.topic):
            count += 1
            try:
                content: Any = deserialize(data, self._type)
            except (SerdeError, struct.error, ValueError, AssertionError, IndexError):
                yield _Message(file, received_ns)
                continue
            header = getattr(content, 'header', content)
            stamp = header.timestamp if self._type == _FOXGLOVE else header.stamp
            encoding = content.format if self._type in (_COMPRESSED, _FOXGLOVE) else content.encoding
            yield _Message(file, received_ns, content, stamp.sec * SECOND_NS + stamp.nanosec, header.frame_id, encoding)
        if count < (self.length or 0):
            self.problems.append(f'Only {count} of the {self.length} messages on {self.topic} could be read.')

    def _capture(self, message: _Message) -> Capture:
        stamp_ns = (message.stamp_ns or None) if self.stamps == 'header' else message.received_ns
        clock_ns = next((ns for ns in (stamp_ns, message.received_ns) if ns and ns >= EARLIEST_CLOCK_NS), None)
        return Capture(message.file, stamp_ns, partial(self._load, message.content), clock_ns, message.frame_id)

    def _load(self, content: Any) -> Image:
        if content is None:
            raise BadFrame(f'The message is damaged, or is not a {self._type}.')
        if self._type == _COMPRESSED:
            return self._decoder.compressed(content.data, content.format)
        fields = content.encoding, content.width, content.height, content.step, content.is_bigendian
        return self._decoder.raw(content.data, *fields)

    def _from_video(self, codec: str, messages: Iterator[_Message]) -> Iterator[Capture]:
        import av  # only here, since it is slow to load

        from ..packets import Coded, PacketDecoder, undecodable

        def packet(message: _Message) -> Coded:
            data = b'' if message.content is None else message.content.data.tobytes()
            return av.Packet(data) if data else None, self._capture(message)._replace(load=undecodable)

        skipped, started = 0, False
        for capture in PacketDecoder.for_topic(codec, self._decoder, self._threads).decode(map(packet, messages)):
            started = started or capture.load is not undecodable
            if started:
                yield capture
            else:
                skipped += 1
        if skipped and started:
            self.notes.append(f'Reading began at the first keyframe, after {skipped} messages.')
        elif skipped:
            self.problems.append(f'None of the {skipped} messages on {self.topic} is a keyframe that can be decoded.')


@cache
def _typestore(ros1: bool) -> Typestore:
    types = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_HUMBLE)
    for name, definition in _DEFINITIONS.items():
        types.register(get_types_from_msg(definition, name))
    return types


def _handed_over(messages: list[_Message]) -> Iterator[_Message]:
    """Empties the list as it goes, so that its frames are freed."""
    while messages:
        yield messages.pop(0)


def _usable(stamps: list[int]) -> bool:
    """Whether stamps mostly advance. Those of video packets may be a little out of order."""
    advances = [later > earlier for earlier, later in itertools.combinations(stamps, 2)]
    return sum(advances) >= 0.7 * len(advances) and any(stamps)


def _choose(topics: list[Topic], wanted: str, other: str, path: Path) -> tuple[str, str]:
    """The name and type of the topic to read."""
    cameras = {topic.name: topic.type for topic in topics if topic.type in _TYPES and topic.messages != 0}
    if not cameras:
        others = ', '.join(sorted({f'{one.name} ({one.type})' for one in topics if one.messages != 0})) or 'none'
        raise ValueError(f'{path} has no messages on a camera topic. Its topics are: {others}.')
    if wanted:
        for name in cameras:
            if name.lstrip('/') == wanted.lstrip('/'):
                return name, cameras[name]
        raise ValueError(f'{path} has no images on {wanted}. Its camera topics are: {", ".join(sorted(cameras))}.')
    names = [name for name in sorted(cameras) if name.lstrip('/') != other.lstrip('/')] or sorted(cameras)
    names = [name for name in names if 'depth' not in name.lower()] or names
    if len({_TRANSPORT.sub('', name) for name in names}) > 1:
        raise ValueError(f'{path} has several cameras, so choose a topic: {", ".join(names)}.')
    # One camera in several transports: the one with the most frames, and among equals the raw one.
    name = max(names, key=lambda name: sum(topic.messages or 0 for topic in topics if topic.name == name))
    return name, cameras[name]
