"""Converts both ways: ROS messages to arrays, stamps and numbers, and those to messages."""

import array
from collections.abc import Mapping
from typing import Any, TypeAlias

import cv2
import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from sensor_msgs.msg import CompressedImage
from sensor_msgs.msg import Image as RawImage
from std_msgs.msg import Header

from ..core.clock import SECOND_NS
from ..core.types import Image
from ..media.images import Decoder

ImageMessage: TypeAlias = RawImage | CompressedImage

# Publishers are reliable but keep only this many messages, so a stalled subscriber never holds one up.
IMAGE_DEPTH, METRICS_DEPTH = 5, 100

_JPEG_QUALITY = 85


def stamp_ns(header: Header) -> int:
    return int(header.stamp.sec * SECOND_NS + header.stamp.nanosec)


def header_at(nanoseconds: int, frame_id: str) -> Header:
    header = Header(frame_id=frame_id)
    header.stamp.sec, header.stamp.nanosec = divmod(nanoseconds, SECOND_NS)
    return header


def header_and_format(message: Any) -> tuple[Header, str]:
    """Of any message that a camera node takes. A raw image has no format."""
    if isinstance(message, RawImage):
        return message.header, ''
    if hasattr(message, 'timestamp'):  # foxglove_msgs/CompressedVideo
        return Header(stamp=message.timestamp, frame_id=message.frame_id), message.format
    return message.header, message.format if hasattr(message, 'format') else message.encoding


def decoded(message: ImageMessage, decoder: Decoder) -> Image:
    data = memoryview(message.data)
    if isinstance(message, CompressedImage):
        return decoder.compressed(data, message.format)
    return decoder.raw(data, message.encoding, message.width, message.height, message.step, message.is_bigendian)


def raw_message(image: Image, header: Header) -> RawImage:
    height, width = image.shape[:2]
    encoding, channels = ('mono8', 1) if image.ndim == 2 else ('bgr8', 3)
    message = RawImage(header=header, height=height, width=width, encoding=encoding, step=width * channels)
    return _filled(message, image)


def png_message(mask: Image, header: Header) -> CompressedImage:
    message = CompressedImage(header=header, format='mono8; png compressed mono8')
    return _filled(message, cv2.imencode('.png', mask, [cv2.IMWRITE_PNG_BILEVEL, 1])[1])


def jpeg_message(picture: Image, header: Header, quality: int = _JPEG_QUALITY) -> CompressedImage:
    message = CompressedImage(header=header, format='bgr8; jpeg compressed bgr8')
    return _filled(message, cv2.imencode('.jpg', picture, [cv2.IMWRITE_JPEG_QUALITY, quality])[1])


def _filled(message: ImageMessage, content: Image) -> ImageMessage:
    # Assigning to `data` copies once more, or on Humble even checks byte after byte.
    data: array.array[int] = message.data
    data.frombytes(np.ascontiguousarray(content).reshape(-1).data)
    return message


def status_message(
    header: Header, name: str, values: Mapping[str, float], text: str = '', level: bytes = DiagnosticStatus.OK
) -> DiagnosticArray:
    return DiagnosticArray(header=header, status=[status(name, values, text, level)])


def status(
    name: str, values: Mapping[str, float], text: str = '', level: bytes = DiagnosticStatus.OK
) -> DiagnosticStatus:
    pairs = [KeyValue(key=key, value=str(value)) for key, value in values.items()]
    return DiagnosticStatus(level=level, name=name, message=text, values=pairs)


def values_of(message: DiagnosticArray, index: int = 0) -> dict[str, float]:
    return {pair.key: float(pair.value) for pair in message.status[index].values}
