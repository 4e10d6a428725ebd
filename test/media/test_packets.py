from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from functools import cache
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from recorded import DIVE_NS, FOXGLOVE, STEP_NS, messages, read, write_mcap

from uw_segmentation.media.images import Decoder
from uw_segmentation.media.packets import PacketDecoder, has_picture, undecodable
from uw_segmentation.media.settings import DecodeSettings
from uw_segmentation.media.source import Capture

COUNT = 80
GROUND = cv2.resize(np.random.default_rng(0).integers(256, size=(8, 36, 3), dtype=np.uint8), (288, 64))
ENCODERS = {'h264': 'libx264', 'h265': 'libx265', 'vp9': 'libvpx-vp9', 'av1': 'libsvtav1'}


@cache
def encoded(format, settings):
    """Each packet's place in the order of display, and its bytes. The camera pans, so that a loss shows."""
    name = ENCODERS[format]
    codec = av.CodecContext.create(name, 'w')
    codec.width, codec.height, codec.pix_fmt, codec.time_base = 128, 64, 'yuv420p', Fraction(1, 10)
    codec.thread_count = 1
    if format == 'vp9':
        codec.options = {'g': '20', 'keyint_min': '20', 'deadline': 'realtime', 'cpu-used': '8', 'lag-in-frames': '0'}
    elif format == 'av1':
        codec.options = {'g': '20', 'preset': '12', 'svtav1-params': 'pred-struct=1:lp=1'}
    else:
        common = 'keyint=20:scenecut=0:bframes=0:b-adapt=0:open-gop=0:repeat-headers=1:'
        own = 'mbtree=0:' if format == 'h264' else 'log-level=none:pools=none:'
        codec.options = {'preset': 'veryfast', f'{name[3:]}-params': common + own + settings}
    pictures = [av.VideoFrame.from_ndarray(GROUND[:, 2 * n : 2 * n + 128].copy(), 'bgr24') for n in range(COUNT)]
    for index, picture in enumerate(pictures):
        picture.pts = index
    packets = ((packet.pts, bytes(packet)) for picture in (*pictures, None) for packet in codec.encode(picture))
    # Under root, some releases of SVT-AV1 give the calling thread real-time priority for good, starving other jobs.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(list, packets).result()


def rows_for(format, settings=''):
    places, packets = zip(*encoded(format, settings), strict=True)
    return messages(packets, kind=FOXGLOVE, format=format, stamps=[DIVE_NS + place * STEP_NS for place in places])


def pictures_of(path, rows, threads=1):
    """Each frame's picture, or None, by its place in the stream that was sent."""
    frames, source = read(write_mcap(path, rows), threads)
    assert not source.problems
    return {round((frame.stamp_ns - DIVE_NS) / STEP_NS): frame.image for frame in frames}


def places_with_pictures(tmp_path, rows, received, threads=1):
    """Also checks that each is exactly the picture that comes when nothing is lost."""
    whole, got = pictures_of(tmp_path / 'all.mcap', rows), pictures_of(tmp_path / 'some.mcap', received, threads)
    assert [place for place, image in whole.items() if image is not None] == list(range(COUNT))
    assert [place for place, image in got.items() if image is not None and (image != whole[place]).any()] == []
    return [place for place, image in got.items() if image is not None]


@pytest.mark.parametrize('threads', [1, 3])
@pytest.mark.parametrize('format', ENCODERS)
@pytest.mark.parametrize(
    ('first', 'count', 'whole_again'),
    [(25, 1, 40), (25, 4, 40), (18, 4, 40), (20, 1, 40), (22, 15, 40), (22, 16, 40), (45, 20, 80), (37, 3, 40)],
)
def test_after_lost_packets_frames_are_bad_until_the_next_keyframe(
    tmp_path, format, first, count, whole_again, threads
):
    rows = rows_for(format)
    good = places_with_pictures(tmp_path, rows, rows[:first] + rows[first + count :], threads)
    assert good == [*range(first), *range(whole_again, COUNT)]


@pytest.mark.parametrize(
    ('format', 'settings'),
    [
        ('h264', 'bframes=3'),
        ('h264', 'bframes=2:open-gop=1:cqm=jvt:slices=2'),
        ('h264', 'interlaced=1:ref=4'),
        ('h265', 'bframes=3'),
        ('h265', 'bframes=3:open-gop=1:scaling-list=default:temporal-layers=2'),
    ],
)
@pytest.mark.parametrize('threads', [1, 3])
def test_no_loss_gives_a_wrong_picture_and_each_heals(tmp_path, format, settings, threads):
    rows = rows_for(format, settings)
    for first in (17, 18, 19, 20, 21, 26, 27):
        good = places_with_pictures(tmp_path, rows, rows[:first] + rows[first + 1 :], threads)
        assert {*range(12), *range(40, COUNT)} <= set(good)


@pytest.mark.parametrize('format', ['h264', 'h265'])
def test_a_damaged_message_spoils_the_frames_that_depend_on_it(tmp_path, format):
    rows = rows_for(format)
    received = [*rows[:25], (*rows[25][:3], rows[25][3][:20]), *rows[26:]]
    assert places_with_pictures(tmp_path, rows, received) == [*range(25), *range(40, COUNT)]
    frames, _ = read(tmp_path / 'some.mcap')
    assert (len(frames), 'lost' in frames[30].problem) == (COUNT, True)


@pytest.mark.parametrize('threads', [1, 3])
def test_a_damaged_picture_spoils_the_b_frames_that_are_shown_before_it(tmp_path, threads):
    places, packets = map(list, zip(*encoded('h264', 'bframes=3:slices=2'), strict=True))
    assert places[20:22] == [20, 24]
    packets[21] = packets[21].rpartition(b'\0\0\1')[0]  # its second slice is lost
    rows = messages(packets, kind=FOXGLOVE, format='h264', stamps=[DIVE_NS + place * STEP_NS for place in places])
    good = places_with_pictures(tmp_path, rows_for('h264', 'bframes=3:slices=2'), rows, threads)
    assert good == [*range(21), *range(40, COUNT)]


@pytest.mark.parametrize('threads', [1, 3])
def test_intra_refresh_is_joined_midway_and_heals_a_loss(tmp_path, threads):
    rows = rows_for('h264', 'intra-refresh=1:ref=1')
    # A sweep starts at every 20th frame, and takes 6 more to cross the 8 columns of macroblocks.
    assert places_with_pictures(tmp_path, rows, rows[5:], threads) == list(range(26, COUNT))
    assert read(tmp_path / 'some.mcap')[1].notes == ['Reading began at the first whole picture, after 21 messages.']
    assert places_with_pictures(tmp_path, rows, rows[:33] + rows[35:], threads) == [*range(33), *range(46, COUNT)]
    assert places_with_pictures(tmp_path, rows, rows[:43] + rows[44:], threads) == [*range(43), *range(66, COUNT)]


@pytest.mark.parametrize('by_steps', [-36_000, -16, 16, 20])
@pytest.mark.parametrize('format', ENCODERS)
def test_a_stray_stamp_is_no_loss(tmp_path, format, by_steps):
    stamps = [DIVE_NS + (index + by_steps * (index == 45)) * STEP_NS for index in range(COUNT)]
    rows = messages([packet for _, packet in encoded(format, '')], kind=FOXGLOVE, format=format, stamps=stamps)
    assert places_with_pictures(tmp_path, rows_for(format), rows) == list(range(COUNT))


def test_parameter_sets_in_messages_of_their_own_are_not_frames(tmp_path):
    packets, stamps = [], []
    for place, packet in encoded('h264', ''):
        parameters, start_code, keyframe = packet.partition(b'\0\0\1\x65')
        parts = [parameters, start_code + keyframe] if keyframe else [packet]
        packets, stamps = packets + parts, stamps + [DIVE_NS + place * STEP_NS] * len(parts)
    rows = messages(packets, kind=FOXGLOVE, format='h264', stamps=stamps)
    assert places_with_pictures(tmp_path, rows_for('h264'), rows) == list(range(COUNT))


@pytest.mark.parametrize('format', ['h264', 'h265'])
def test_a_file_recorded_from_a_lossy_link_shows_the_loss(tmp_path, format):
    bare = tmp_path / f'a.{"h264" if format == "h264" else "hevc"}'
    bare.write_bytes(b''.join(packet for _, packet in encoded(format, '')))
    with av.open(str(bare)) as source, av.open(str(tmp_path / 'a.mp4'), 'w') as copy:
        stream = copy.add_stream_from_template(source.streams.video[0])
        for index, packet in enumerate(packet for packet in source.demux() if packet.size):
            packet.stream, packet.time_base, packet.pts, packet.dts = stream, Fraction(1, 10), index, index
            packet.duration = 1
            if index not in (25, 26):
                copy.mux(packet)
    frames, _ = read(tmp_path / 'a.mp4')
    assert [frame.stamp_ns // STEP_NS for frame in frames if frame.problem] == list(range(27, 40))


@pytest.mark.parametrize('threads', [1, 3])
@pytest.mark.parametrize('format', ['h264', 'h265'])
def test_open_groups_of_pictures_are_joined_at_a_keyframe(tmp_path, format, threads):
    rows = rows_for(format, 'bframes=3:open-gop=1')
    for first, keyframe in ((5, 20), (25, 40)):
        assert places_with_pictures(tmp_path, rows, rows[first:], threads) == list(range(keyframe, COUNT))


def test_reference_lists_in_the_parameter_sets_are_followed(tmp_path):
    """Cameras' encoders put them there, which x265 does only in a second pass."""
    settings = f'bframes=3:bitrate=50:multi-pass-opt-rps=1:stats={tmp_path / "stats"}:pass='
    encoded('h265', f'{settings}1')
    rows = rows_for('h265', f'{settings}2')
    good = places_with_pictures(tmp_path, rows, rows[:21] + rows[22:])
    assert good == [*range(21), *range(40, COUNT)]


def test_a_live_stream_gets_each_verdict_with_its_packet():
    decoder, verdicts = PacketDecoder.for_topic('h264', Decoder(DecodeSettings()), threads=1), []
    for place, packet in encoded('h264', '')[:45]:
        if place == 30:
            decoder.mark_loss()
        (capture,) = decoder.feed(av.Packet(packet), Capture(Path('live'), place, undecodable))
        verdicts.append((capture.stamp_ns, has_picture(capture)))
    assert verdicts == [(place, not 30 <= place < 40) for place in range(45)]
    assert decoder.flush() == []


@pytest.mark.parametrize('full_range', [False, True])
@pytest.mark.parametrize(
    ('matrix', 'red_weight', 'blue_weight'),
    [('smpte170m', 0.299, 0.114), ('bt709', 0.2126, 0.0722), ('bt2020nc', 0.2627, 0.0593)],
)
def test_colours_follow_the_streams_matrix_and_range(tmp_path, matrix, red_weight, blue_weight, full_range):
    blue, green, red = 40, 190, 230
    luma = red_weight * red + blue_weight * blue + (1 - red_weight - blue_weight) * green
    chroma = np.array([(blue - luma) / (2 - 2 * blue_weight), (red - luma) / (2 - 2 * red_weight)])
    levels = (luma, *(128 + chroma)) if full_range else (16 + luma * 219 / 255, *(128 + chroma * 224 / 255))
    planes = np.repeat(np.round(levels).astype(np.uint8), [32 * 32, 16 * 16, 16 * 16]).reshape(48, 32)
    codec = av.CodecContext.create('libx264', 'w')
    codec.width, codec.height, codec.pix_fmt, codec.time_base = 32, 32, 'yuv420p', Fraction(1, 10)
    codec.options = {'x264-params': f'qp=1:colormatrix={matrix}:fullrange={"on" if full_range else "off"}'}
    packets = [*codec.encode(av.VideoFrame.from_ndarray(planes, 'yuv420p')), *codec.encode(None)]
    (frame,), _ = read(write_mcap(tmp_path / 'a.mcap', messages(map(bytes, packets), kind=FOXGLOVE, format='h264')))
    assert frame.image[16, 16].tolist() == pytest.approx([blue, green, red], abs=3)
