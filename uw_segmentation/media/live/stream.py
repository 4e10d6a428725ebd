"""A live stream. `LiveSettings` go in; each whole picture comes out with its stamp, as soon as it is decoded.

One thread receives, so that no packet is lost while the caller's thread decodes and uses a picture.
"""

import contextlib
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import av

from ...core.clock import SECOND_NS
from ...core.types import Image
from ..images import BadFrame, Decoder
from ..packets import PacketDecoder, has_picture, undecodable
from ..settings import DecodeSettings
from ..source import Capture
from . import rtsp
from .activity import Activity
from .address import RTSP_PORTS, Address, is_sdp_file, parse_url, without_password
from .assembly import Bitstream, CodedFrame
from .frame_queue import FrameQueue
from .listening import POLL_S, listen
from .sdp import read_sdp_file
from .senders import Senders
from .settings import LiveSettings

_RETRY_S, _RETRY_LOGIN_S = 0.5, 15.0
# A decoder may still hold pictures from before an outage. Those that are older than this are of no use.
_STALE_NS = SECOND_NS
_LEAST_STEP_NS = 1_000_000


class Picture(NamedTuple):
    image: Image
    """BGR."""
    stamp_ns: int
    """On the clock of `time.monotonic_ns`, and later than the last."""


class LiveStream:
    """Receives within a `with` block. A wrong input raises `ValueError`; what may pass shows only in `activity`."""

    def __init__(self, settings: LiveSettings) -> None:
        self.name = without_password(settings.input)
        self.activity = Activity()
        self.codec = ''
        """The title of the codec that is being decoded."""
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
        last_ns = 0
        for capture in self._decoded():
            assert capture.received_ns is not None
            if has_picture(capture) and self._queue.is_behind():
                self.activity.count('dropped')
                continue
            try:
                image = capture.load()
            except BadFrame:
                self.activity.count('bad')
                continue
            self.activity.count('picture')
            last_ns = max(capture.received_ns, last_ns + _LEAST_STEP_NS)
            yield Picture(image, last_ns)

    def _decoded(self) -> Iterator[Capture]:
        bitstream, stale_before_ns = None, 0
        for frame in self._frames():
            data = frame.data
            if frame.bitstream is not bitstream:
                bitstream, self.codec = frame.bitstream, frame.bitstream.codec.title
                threads = self._settings.decoder_threads
                decoder = PacketDecoder.for_topic(bitstream.codec.name, Decoder(DecodeSettings()), threads)
                data = bitstream.parameter_sets + data
                self.activity.count('stream')
            if frame.after_loss:
                decoder.mark_loss()
                stale_before_ns = frame.stamp_ns - _STALE_NS
            capture = Capture(Path(), frame.sent_ns, undecodable, received_ns=frame.stamp_ns)
            for settled in decoder.feed(av.Packet(data), capture):
                is_stale = (settled.received_ns or 0) < stale_before_ns
                yield settled._replace(load=undecodable) if is_stale else settled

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
