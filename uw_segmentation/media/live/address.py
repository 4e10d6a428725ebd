"""Where live video comes from. The text of `input` goes in; an `Address`, or the text without passwords, comes out.

Launch files use this, so it imports nothing that is slow to load.
"""

import re
from dataclasses import dataclass, field
from urllib.parse import quote, unquote

RTSP_PORTS = {'rtsp': 554, 'rtsps': 322}
# BlueOS writes udp:// and udp265:// for RTP, and others write udp:// for MPEG-TS, so the packets decide which it is.
_LISTENING_SCHEMES = ('rtp', 'udp', 'udp265')
_EVERY_INTERFACE = '0.0.0.0'
HIGHEST_PORT = 65535
_HIDDEN = '***'
_FORMS = 'rtp://HOST:PORT, udp://HOST:PORT, rtsp://HOST/PATH or an SDP file'

_SCHEME = re.compile(r'\s*([a-z][a-z0-9+]*)://', re.IGNORECASE)
_HOST_AND_PATH = re.compile(r'(?:\[(?P<ipv6>[\w:.%]+)\]|(?P<host>[\w.-]*))(?::(?P<port>\d{1,5}))?(?P<path>[/?].*)?')
# These reach to the last @, since people type passwords without escaping them. A mistyped scheme must not leak one.
_PASSWORD_BEFORE_HOST = re.compile(r'(://[^:/]*:|^(?!.*://)(?:\w+:/)?[^:/]*:).*(?=@)', re.DOTALL)
_PASSWORD_IN_PATH = re.compile(r'((?:pass(?:word|wd|phrase)?|pwd?|token|secret|key|auth)=)[^&]*', re.IGNORECASE)


@dataclass(frozen=True)
class Address:
    scheme: str
    host: str
    port: int
    path: str = field(default='', repr=False)
    """With its query, in which some cameras take a password."""
    user: str = ''
    password: str = field(default='', repr=False)

    @property
    def endpoint(self) -> str:
        return f'[{self.host}]:{self.port}' if ':' in self.host else f'{self.host}:{self.port}'


def is_live(source: str) -> bool:
    """Whether `source` is meant as live video and not as a recording. It may still be wrong."""
    return bool(_SCHEME.match(source)) or is_sdp_file(source)


def is_sdp_file(source: str) -> bool:
    return not _SCHEME.match(source) and source.lower().endswith('.sdp')


def without_password(source: str) -> str:
    """`source` as it may be shown or stored. The path of a file stays as it is."""
    source = _PASSWORD_BEFORE_HOST.sub(rf'\1{_HIDDEN}', source)
    return _PASSWORD_IN_PATH.sub(rf'\1{_HIDDEN}', source) if '://' in source else source


def parse_url(url: str) -> Address:
    """Raises `ValueError`, which quotes no password."""
    shown, start = without_password(url), _SCHEME.match(url)
    if not start or (scheme := start[1].lower()) not in (*_LISTENING_SCHEMES, *RTSP_PORTS):
        raise ValueError(f'input accepts {_FORMS}, not {shown!r}.')
    login, _, rest = url[start.end() :].strip().rpartition('@')
    if '/' in login:
        raise ValueError(f'The host of {shown} is unclear. Write a / in a password as %2F, and an @ in a path as %40.')
    parts = _HOST_AND_PATH.fullmatch(rest)
    host = parts and (parts['ipv6'] or parts['host'] or ('' if scheme in RTSP_PORTS else _EVERY_INTERFACE))
    port = int(parts['port'] or RTSP_PORTS.get(scheme, 0)) if parts else 0
    if not parts or not host or not 0 < port <= HIGHEST_PORT:
        raise ValueError(f'{shown} needs a host, and a port from 1 to {HIGHEST_PORT}, as in rtp://0.0.0.0:5600.')
    user, _, password = login.partition(':')
    path = quote(parts['path'] or '', safe="/?&=%:;,+$!*'()[]")
    return Address(scheme, host, port, path, unquote(user), unquote(password))
