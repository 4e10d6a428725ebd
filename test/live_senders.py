"""Clips, and real senders that play them to this computer's loopback address."""

import contextlib
import shutil
import socket
import subprocess
import threading
import time
from fractions import Fraction
from functools import cache
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np
import pytest

from uw_segmentation import read

HOST = '127.0.0.1'
RATE, KEYFRAME_INTERVAL, COUNT = 30, 10, 40
PATIENCE_S = 30
_ROUNDS = 200
_SYSTEM_PYTHON = '/usr/bin/python3'
_GST_RTSP = "import gi; gi.require_version('GstRtspServer', '1.0')"


class Clip(NamedTuple):
    codec: str
    path: Path
    """An MP4 file."""
    places: dict
    """Each picture's place in the clip, by its bytes. A smeared picture is not among them."""

    def place_of(self, image):
        return self.places.get(image.tobytes())


@cache
def make_clip(folder, codec='h264', size=(160, 96), settings='', count=COUNT):
    """The camera pans over rough ground, so that any loss shows and a frame needs several packets."""
    path, (width, height) = folder / f'{len(list(folder.iterdir()))}.mp4', size
    grains = np.random.default_rng(0).integers(256, size=(height // 4, width, 3), dtype=np.uint8)
    ground = cv2.resize(grains, (width + 3 * count, height))
    common = f'keyint={KEYFRAME_INTERVAL}:scenecut=0:bframes=0:b-adapt=0:open-gop=0:crf=16:'
    own = 'mbtree=0:' if codec == 'h264' else 'log-level=none:pools=none:'
    with av.open(str(path), 'w') as container:
        stream = container.add_stream(f'libx{codec[1:]}', RATE)
        encoder = stream.codec_context
        encoder.width, encoder.height, encoder.thread_count = width, height, 1
        encoder.options = {'preset': 'superfast', f'x{codec[1:]}-params': common + own + settings}
        for index in range(count):
            picture = av.VideoFrame.from_ndarray(ground[:, 3 * index : 3 * index + width].copy(), 'bgr24')
            picture.pts, picture.time_base = index, Fraction(1, RATE)
            container.mux(stream.encode(picture))
        container.mux(stream.encode(None))
    return Clip(codec, path, {frame.image.tobytes(): place for place, frame in enumerate(read(path))})


def free_port(kind=socket.SOCK_DGRAM):
    with socket.socket(type=kind) as probe:
        probe.bind((HOST, 0))
        return probe.getsockname()[1]


def until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < deadline, 'Waited in vain.'
        time.sleep(0.01)
    return value


@contextlib.contextmanager
def _running(*command):
    with subprocess.Popen(list(map(str, command)), stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


@cache
def _succeeds(*command):
    return bool(shutil.which(command[0])) and not subprocess.run(command, capture_output=True).returncode


def _blueos_pipeline(clip):
    """As mavlink-camera-manager builds it, with a file in place of the camera."""
    codec, layout = clip.codec, 'avc' if clip.codec == 'h264' else 'byte-stream'
    if not all(_succeeds('gst-inspect-1.0', '--exists', element) for element in ('h264parse', 'rtph264pay')):
        pytest.skip('needs GStreamer with its good and bad plugins')
    return (
        f'filesrc location={clip.path} ! qtdemux ! {codec}parse config-interval=-1 '
        f'! video/x-{codec},stream-format={layout},alignment=au ! identity sync=true '
        f'! rtp{codec}pay name=pay0 aggregate-mode=zero-latency config-interval=-1 pt=96'
    )


def blueos(clip, port, payloader_options=''):
    sink = f'multiudpsink sync=false bind-address={HOST} clients={HOST}:{port}'
    return _running('gst-launch-1.0', '-q', *f'{_blueos_pipeline(clip)} {payloader_options} ! {sink}'.split())


def rtsp_server(clip, port, *options):
    """Serves /video. See rtsp_test_server.py for the options."""
    pipeline = _blueos_pipeline(clip)
    if not _succeeds(_SYSTEM_PYTHON, '-I', '-c', _GST_RTSP):
        pytest.skip("needs GStreamer's RTSP server and python3-gi")
    return _running(_SYSTEM_PYTHON, '-I', Path(__file__).with_name('rtsp_test_server.py'), port, pipeline, *options)


def ffmpeg(clip, port, container, *options, loop=False):
    """`container` is rtp, rtp_mpegts or mpegts."""
    if not shutil.which('ffmpeg'):
        pytest.skip('needs ffmpeg')
    url = f'udp://{HOST}:{port}?localaddr={HOST}'
    if container != 'mpegts':
        url = f'rtp://{HOST}:{port}?localaddr={HOST}&rtcpport={port}'
    # With -stream_loop, FFmpeg 5's bitstream filters end after the first round.
    playlist = clip.path.with_suffix('.loop' if loop else '.once')
    playlist.write_text(f'file {clip.path.name}\n' * (_ROUNDS if loop else 1))
    source = ('-re', '-f', 'concat', '-auto_convert', 0, '-i', playlist)
    return _running('ffmpeg', '-v', 'error', *source, '-c', 'copy', *options, '-f', container, url)


def in_band(clip):
    """FFmpeg's options that repeat an MP4 file's parameter sets with each keyframe."""
    return '-bsf:v', f'{"h264" if clip.codec == "h264" else "hevc"}_mp4toannexb'


@contextlib.contextmanager
def collecting(items):
    """A list that another thread fills."""
    collected = []

    def collect():
        for item in items:
            collected.append(item)

    threading.Thread(target=collect, daemon=True).start()
    yield collected


@cache
def recorded(clip_path, codec, sender):
    """The datagrams that BlueOS's pipeline, or ffmpeg with that container, sends for a clip."""
    clip, datagrams = Clip(codec, clip_path, {}), []
    with socket.socket(type=socket.SOCK_DGRAM) as receiver:
        receiver.bind((HOST, 0))
        receiver.settimeout(0.05)
        port = receiver.getsockname()[1]
        with blueos(clip, port) if sender == 'blueos' else ffmpeg(clip, port, sender, *in_band(clip)) as process:
            while True:
                has_ended = process.poll() is not None
                try:
                    datagrams.append(receiver.recv(1 << 16))
                except TimeoutError:
                    if has_ended:
                        return datagrams
