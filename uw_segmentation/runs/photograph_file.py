"""A BGR picture and the photograph that it was made from go in. A file of that format, with its tags, comes out."""

import struct
from pathlib import Path
from typing import Any

import cv2
import PIL.Image

from ..core.types import Image
from ..media.images import read_header

_EXIF_DIRECTORY, _GPS_DIRECTORY = 0x8769, 0x8825
# A TIFF keeps the layout of its pixels among its tags, so only these carry over: the description, the camera's make and
# model, the date, the artist and the copyright.
_DESCRIPTIVE_TAGS = (0x010E, 0x010F, 0x0110, 0x0132, 0x013B, 0x8298)
# A maker's note points into the original file, and is often too large to move. The others are the size before turning.
_STALE_TAGS = (0x927C, 0xA002, 0xA003, 0xA005)
_OPTIONS: dict[str, dict[str, Any]] = {
    'JPEG': {'quality': 95, 'subsampling': 0},
    'WEBP': {'quality': 95},
    'PNG': {'compress_level': 1},
}


def write_photograph(path: Path, picture: Image, original: Path) -> None:
    """The picture is upright, so the copy has no orientation tag."""
    with read_header(original) as header:
        format = 'JPEG' if header.format == 'MPO' else header.format  # a JPEG that carries a preview
        extras = {'exif': _tags(header)}
        if header.mode in ('RGB', 'RGBA') and picture.ndim == 3:
            extras['icc_profile'] = header.info.get('icc_profile') or b''
    pixels = cv2.cvtColor(picture, cv2.COLOR_BGR2RGB) if picture.ndim == 3 else picture
    options = _OPTIONS.get(format or '', {}) | {name: value for name, value in extras.items() if value}
    PIL.Image.fromarray(pixels).save(path, format, **options)


def _tags(header: PIL.Image.Image) -> bytes:
    """Broken tags do not cost the picture."""
    copy = PIL.Image.Exif()
    try:
        exif = header.getexif()
        copy.update({tag: exif[tag] for tag in _DESCRIPTIVE_TAGS if tag in exif})
        for directory in (_EXIF_DIRECTORY, _GPS_DIRECTORY):
            if tags := {tag: value for tag, value in exif.get_ifd(directory).items() if tag not in _STALE_TAGS}:
                copy[directory] = tags
        return copy.tobytes() if len(copy) else b''
    except (OSError, ValueError, TypeError, SyntaxError, struct.error):
        return b''
