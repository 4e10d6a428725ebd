"""The one decoder of image messages and image files, for nodes and recordings alike."""

import io
import re
from typing import Any, NamedTuple

import cv2
import numpy as np
import PIL.Image
from numpy.typing import NDArray

from ..core.types import Image
from .settings import DecodeSettings

MAX_SIDE = 8192

Bytes = bytes | bytearray | memoryview | NDArray[np.uint8]


class BadFrame(ValueError):
    """One frame cannot be used. The next may be fine."""


class _Layout(NamedTuple):
    channels: int
    conversion: int | None
    """OpenCV's code for the way to BGR; None for BGR and grey."""
    sample_bytes: int = 1


# OpenCV names a Bayer pattern by its second row, ROS by its first.
_BAYER = {
    'bayer_rggb': cv2.COLOR_BayerBG2BGR,
    'bayer_bggr': cv2.COLOR_BayerRG2BGR,
    'bayer_gbrg': cv2.COLOR_BayerGR2BGR,
    'bayer_grbg': cv2.COLOR_BayerGB2BGR,
}
_IN_BOTH_DEPTHS = {
    'mono': _Layout(1, None),
    'bgr': _Layout(3, None),
    'rgb': _Layout(3, cv2.COLOR_RGB2BGR),
    'bgra': _Layout(4, cv2.COLOR_BGRA2BGR),
    'rgba': _Layout(4, cv2.COLOR_RGBA2BGR),
} | {name: _Layout(1, conversion) for name, conversion in _BAYER.items()}
_SEMI_PLANAR = {'nv12': _Layout(1, cv2.COLOR_YUV2BGR_NV12), 'nv21': _Layout(1, cv2.COLOR_YUV2BGR_NV21)}
ENCODINGS = {
    **{f'{name}8': layout for name, layout in _IN_BOTH_DEPTHS.items()},
    **{f'{name}16': layout._replace(sample_bytes=2) for name, layout in _IN_BOTH_DEPTHS.items()},
    **dict.fromkeys(('yuv422', 'uyvy'), _Layout(2, cv2.COLOR_YUV2BGR_UYVY)),
    **dict.fromkeys(('yuv422_yuy2', 'yuyv'), _Layout(2, cv2.COLOR_YUV2BGR_YUY2)),
    **_SEMI_PLANAR,
    '8UC1': _Layout(1, None),
    '8UC3': _Layout(3, None),
    '8UC4': _Layout(4, cv2.COLOR_BGRA2BGR),
}
_TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}
_JPEG_END = b'\xff\xd9'

_DEPTH = re.compile('16UC1|32FC1|compressedDepth')
_VIDEO = re.compile(r'h\.?26[45]|hevc', re.IGNORECASE)
VIDEO_ADVICE = (
    'Republish it as sensor_msgs/Image: decode the camera stream with gscam, or an ffmpeg_image_transport topic with '
    '`ros2 run image_transport republish`.'
)


class Decoder:
    """Turns the frames of one stream into uint8 H×W×3 BGR or H×W grey, or raises `BadFrame`."""

    def __init__(self, settings: DecodeSettings) -> None:
        self.settings = settings
        self._highest_bit = 8

    def raw(self, data: Bytes, encoding: str, width: int, height: int, step: int, is_bigendian: int = 0) -> Image:
        """Decode the fields of a `sensor_msgs/Image`. The result may be a view of `data`."""
        _refuse_depth_and_video(encoding)
        _check_size(width, height)
        if encoding not in ENCODINGS:
            raise BadFrame(f'The encoding {encoding!r} is not one of {", ".join(ENCODINGS)}.')
        channels, conversion, sample_bytes = ENCODINGS[encoding]
        if (channels == 2 and width % 2) or (encoding in _SEMI_PLANAR and (width % 2 or height % 2)):
            raise BadFrame(f'A {encoding} frame cannot be {width}×{height}: its pixels come in pairs.')
        content = np.frombuffer(data, np.uint8)
        row_bytes, rows = width * channels * sample_bytes, height
        step = step or row_bytes
        if encoding in _SEMI_PLANAR:
            rows += height // 2
            if content.size == step * height and 2 * step >= 3 * width:  # some drivers count the chroma into `step`
                step = step * 2 // 3
        if step < row_bytes:
            raise BadFrame(f'A {encoding} row of {width} pixels needs {row_bytes} bytes, but step is {step}.')
        if content.size < (needed := step * (rows - 1) + row_bytes):
            raise BadFrame(f'The {width}×{height} {encoding} frame is truncated: {content.size} of {needed} bytes.')

        pixels: NDArray[Any] = np.ndarray((rows, row_bytes), np.uint8, content, strides=(step, 1))
        if sample_bytes == 2:
            pixels = np.ascontiguousarray(pixels).view('>u2' if is_bigendian else '<u2')
            pixels = np.require(pixels, np.uint16, 'A')
        if channels > 1:
            pixels = pixels.reshape(rows, width, channels)
        return self._finished(pixels, conversion)

    def compressed(self, data: Bytes, format: str = '') -> Image:
        """Decode the fields of a `sensor_msgs/CompressedImage`, or the content of an image file."""
        _refuse_depth_and_video(format)
        content = np.frombuffer(data, np.uint8)
        file = io.BytesIO(content.data)
        try:
            header = PIL.Image.open(file)  # reads no pixels
        except PIL.Image.DecompressionBombError as error:
            raise BadFrame(f'The frame is far above the size limit of {MAX_SIDE}×{MAX_SIDE}.') from error
        except (OSError, ValueError) as error:
            raise BadFrame(f'These {content.size} bytes do not begin like a JPEG, a PNG or another image.') from error
        _check_size(*header.size)
        # OpenCV paints the rest of a cut JPEG grey, in older releases always and in newer ones if zeros follow.
        cut = header.format == 'JPEG' and file.getvalue().rfind(_JPEG_END) < file.tell()
        pixels = None if cut else cv2.imdecode(content, cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH)
        if pixels is None:
            raise BadFrame(f'The {header.format} image is truncated or damaged.')
        if pixels.dtype not in (np.uint8, np.uint16):
            raise BadFrame(f'The {header.format} image holds {pixels.dtype} values, not 8 or 16 bits.')
        # Whatever `format` says of the source's channel order, the file has its own. Only a mosaic is kept as it was.
        return self._finished(pixels, _BAYER.get(format[: len('bayer_rggb')]) if pixels.ndim == 2 else None)

    def rotated(self, image: Image) -> Image:
        """Apply `rotate` to a frame that is already decoded."""
        return cv2.rotate(image, _TURNS[self.settings.rotate]) if self.settings.rotate else image

    def _finished(self, pixels: NDArray[Any], conversion: int | None) -> Image:
        if conversion is not None:
            pixels = cv2.cvtColor(pixels, conversion)
        if pixels.dtype == np.uint16:
            # Stretching each frame by its own maximum would flicker.
            if not self.settings.bit_depth and self._highest_bit < 16:
                self._highest_bit = max(self._highest_bit, int(pixels.max()).bit_length())
            pixels = cv2.convertScaleAbs(pixels, alpha=255 / (2 ** (self.settings.bit_depth or self._highest_bit) - 1))
        return self.rotated(pixels)


def _check_size(width: int, height: int) -> None:
    if not width or not height:
        raise BadFrame(f'The frame is empty: {width}×{height}.')
    if max(width, height) > MAX_SIDE:
        raise BadFrame(f'The frame is {width}×{height}, above the size limit of {MAX_SIDE}×{MAX_SIDE}.')


def _refuse_depth_and_video(encoding: str) -> None:
    if _DEPTH.search(encoding):
        raise BadFrame(
            f'{encoding!r} is a depth image, not a picture. Use the colour topic of that camera; '
            'if these really are 16-bit grey levels, republish them as mono16.'
        )
    if _VIDEO.search(encoding):
        raise BadFrame(f'{encoding!r} is H.264 or H.265 video, not single images. {VIDEO_ADVICE}')
