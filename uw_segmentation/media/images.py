"""The one decoder of image messages and image files, for nodes and recordings alike.

Bytes and their description go in. Out comes uint8 BGR or grey, or `BadFrame` with the cause.
"""

import io
import re
import struct
import warnings
from collections import deque
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import PIL.Image
from numpy.typing import NDArray

from ..core.types import Image
from .settings import DecodeSettings

MAX_SIDE = 8192
"""Of a message or a video frame."""
MAX_FILE_SIDE = 16384
MAX_FILE_MEGAPIXELS = 120

Bytes = bytes | bytearray | memoryview | NDArray[np.uint8]


class BadFrame(ValueError):
    """One frame cannot be used. The next may be fine."""


class _Layout(NamedTuple):
    channels: int
    conversion: int | None
    """OpenCV's code for the conversion to BGR; None for BGR and grey."""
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
# A plane of luma, then one of interleaved chroma at half the width and height.
_HALF_CHROMA = {'nv12': _Layout(1, cv2.COLOR_YUV2BGR_NV12), 'nv21': _Layout(1, cv2.COLOR_YUV2BGR_NV21)}
# The same with chroma for every pixel, for which OpenCV has no conversion.
_FULL_CHROMA = 'nv24'
ENCODINGS = {
    **{f'{name}8': layout for name, layout in _IN_BOTH_DEPTHS.items()},
    **{f'{name}16': layout._replace(sample_bytes=2) for name, layout in _IN_BOTH_DEPTHS.items()},
    **dict.fromkeys(('yuv422', 'uyvy'), _Layout(2, cv2.COLOR_YUV2BGR_UYVY)),
    **dict.fromkeys(('yuv422_yuy2', 'yuyv'), _Layout(2, cv2.COLOR_YUV2BGR_YUY2)),
    **_HALF_CHROMA,
    _FULL_CHROMA: _Layout(1, None),
    '8UC1': _Layout(1, None),
    '8UC3': _Layout(3, None),
    '8UC4': _Layout(4, cv2.COLOR_BGRA2BGR),
}
# Limited-range BT.601, as in OpenCV's conversions of the other YUV encodings. The last column is the offset.
_YUV_GAINS = np.array([[1.164, 2.018, 0], [1.164, -0.391, -0.813], [1.164, 0, 1.596]])
_YUV_BLACK = (16, 128, 128)
_YUV_TO_BGR = np.column_stack([_YUV_GAINS, -_YUV_GAINS @ _YUV_BLACK])
_ROTATIONS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}

_JPEG_START, _JPEG_END, _PNG_START = b'\xff\xd8\xff', b'\xff\xd9', b'\x89PNG\r\n\x1a\n'
_JPEG_FORMATS = ('JPEG', 'MPO')  # Pillow calls a camera's JPEG with an embedded preview MPO
_AS_STORED = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION
_ORIENTATION_TAG = 0x0112
# For each EXIF orientation: whether to mirror left and right, and how many degrees to turn clockwise after that.
_ORIENTATIONS = {
    2: (True, 0),
    3: (False, 180),
    4: (True, 180),
    5: (True, 270),
    6: (False, 90),
    7: (True, 90),
    8: (False, 270),
}
# What compressed_image_transport writes: the source's encoding, the codec, and the encoding that it converted to.
_TRANSPORT_FORMAT = re.compile(r'\s*(?P<source>\w+)\s*;\s*\w+(\s+compressed)?\s*(?P<stored>\w*)')

_DEPTH = re.compile('16UC1|32FC1|compressedDepth')
_VIDEO = re.compile(r'h\.?26[45]|hevc', re.IGNORECASE)
_VIDEO_ADVICE = 'Publish it as a sensor_msgs/CompressedImage with the format h264 or h265, or use stream_node.'


class Decoder:
    """Turns the frames of one stream into uint8 H×W×3 BGR or H×W grey, or raises `BadFrame`.

    `independent` says that they are separate photographs, of which none affects another.
    """

    def __init__(self, settings: DecodeSettings, independent: bool = False) -> None:
        self.settings = settings
        self._independent = independent
        self._stream_depth = BitDepth()

    def raw(self, data: Bytes, encoding: str, width: int, height: int, step: int, is_bigendian: int = 0) -> Image:
        """Decode the fields of a `sensor_msgs/Image`. The result may be a view of `data`."""
        _refuse_depth_and_video(encoding)
        check_size(width, height)
        if encoding not in ENCODINGS:
            raise BadFrame(f'The encoding {encoding!r} is not one of {", ".join(ENCODINGS)}.')
        channels, conversion, sample_bytes = ENCODINGS[encoding]
        content = np.frombuffer(data, np.uint8)
        _refuse_compressed(content, encoding)
        if (channels == 2 and width % 2) or (encoding in _HALF_CHROMA and (width % 2 or height % 2)):
            raise BadFrame(f'A {encoding} frame cannot be {width}×{height}: its pixels come in pairs.')
        if encoding == _FULL_CHROMA:
            return self.rotated(_nv24_to_bgr(content, width, height, step))
        row_bytes, rows = width * channels * sample_bytes, height
        if encoding in _HALF_CHROMA:
            rows += height // 2
            if content.size == step * height and 2 * step >= 3 * width:  # some drivers count the chroma into `step`
                step = step * 2 // 3
        pixels: NDArray[Any] = _rows(content, rows, row_bytes, step or row_bytes, f'{width}×{height} {encoding}')
        if sample_bytes == 2:
            pixels = np.ascontiguousarray(pixels).view('>u2' if is_bigendian else '<u2')
            pixels = np.require(pixels, np.uint16, 'A')
        if channels > 1:
            pixels = pixels.reshape(rows, width, channels)
        return self._to_8_bit_bgr(pixels, conversion)

    def compressed(self, data: Bytes, format: str = '') -> Image:
        """Decode the fields of a `sensor_msgs/CompressedImage`. As everywhere in ROS, EXIF orientation is ignored."""
        _refuse_depth_and_video(format)
        header = read_header(data)
        check_size(*header.size)
        pixels = decode_pixels(data, header, _AS_STORED)
        return self._to_8_bit_bgr(pixels, _transport_conversion(format, is_color=pixels.ndim == 3))

    def image_file(self, content: bytes) -> Image:
        """Decode the content of an image file, upright as its EXIF orientation says."""
        header = read_header(content)
        return self._to_8_bit_bgr(upright(decode_pixels(content, header, _AS_STORED), header, content), None)

    def rotated(self, image: Image) -> Image:
        """Apply `rotate` to a frame that is already decoded."""
        return cv2.rotate(image, _ROTATIONS[self.settings.rotate]) if self.settings.rotate else image

    def _to_8_bit_bgr(self, pixels: NDArray[Any], conversion: int | None) -> Image:
        if pixels.dtype not in (np.uint8, np.uint16):
            raise BadFrame(f'The image holds {pixels.dtype} values, not 8 or 16 bits.')
        if conversion is not None:
            pixels = cv2.cvtColor(pixels, conversion)
        if pixels.dtype == np.uint16:
            bits = self.settings.bit_depth or (BitDepth() if self._independent else self._stream_depth).of(pixels)
            pixels = cv2.convertScaleAbs(pixels, alpha=255 / (2**bits - 1))
        return self.rotated(pixels)


class BitDepth:
    """Finds how many of their 16 bits a stream's frames use. It never falls, since a dim frame would then flicker."""

    _FRAMES_TO_RISE = 3
    # So many samples may lie above the depth: hot pixels, a dead column, or a row in which the camera embeds data.
    _OUTLIER_SHARE = 1 / 400
    _OUTLIER_SHARE_IF_TINY, _OUTLIERS_IF_TINY = 1 / 16, 16

    def __init__(self) -> None:
        self._bits = 8
        self._recent: deque[int] = deque(maxlen=self._FRAMES_TO_RISE)

    def of(self, pixels: NDArray[np.uint16]) -> int:
        """The depth for the next frame. One that exceeds the stream's gets its own, until several in a row do."""
        outliers = max(
            pixels.size * self._OUTLIER_SHARE, min(pixels.size * self._OUTLIER_SHARE_IF_TINY, self._OUTLIERS_IF_TINY)
        )
        bits = self._bits
        if bits < 16 and int(pixels.max()) >> bits:
            while bits < 16 and np.count_nonzero(pixels >= 2**bits) > outliers:
                bits += 1
        self._recent.append(bits)
        self._bits = max(self._bits, min(self._recent))
        return bits


def is_depth(encoding: str) -> bool:
    """Whether an `Image`'s encoding, or a `CompressedImage`'s format, is that of a depth image."""
    return _DEPTH.search(encoding) is not None


def check_size(width: int, height: int) -> None:
    """Raise `BadFrame` for a message or a video frame that is empty or too large."""
    if not width or not height:
        raise BadFrame(f'The frame is empty: {width}×{height}.')
    if max(width, height) > MAX_SIDE:
        raise BadFrame(f'The frame is {width}×{height}, above the size limit of {MAX_SIDE}×{MAX_SIDE}.')


def read_header(source: Bytes | Path) -> PIL.Image.Image:
    """An image's format, size and tags, with no pixel decoded. One above the size limit of files raises `BadFrame`."""
    limit = f'the size limit of {MAX_FILE_MEGAPIXELS} megapixels, and {MAX_FILE_SIDE} pixels a side'
    try:
        with warnings.catch_warnings():
            warnings.simplefilter('ignore', PIL.Image.DecompressionBombWarning)  # the limit here serves instead
            header = PIL.Image.open(source if isinstance(source, Path) else io.BytesIO(bytes(source)))
    except PIL.Image.DecompressionBombError as error:
        raise BadFrame(f'The image is far above {limit}.') from error
    except (OSError, ValueError) as error:
        what = f'{source.name} does' if isinstance(source, Path) else f'These {len(source)} bytes do'
        raise BadFrame(f'{what} not begin like a JPEG, a PNG or another image.') from error
    width, height = header.size
    if max(width, height) > MAX_FILE_SIDE or width * height > MAX_FILE_MEGAPIXELS * 10**6:
        header.close()
        raise BadFrame(f'The image is {width}×{height}, above {limit}.')
    return header


def decode_pixels(data: Bytes, header: PIL.Image.Image, flags: int) -> NDArray[Any]:
    """`cv2.imdecode`, which raises `BadFrame` for a damaged image. `header` is fresh from `read_header(data)`."""
    content = np.frombuffer(data, np.uint8)
    # OpenCV paints the rest of a cut JPEG grey, in older releases always and in newer ones if zeros follow.
    is_cut = header.format in _JPEG_FORMATS and not _ends_after_header(header)
    pixels = None if is_cut else cv2.imdecode(content, flags)
    if pixels is None:
        raise BadFrame(f'The {header.format} image is truncated or damaged.')
    return pixels


def upright(pixels: NDArray[Any], header: PIL.Image.Image, content: bytes) -> NDArray[Any]:
    """Apply an image file's EXIF orientation, which OpenCV does only for some formats, flags and releases."""
    # OpenCV always turns a TIFF. To find that a PNG has no tags, Pillow would decode all of it.
    if header.format == 'TIFF' or (header.format == 'PNG' and b'eXIf' not in content):
        return pixels
    try:
        orientation = header.getexif().get(_ORIENTATION_TAG, 0)
    except (OSError, SyntaxError, ValueError, struct.error):  # broken tags do not cost the picture
        return pixels
    mirror, degrees = _ORIENTATIONS.get(orientation, (False, 0))
    pixels = cv2.flip(pixels, 1) if mirror else pixels
    return cv2.rotate(pixels, _ROTATIONS[degrees]) if degrees else pixels


def _ends_after_header(jpeg: Any) -> bool:
    """Whether an end marker follows the header, in which a thumbnail has one of its own."""
    return bool(jpeg.fp.getvalue().rfind(_JPEG_END) >= jpeg.fp.tell())


def _transport_conversion(format: str, is_color: bool) -> int | None:
    """The conversion to BGR of what OpenCV decoded from a `CompressedImage`.

    The publisher hands OpenCV's encoder its array in the stored encoding, and the decoder returns the same array.
    """
    if not (parts := _TRANSPORT_FORMAT.match(format)):
        return None
    stored = parts['stored'] or parts['source']  # a TIFF, or a PNG of one channel, is written as it was
    if is_color:
        return cv2.COLOR_RGB2BGR if stored.startswith('rgb') else None
    return _BAYER.get(stored.rstrip('0123456789'))


def _rows(content: NDArray[np.uint8], rows: int, row_bytes: int, step: int, frame: str, start: int = 0) -> Image:
    """A view of padded rows. `frame` describes the frame, for errors."""
    if step < row_bytes:
        raise BadFrame(f'A row of the {frame} frame needs {row_bytes} bytes, but step is {step}.')
    if content.size < (needed := start + step * (rows - 1) + row_bytes):
        raise BadFrame(f'The {frame} frame is truncated: {content.size} of {needed} bytes.')
    return np.ndarray((rows, row_bytes), np.uint8, content, start, (step, 1))


def _nv24_to_bgr(content: NDArray[np.uint8], width: int, height: int, step: int) -> Image:
    if content.size == step * height and step >= 3 * width:  # some drivers count the chroma into `step`
        step //= 3
    elif step == 2 * width and content.size == 3 * width * height:  # sensor_msgs gives nv24 two channels
        step = width
    step, frame = step or width, f'{width}×{height} {_FULL_CHROMA}'
    chroma = _rows(content, height, 2 * width, 2 * step, frame, start=step * height).reshape(height, width, 2)
    return cv2.transform(cv2.merge([_rows(content, height, width, step, frame), chroma]), _YUV_TO_BGR)


def _refuse_compressed(content: NDArray[np.uint8], encoding: str) -> None:
    """Some drivers pass a camera's JPEG on under a raw encoding, in a buffer of the raw size."""
    if content[: len(_PNG_START)].tobytes().startswith((_JPEG_START, _PNG_START)):
        try:
            kind = read_header(content).format
        except BadFrame:
            return  # pixels that happen to have these values
        raise BadFrame(
            f"The frame's encoding is {encoding}, but it holds a {kind} image. Have the driver decode it, "
            'or publish it as sensor_msgs/CompressedImage.'
        )


def _refuse_depth_and_video(encoding: str) -> None:
    if is_depth(encoding):
        raise BadFrame(
            f'{encoding!r} is a depth image, not a picture. Use the colour topic of that camera; '
            'if these really are 16-bit grey levels, republish them as mono16.'
        )
    if _VIDEO.search(encoding):
        raise BadFrame(f'{encoding!r} is H.264 or H.265 video, not single images. {_VIDEO_ADVICE}')
