"""A live stream. `LiveSettings` go in; each whole picture comes out with its stamp, as soon as it is decoded.

One thread receives, so that no packet is lost while the caller's thread decodes and uses a picture.
"""

import contextlib
import threading
from collections.abc import Iterator

from . import rtsp
from .activity import Activity
from .address import RTSP_PORTS, Address, is_sdp_file, parse_url, without_password
from .assembly import Bitstream, CodedFrame
from .decoding import Picture, decode
from .frame_queue import FrameQueue
from .listening import POLL_S, listen
from .sdp import read_sdp_file
from .senders import Senders
from .settings import LiveSettings

_RETRY_S, _RETRY_LOGIN_S = 0.5, 15.0


class LiveStream:
    """Receives within a `with` block. A wrong input raises `ValueError`; what may pass shows only in `activity`."""

    def __init__(self, settings: LiveSettings) -> None:
        self.name = without_password(settings.input)
        self.activity = Activity()
        self._settings = settings
        self._described: Bitstream | None = None
        if is_sdp_file(settings.input):
            description = read_sdp_file(settings.input)
            self._address, self._described = Address('rtp', description.host, description.port), description.bitstream
        else:
            self._address = parse_url(settings.input)
        self._queue = FrameQueue(self.activity)
        self._stop = threading.Event()
        self._receiver = threading.Thread(target=self._receive, daemon=True)

    def __enter__(self) -> 'LiveStream':
        self._receiver.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._receiver.join(3 * POLL_S)  # looking up a name or connecting cannot be interrupted

    def pictures(self) -> Iterator[Picture]:
        """Ends with the `with` block. A caller that is too slow gets the newest pictures."""
        return decode(self._frames(), self._settings.decoder_threads, self.activity, self._queue.should_skip)

    def _frames(self) -> Iterator[CodedFrame]:
        while not self._stop.is_set():
            if frame := self._queue.take(POLL_S):
                yield frame
            elif not self._receiver.is_alive() and not self._stop.is_set():
                raise RuntimeError('Receiving stopped on the error above.')

    def _receive(self) -> None:
        activity, stop = self.activity, self._stop
        while not stop.is_set():
            try:
                if self._address.scheme in RTSP_PORTS:
                    rtsp.play(self._address, self._queue.put, activity, stop)
                else:
                    listen(self._address, Senders(self._queue.put, activity, self._describe), activity, stop)
            except OSError as error:
                activity.failure = str(error)
                stop.wait(_RETRY_LOGIN_S if isinstance(error, rtsp.LoginRefused) else _RETRY_S)

    def _describe(self) -> Bitstream | None:
        """A sender that restarts may have written its SDP file anew."""
        if is_sdp_file(self._settings.input):
            with contextlib.suppress(ValueError):
                self._described = read_sdp_file(self._settings.input).bitstream
        return self._described
