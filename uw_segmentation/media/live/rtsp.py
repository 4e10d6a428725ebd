"""Plays a server's video over RTSP (RFC 2326). The address goes in; each RTP packet comes out to `Senders`.

The packets come on the TCP connection itself, which loses none and passes firewalls, or over UDP if the server insists.
"""

import contextlib
import email
import re
import selectors
import socket
import ssl
import threading
import time
from email.message import Message
from functools import partial
from http import HTTPStatus
from typing import NamedTuple

from .activity import Activity
from .address import Address
from .assembly import Bitstream, Deliver
from .authorization import Login
from .listening import MOST_DATAGRAM_BYTES, POLL_S, udp_socket
from .sdp import MOST_DESCRIPTION_BYTES, parse_sdp
from .senders import Senders

_CONNECT_S = 3.0
# A server may start its camera, and wait for a keyframe, before it describes the video.
_REPLY_S = 20.0
_SILENCE_S = 5.0
_USUAL_SESSION_S = 60
_UNSUPPORTED_TRANSPORT = 461
_PACKET_START, _PACKET_HEADER_BYTES = b'$', 4
_HEADERS_END = re.compile(rb'\r?\n\r?\n')
_STATUS_LINE = re.compile(r'RTSP/1\.\d +(\d{3}) *(.*)')
_PORT_PAIR_TRIES = 32


class LoginRefused(OSError):
    """Trying again soon may make the camera lock the account."""


class _Reply(NamedTuple):
    status: int
    reason: str
    headers: Message
    body: bytes


def play(address: Address, deliver: Deliver, activity: Activity, stop: threading.Event) -> None:
    """Receive until `stop` is set. Raises `OSError` with a sentence for the user, which quotes no password."""
    try:
        with contextlib.ExitStack() as stack:
            connection = stack.enter_context(socket.create_connection((address.host, address.port), _CONNECT_S))
            if address.scheme == 'rtsps':
                secured = ssl.create_default_context().wrap_socket(connection, server_hostname=address.host)
                connection = stack.enter_context(secured)
            _Session(address, connection, stack, deliver, activity, stop).play()
    except (OSError, ValueError) as error:
        cause = str(getattr(error, 'strerror', None) or error).rstrip('.')
        kind = LoginRefused if isinstance(error, LoginRefused) else OSError
        raise kind(f'No video from the RTSP server at {address.endpoint}: {cause}.') from error


class _Session:
    def __init__(
        self,
        address: Address,
        connection: socket.socket,
        stack: contextlib.ExitStack,
        deliver: Deliver,
        activity: Activity,
        stop: threading.Event,
    ) -> None:
        self._connection, self._stack, self._activity, self._stop = connection, stack, activity, stop
        self._url = f'{address.scheme}://{address.endpoint}{address.path}'
        self._has_login, self._login = bool(address.user), Login(address.user, address.password)
        self._bitstream: Bitstream | None = None
        self._senders = Senders(deliver, activity, lambda: self._bitstream)
        self._selector = stack.enter_context(selectors.DefaultSelector())
        self._selector.register(connection, selectors.EVENT_READ, self._read_connection)
        self._received = bytearray()
        self._reply: _Reply | None = None
        self._sequence = self._channel = 0
        self._session: dict[str, str] = {}

    def play(self) -> None:
        methods = self._ask('OPTIONS', self._url).headers.get('Public', '')
        described = self._demand('DESCRIBE', self._url, {'Accept': 'application/sdp'})
        description = parse_sdp(described.body)
        self._bitstream = description.bitstream
        base = described.headers.get('Content-Base') or described.headers.get('Content-Location') or self._url
        session_s = self._set_up(_joined(base, description.control))
        url = _joined(base, description.session_control)
        self._stack.callback(self._tear_down, url)
        self._demand('PLAY', url, {'Range': 'npt=0.000-'})
        self._activity.failure = ''
        started_at = reminded_at = time.monotonic()
        while not self._stop.is_set():
            self._receive()
            now = time.monotonic()
            if min(now - started_at, self._activity.seconds_since('packet')) > _SILENCE_S:
                raise OSError(f'it sent nothing for {_SILENCE_S:.0f} s')
            if now - reminded_at > session_s / 3:
                reminded_at = now
                self._send('GET_PARAMETER' if 'GET_PARAMETER' in methods else 'OPTIONS', url)

    def _set_up(self, url: str) -> int:
        """Agree on a transport, and return the seconds after which the server forgets a silent client."""
        reply = self._ask('SETUP', url, {'Transport': 'RTP/AVP/TCP;unicast;interleaved=0-1'})
        if reply.status == _UNSUPPORTED_TRANSPORT:
            port = self._listen_on_port_pair()
            reply = self._ask('SETUP', url, {'Transport': f'RTP/AVP;unicast;client_port={port}-{port + 1}'})
        self._check('SETUP', reply)
        if channel := re.search(r'interleaved=(\d+)', reply.headers.get('Transport', '')):
            self._channel = int(channel[1])
        name, _, options = reply.headers.get('Session', '').partition(';')
        self._session = {'Session': name.strip()}
        timeout = re.search(r'timeout=([1-9]\d*)', options)
        return int(timeout[1]) if timeout else _USUAL_SESSION_S

    def _listen_on_port_pair(self) -> int:
        """RTP takes an even port, and its control packets, which are not read, take the next."""
        host = self._connection.getsockname()[0]
        for _ in range(_PORT_PAIR_TRIES):
            receiver = self._stack.enter_context(udp_socket(host, 0, self._activity))
            if (port := receiver.getsockname()[1]) % 2 == 0:
                with contextlib.suppress(OSError):
                    self._stack.enter_context(udp_socket(host, port + 1, self._activity))
                    self._selector.register(receiver, selectors.EVENT_READ, partial(self._read_datagram, receiver))
                    return port
        raise OSError('no pair of UDP ports is free')

    def _tear_down(self, url: str) -> None:
        with contextlib.suppress(OSError):
            self._send('TEARDOWN', url)

    def _demand(self, method: str, url: str, headers: dict[str, str]) -> _Reply:
        return self._check(method, self._ask(method, url, headers))

    def _check(self, method: str, reply: _Reply) -> _Reply:
        if reply.status == HTTPStatus.UNAUTHORIZED and self._has_login:
            raise LoginRefused('it refused the user name and password')
        if reply.status == HTTPStatus.UNAUTHORIZED:
            raise OSError('it wants a login, as in rtsp://USER:PASSWORD@HOST/PATH')
        if reply.status != HTTPStatus.OK:
            advice = '. Check the path in the URL' if reply.status == HTTPStatus.NOT_FOUND else ''
            raise OSError(f'it answered {method} with {reply.status} {reply.reason}{advice}')
        return reply

    def _ask(self, method: str, url: str, headers: dict[str, str] | None = None, may_log_in: bool = True) -> _Reply:
        self._send(method, url, headers)
        deadline = time.monotonic() + _REPLY_S
        while self._reply is None:
            if self._stop.is_set() or time.monotonic() > deadline:
                raise OSError(f'it did not answer {method}')
            self._receive()
        if self._reply.status == HTTPStatus.UNAUTHORIZED and may_log_in and self._has_login:
            return self._ask(method, url, headers, may_log_in=False)
        return self._reply

    def _send(self, method: str, url: str, headers: dict[str, str] | None = None) -> None:
        self._sequence += 1
        self._reply = None
        fields = {'CSeq': str(self._sequence), 'User-Agent': 'uw_segmentation'} | self._session | (headers or {})
        lines = [f'{name}: {value}' for name, value in (fields | self._login.headers(method, url)).items()]
        self._connection.sendall('\r\n'.join([f'{method} {url} RTSP/1.0', *lines, '', '']).encode())

    def _receive(self) -> None:
        for key, _ in self._selector.select(POLL_S):
            key.data()

    def _read_datagram(self, receiver: socket.socket) -> None:
        self._senders.feed(*receiver.recvfrom(MOST_DATAGRAM_BYTES), time.monotonic_ns())

    def _read_connection(self) -> None:
        if not (data := self._connection.recv(MOST_DATAGRAM_BYTES)):
            raise OSError('it closed the connection')
        self._received += data
        while self._received:
            size = self._take_packet() if self._received.startswith(_PACKET_START) else self._take_message()
            if not size:
                break
            del self._received[:size]

    def _take_packet(self) -> int:
        """Return how many bytes it had, or 0 if some are still to come."""
        end = _PACKET_HEADER_BYTES + int.from_bytes(self._received[2:_PACKET_HEADER_BYTES], 'big')
        if len(self._received) < end:
            return 0
        if self._received[1] == self._channel:
            self._senders.feed(bytes(self._received[_PACKET_HEADER_BYTES:end]), 'connection', time.monotonic_ns())
        return end

    def _take_message(self) -> int:
        """As `_take_packet`, for a reply, or for a request of the server's, which is ignored."""
        if self._received[:1].isspace():
            return 1
        blank_line = _HEADERS_END.search(self._received)
        if not self._received[:1].isupper() or len(self._received) > 3 * MOST_DESCRIPTION_BYTES:
            raise OSError('its answer is not RTSP')
        if not blank_line:
            return 0
        first_line, _, rest = self._received[: blank_line.end()].decode(errors='replace').partition('\n')
        if 'RTSP/' not in first_line:
            raise OSError('its answer is not RTSP')
        headers = email.message_from_string(rest)
        end = blank_line.end() + abs(int(headers.get('Content-Length', 0)))
        if len(self._received) < end:
            return 0
        if status := _STATUS_LINE.match(first_line.strip()):
            self._reply = _Reply(int(status[1]), status[2], headers, bytes(self._received[blank_line.end() : end]))
            if self._has_login:  # also in answer to a reminder, once a nonce has expired
                self._login.accept(headers.get_all('WWW-Authenticate', []))
        return end


def _joined(base: str, control: str) -> str:
    """Servers expect a relative control URL to be appended, even to a query, and not resolved as on the web."""
    if control in ('', '*'):
        return base
    return control if '://' in control else f'{base.removesuffix("/")}/{control}'
