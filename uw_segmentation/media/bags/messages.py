"""Camera messages of ROS and of Foxglove: bytes in any of their serialisations go in, and one plain form comes out."""

import base64
import json
import re
import struct
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from ..images import Bytes
from ..source import SECOND_NS
from .storage import Buffer, Topic

_ROS_IMAGE, _ROS_COMPRESSED = 'sensor_msgs/msg/Image', 'sensor_msgs/msg/CompressedImage'
_FOXGLOVE_IMAGE, _FOXGLOVE_COMPRESSED = 'foxglove_msgs/msg/RawImage', 'foxglove_msgs/msg/CompressedImage'
_FOXGLOVE_VIDEO, _FFMPEG = 'foxglove_msgs/msg/CompressedVideo', 'ffmpeg_image_transport_msgs/msg/FFMPEGPacket'
RAW_TYPES, VIDEO_TYPES = (_ROS_IMAGE, _FOXGLOVE_IMAGE), (_FOXGLOVE_VIDEO, _FFMPEG)
_CAMERA_TYPES = (*RAW_TYPES, *VIDEO_TYPES, _ROS_COMPRESSED, _FOXGLOVE_COMPRESSED)

# Bags from before Iron do not embed their definitions.
_FOXGLOVE_HEADER = 'builtin_interfaces/Time timestamp\nstring frame_id\n'
_DEFINITIONS = {
    _FOXGLOVE_IMAGE: _FOXGLOVE_HEADER + 'uint32 width\nuint32 height\nstring encoding\nuint32 step\nuint8[] data',
    _FOXGLOVE_COMPRESSED: _FOXGLOVE_HEADER + 'uint8[] data\nstring format',
    _FOXGLOVE_VIDEO: _FOXGLOVE_HEADER + 'uint8[] data\nstring format',
    _FFMPEG: 'std_msgs/Header header\nint32 width\nint32 height\nstring encoding\nuint64 pts\nuint8 flags\n'
    'bool is_bigendian\nuint8[] data',
}
# The fields in order of their numbers, from 1.
_PROTOBUF_FIELDS = {
    _FOXGLOVE_IMAGE: ('timestamp', 'width', 'height', 'encoding', 'step', 'data', 'frame_id'),
    _FOXGLOVE_COMPRESSED: ('timestamp', 'data', 'format', 'frame_id'),
    _FOXGLOVE_VIDEO: ('timestamp', 'frame_id', 'data', 'format'),
}
_PROTOBUF_VARINT, _PROTOBUF_SIZED, _PROTOBUF_FIXED_SIZES = 0, 2, {1: 8, 5: 4}
MALFORMED = (SerdeError, struct.error, ValueError, AssertionError, LookupError, TypeError, AttributeError)


class CameraMessage(NamedTuple):
    stamp_ns: int
    frame_id: str
    format: str
    """The encoding of a raw image, or the format of anything else."""
    data: Bytes
    width: int = 0
    height: int = 0
    step: int = 0
    is_bigendian: int = 0


def camera_type(topic: Topic) -> str:
    """The ROS 2 name of a camera topic's type, and '' for any other topic.

    ROS 1 leaves out `/msg`. Foxglove's own schemas, and so BlueOS, write `foxglove.CompressedVideo`.
    """
    package, *rest = re.split(r'[./:]+', topic.type)
    name = f'{"foxglove_msgs" if package == "foxglove" else package}/msg/{rest[-1] if rest else ""}'
    return name if name in _CAMERA_TYPES else ''


def reader_for(topic: Topic) -> Callable[[Buffer], CameraMessage | None]:
    """The reader gives None for a damaged message. A serialisation that is not known raises `ValueError`."""
    kind = camera_type(topic)
    readers: dict[str, Callable[[Buffer, str], CameraMessage]] = {'cdr': _from_cdr, 'ros1': _from_ros1}
    if kind in _PROTOBUF_FIELDS:
        readers |= {'protobuf': _from_protobuf, 'json': _from_json}
    if topic.serialization not in readers:
        raise ValueError(f'{topic.name} is serialised as {topic.serialization}, not as one of {", ".join(readers)}.')

    def read(data: Buffer) -> CameraMessage | None:
        try:
            return readers[topic.serialization](data, kind)
        except (*MALFORMED, RecursionError):
            return None

    return read


@cache
def known_types(store: Stores) -> Typestore:
    types = get_typestore(store)
    for name, definition in _DEFINITIONS.items():
        types.register(get_types_from_msg(definition, name))
    return types


def _from_cdr(data: Buffer, kind: str) -> CameraMessage:
    return _from_ros(known_types(Stores.ROS2_HUMBLE).deserialize_cdr(data, kind))


def _from_ros1(data: Buffer, kind: str) -> CameraMessage:
    return _from_ros(known_types(Stores.ROS1_NOETIC).deserialize_ros1(data, kind))


def _from_ros(content: Any) -> CameraMessage:
    header = getattr(content, 'header', content)
    stamp = header.timestamp if header is content else header.stamp
    format = content.format if hasattr(content, 'format') else content.encoding
    layout = (getattr(content, name, 0) for name in ('width', 'height', 'step', 'is_bigendian'))
    return CameraMessage(stamp.sec * SECOND_NS + stamp.nanosec, header.frame_id, format, content.data, *layout)


def _from_json(data: Buffer, _kind: str) -> CameraMessage:
    fields = json.loads(bytes(data))
    stamp, content = fields.get('timestamp', {}), fields['data']
    return CameraMessage(
        int(stamp.get('sec', 0)) * SECOND_NS + int(stamp.get('nsec', 0)),
        str(fields.get('frame_id', '')),
        str(fields.get('format') or fields['encoding']),
        base64.b64decode(content) if isinstance(content, str) else bytes(list(content)),
        *(int(fields.get(name, 0)) for name in ('width', 'height', 'step')),
    )


def _from_protobuf(data: Buffer, kind: str) -> CameraMessage:
    numbered = _protobuf_fields(memoryview(data))
    fields = {name: numbered.get(number, b'') for number, name in enumerate(_PROTOBUF_FIELDS[kind], 1)}
    stamp = _protobuf_fields(memoryview(fields['timestamp']))
    return CameraMessage(
        stamp.get(1, 0) * SECOND_NS + stamp.get(2, 0),
        str(fields['frame_id'], 'utf-8'),
        str(fields.get('format') or fields['encoding'], 'utf-8'),
        fields['data'],
        *(int.from_bytes(fields.get(name, b''), 'little') for name in ('width', 'height', 'step')),
    )


def _protobuf_fields(data: memoryview) -> dict[int, Any]:
    """Each field's value by its number: an integer for a varint, and otherwise its bytes."""
    position = 0

    def varint() -> int:
        nonlocal position
        value = 0
        for shift in range(0, 64, 7):
            byte, position = data[position], position + 1
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                return value
        raise ValueError

    fields: dict[int, Any] = {}
    while position < len(data):
        number, wire_type = divmod(varint(), 8)
        if wire_type == _PROTOBUF_VARINT:
            fields[number] = varint()
            continue
        size = varint() if wire_type == _PROTOBUF_SIZED else _PROTOBUF_FIXED_SIZES[wire_type]
        fields[number], position = data[position : position + size], position + size
    if position > len(data):
        raise ValueError
    return fields
