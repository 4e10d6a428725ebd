"""Tells whether a file is a video: by its suffix, or else by how it begins.

FFmpeg is not asked, since it also takes text files, pictures and sound for video, and is slow to load.
"""

import re
from pathlib import Path

_VIDEO_SUFFIXES = {
    *('.3g2', '.3gp', '.3gpp', '.f4v', '.m4v', '.mj2', '.mov', '.mp4', '.qt'),  # ISO base media
    *('.m1v', '.m2p', '.m2v', '.mod', '.mpe', '.mpeg', '.mpg', '.mpv', '.vob', '.vro'),  # MPEG program streams
    *('.m2t', '.m2ts', '.mts', '.tod', '.trp', '.ts'),  # MPEG transport streams
    *('.264', '.265', '.avc', '.h264', '.h265', '.hevc', '.ivf', '.mjpeg', '.mjpg', '.y4m'),  # bare streams
    *('.asf', '.avi', '.dav', '.dif', '.divx', '.dv', '.flv', '.mkv', '.mxf', '.nut', '.ogv', '.rm', '.rmvb'),
    *('.webm', '.wmv', '.wtv'),
}
# Sound and still pictures in the containers of video.
_OTHER_MEDIA_SUFFIXES = {'.aac', '.avif', '.cr3', '.heic', '.heif', '.hif', '.m4a', '.m4b', '.mka', '.weba', '.wma'}
_VIDEO_START = re.compile(
    b'|'.join(
        [
            rb'....(ftyp(?!M4A|M4B|hei|mif1|avif|crx)|moov|mdat)',  # ISO base media
            rb'\x1a\x45\xdf\xa3',  # Matroska
            rb'RIFF....AVI ',
            rb'\x30\x26\xb2\x75\x8e\x66\xcf\x11',  # ASF
            rb'\x00\x00\x01[\xba\xb3]',  # MPEG program stream, or bare MPEG video
            rb'(G.{187}){3}G|(....G.{187}){3}....G',  # MPEG transport stream, without and with time codes
            rb'\x00?\x00\x00\x01([\x27\x47\x67]|\x40\x01|\x09.\x00\x00)',  # bare H.264 or H.265
            rb'\x1f\x07\x00[\x3f\xbf]',  # DV
            rb'\x06\x0e\x2b\x34\x02\x05\x01\x01',  # MXF
            rb'OggS.{24}\x80theora',
            rb'FLV\x01|DKIF|DHAV|YUV4MPEG2|nut/multimedia',
        ]
    ),
    re.DOTALL,
)
_START_BYTES = 1024
_CONTROL_BYTE = re.compile(rb'[\x00-\x08\x0e-\x1f]')
# These are also the suffixes of program text.
_AMBIGUOUS_SUFFIXES = {'.mod', '.ts', '.mts'}


def is_video(file: Path) -> bool:
    """A file with a video's suffix counts even if it is empty or unreadable, so that its loss is reported."""
    suffix = file.suffix.lower()
    if suffix in _OTHER_MEDIA_SUFFIXES:
        return False
    if suffix in _VIDEO_SUFFIXES - _AMBIGUOUS_SUFFIXES:
        return True
    start = _start(file)
    if start and not _CONTROL_BYTE.search(start):  # text
        return False
    return suffix in _VIDEO_SUFFIXES or _VIDEO_START.match(start) is not None


def _start(file: Path) -> bytes:
    try:
        if not file.is_file():  # a named pipe would block
            return b''
        with file.open('rb') as content:
            return content.read(_START_BYTES)
    except OSError:
        return b''
