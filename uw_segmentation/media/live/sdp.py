"""Reads a session description (RFC 8866). Its text or file goes in; the place and codec of its video come out."""

import base64
import re
from pathlib import Path
from typing import NamedTuple

from .address import HIGHEST_PORT
from .assembly import Bitstream
from .codecs import H264, H265, START_CODE
from .rtp import MPEG_TS_PAYLOAD_TYPE

MOST_DESCRIPTION_BYTES = 1 << 16
_CODECS = {'H264': H264, 'H265': H265}
_PLAIN_RTP = ('RTP/AVP', 'RTP/AVPF', 'RTP/AVP/UDP', 'RTP/AVP/TCP')
_PARAMETER_SETS = ('sprop-parameter-sets', 'sprop-vps', 'sprop-sps', 'sprop-pps')
_VIDEO = re.compile(r'video\s+(?P<port>\d{1,5})\S*\s+(?P<protocol>\S+)(?P<payload_types>([ \t]+\d+)+)')
_CONNECTION, _CONTROL = r'c=IN\s+IP[46]\s+([^/\s]+)', r'a=control:[ \t]*(\S+)'


class Description(NamedTuple):
    host: str
    port: int
    bitstream: Bitstream | None
    """None for MPEG-TS, which describes itself."""
    control: str
    """The video's URL in RTSP, which may be relative."""
    session_control: str


def read_sdp_file(path: str) -> Description:
    try:
        with Path(path).expanduser().open('rb') as file:
            description = parse_sdp(file.read(MOST_DESCRIPTION_BYTES + 1))
        if not description.host or not 0 < description.port <= HIGHEST_PORT:
            raise ValueError('it needs an address and a port, as in "c=IN IP4 0.0.0.0" and "m=video 5600 RTP/AVP 96".')
    except OSError as error:
        raise ValueError(f'The SDP file {path} cannot be read: {error.strerror}.') from error
    except ValueError as error:
        raise ValueError(f'The SDP file {path} cannot be used: {error}') from error
    return description


def parse_sdp(content: bytes) -> Description:
    """The first video that can be decoded. Raises `ValueError` with a clause that says why there is none."""
    if len(content) > MOST_DESCRIPTION_BYTES:
        raise ValueError(f'it is larger than the limit of {MOST_DESCRIPTION_BYTES >> 10} KiB.')
    text = '\n'.join(line.strip() for line in content.decode('utf-8-sig', errors='replace').splitlines())
    session, *sections = re.split(r'^m=', text, flags=re.MULTILINE)
    offered = []
    for section in sections:
        video = _VIDEO.match(section)
        for payload_type in video['payload_types'].split() if video else ():
            assert video
            name = _field(rf'a=rtpmap:\s*{payload_type}\s+([\w-]+)', section).upper()
            is_known = name in _CODECS or payload_type == str(MPEG_TS_PAYLOAD_TYPE)
            if is_known and video['protocol'].upper() in _PLAIN_RTP:
                options = _field(rf'a=fmtp:\s*{payload_type}\s+(.*)', section)
                return Description(
                    _field(_CONNECTION, section) or _field(_CONNECTION, session),
                    int(video['port']),
                    Bitstream(_CODECS[name], _parameter_sets(options)) if name in _CODECS else None,
                    _field(_CONTROL, section),
                    _field(_CONTROL, session),
                )
            offered.append(f'{name or f"payload type {payload_type}"} over {video["protocol"]}')
    if offered:
        raise ValueError(f'it offers {offered[0]}, and only H264 and H265 over RTP/AVP are supported.')
    raise ValueError('it describes no video.')


def _field(pattern: str, text: str) -> str:
    found = re.search(f'^{pattern}', text, re.MULTILINE | re.IGNORECASE)
    return found[1] if found else ''


def _parameter_sets(options: str) -> bytes:
    lists = (_field(rf'(?:.*;\s*)?{name}="?([\w+/=,]+)', options) for name in _PARAMETER_SETS)
    # Some cameras leave out base64's padding, of which more does no harm.
    return b''.join(START_CODE + base64.b64decode(unit + '==') for each in lists for unit in each.split(',') if unit)
