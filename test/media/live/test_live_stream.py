"""`LiveStream` against real senders on loopback."""

import contextlib
import socket
import threading
import time

import pytest
from live_senders import (
    COUNT,
    HOST,
    KEYFRAME_INTERVAL,
    blueos,
    collecting,
    ffmpeg,
    free_port,
    in_band,
    make_clip,
    rtsp_server,
    until,
)

from uw_segmentation.media.live.diagnosis import diagnose
from uw_segmentation.media.live.settings import LiveSettings
from uw_segmentation.media.live.stream import LiveStream


@pytest.fixture(scope='module')
def clips(tmp_path_factory):
    return tmp_path_factory.mktemp('clips')


@contextlib.contextmanager
def receiving(source):
    with LiveStream(LiveSettings(input=str(source))) as stream, collecting(stream.pictures()) as pictures:
        yield stream, pictures


def says(stream, words):
    return until(lambda: words in (text := diagnose(stream.activity, stream.name)[1]) and text)


def shows(clip, pictures, count=KEYFRAME_INTERVAL + 1):
    """Wait for so many pictures of a clip, of which a busy computer may skip some. All must be whole, and in order."""
    size = len(next(iter(clip.places)))
    until(lambda: sum(picture.image.size == size for picture in pictures) >= count)
    places = [clip.place_of(picture.image) for picture in list(pictures) if picture.image.size == size]
    assert None not in places
    return places


@pytest.mark.parametrize('codec', ['h264', 'h265'])
@pytest.mark.parametrize(
    ('scheme', 'sender'), [('udp', 'blueos'), ('rtp', 'rtp'), ('udp', 'mpegts'), ('rtp', 'rtp_mpegts')]
)
def test_every_sender_gives_its_pictures_in_order(clips, scheme, sender, codec):
    clip, port = make_clip(clips, codec), free_port()
    with receiving(f'{scheme}://{HOST}:{port}') as (stream, pictures):
        with blueos(clip, port) if sender == 'blueos' else ffmpeg(clip, port, sender, *in_band(clip)):
            places = shows(clip, pictures)
        assert places == sorted(set(places))
        assert stream.activity.totals['bad'] == stream.activity.totals['lost_packet'] == 0


def test_b_frames_come_in_the_order_of_display(clips):
    clip, port = make_clip(clips, settings='bframes=2'), free_port()
    with receiving(f'rtp://{HOST}:{port}') as (_, pictures), blueos(clip, port):
        places = shows(clip, pictures, 2 * KEYFRAME_INTERVAL)
    assert places == sorted(set(places))


def test_an_sdp_file_supplies_the_parameter_sets_and_is_read_again_for_a_new_sender(clips, tmp_path):
    port, path = free_port(), tmp_path / 'camera.SDP'
    first, second = make_clip(clips), make_clip(clips, 'h265', (96, 64))
    with ffmpeg(first, port, 'rtp', '-sdp_file', path, loop=True) as sender:
        until(lambda: path.exists() and path.read_text())
        with receiving(path) as (_, pictures):
            shows(first, pictures)
            sender.kill()
            with ffmpeg(second, port, 'rtp', '-sdp_file', path, loop=True):
                shows(second, pictures)


def test_a_slow_caller_gets_fresh_whole_pictures(clips):
    clip, port, ages_s = make_clip(clips), free_port(), []
    with LiveStream(LiveSettings(input=f'rtp://{HOST}:{port}')) as stream, ffmpeg(clip, port, 'mpegts', loop=True):
        for picture, pause_s in zip(stream.pictures(), [1.5, *[0.2] * 8], strict=False):
            assert clip.place_of(picture.image) is not None
            ages_s.append((time.monotonic_ns() - picture.stamp_ns) / 1e9)
            time.sleep(pause_s)
        assert 'Overloaded' in diagnose(stream.activity, stream.name)[1]
    assert sorted(ages_s)[len(ages_s) // 2] < 0.75  # a backlog would make it about 2


def test_a_port_that_is_taken_is_named_and_used_once_free(clips):
    clip, port = make_clip(clips), free_port()
    with socket.socket(type=socket.SOCK_DGRAM) as display:
        display.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        display.bind((HOST, port))
        with receiving(f'rtp://{HOST}:{port}') as (stream, pictures):
            says(stream, 'Another program')
            display.close()
            with ffmpeg(clip, port, 'mpegts', loop=True):
                shows(clip, pictures)


def test_an_rtsp_server_may_start_late_and_return_with_another_codec_and_transport(clips):
    port = free_port(socket.SOCK_STREAM)
    first, second = make_clip(clips), make_clip(clips, 'h265', (96, 64))
    with receiving(f'rtsp://{HOST}:{port}/video') as (stream, pictures):
        says(stream, 'Connection refused')
        with rtsp_server(first, port):
            shows(first, pictures)
        with rtsp_server(second, port, '--only-udp'):
            shows(second, pictures)


def test_an_rtsp_session_is_kept_alive(clips):
    clip, port = make_clip(clips, count=4 * COUNT, size=(96, 64)), free_port(socket.SOCK_STREAM)
    server = rtsp_server(clip, port, '--only-udp', '--session-seconds', 2)
    with server, receiving(f'rtsp://{HOST}:{port}/video') as (_, pictures):
        assert until(lambda: pictures and clip.place_of(pictures[-1].image) > 3 * COUNT)  # a new session starts over


@pytest.mark.parametrize('method', ['--basic', '--digest'])
def test_rtsp_logs_in_or_says_what_is_wrong(clips, method):
    # The clip plays once, and must outlast a stall of this process.
    clip, port = make_clip(clips, count=20 * COUNT), free_port(socket.SOCK_STREAM)
    mistakes = {
        f'{HOST}:{port}/video': 'wants a login',
        f'pilot:hunter2@{HOST}:{port}/video': 'refused the user name and password',
        f'pilot:p@ss%2F#@{HOST}:{port}/other?password=hunter2': '404 Not Found',
    }
    with rtsp_server(clip, port, method, 'pilot', 'p@ss/#'):
        for url, cause in mistakes.items():
            with receiving(f'rtsp://{url}') as (stream, _):
                assert 'hunter2' not in says(stream, cause) + stream.name
        with receiving(f'rtsp://pilot:p@ss%2F#@{HOST}:{port}/video') as (_, pictures):
            shows(clip, pictures)


@pytest.mark.parametrize('answer', [b'HTTP/1.1 400 Bad Request\r\n\r\n', b'\x15\x03\x01\0\2'])
def test_a_server_of_another_protocol_is_named(answer):
    with socket.create_server((HOST, 0)) as server:
        url = f'rtsp://{HOST}:{server.getsockname()[1]}/video'
        with receiving(url) as (stream, _), server.accept()[0] as connection:
            connection.sendall(answer)
            says(stream, 'not RTSP')


@pytest.mark.parametrize('scheme', ['rtp', 'rtsp'])
def test_leaving_ends_every_thread_although_nothing_answers(scheme):
    before = set(threading.enumerate())
    with socket.create_server((HOST, 0)) as server, receiving(f'{scheme}://{HOST}:{server.getsockname()[1]}'):
        time.sleep(0.2)
        started = set(threading.enumerate()) - before
    for thread in started:
        thread.join(3)
    assert len(started) == 2
    assert not any(thread.is_alive() for thread in started)
