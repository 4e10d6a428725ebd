import struct
from fractions import Fraction

import av
import numpy as np
import pytest
from recorded import cut, number_of, numbered, read, write_video

from uw_segmentation.media.recording import Recording
from uw_segmentation.media.settings import DecodeSettings

FRAMES = numbered(40)
# With AVX-512, x264's macroblock tree gives other bytes now and then for the same frames.
B_FRAMES = {'g': '10', 'x264-params': 'b-adapt=0:scenecut=0:mbtree=0'}
KINDS = [
    ('a.mp4', 'libx264'),
    ('a.mp4', 'libx265'),
    ('a.mov', 'prores'),
    ('a.mkv', 'libx264'),
    ('a.mkv', 'ffv1'),
    ('a.avi', 'libx264'),
    ('a.avi', 'mjpeg'),
    ('a.ts', 'libx264'),
]


def streamable(tmp_path, name, codec):
    muxing = {'movflags': 'faststart'} if name.endswith(('.mp4', '.mov')) else {}
    return write_video(tmp_path / name, FRAMES, codec, options=B_FRAMES if codec == 'libx264' else None, muxing=muxing)


def packet_spans(path):
    block_header = 4 * (path.suffix == '.mkv')  # FFmpeg's position is that of the header, and its size leaves it out
    with av.open(str(path)) as container:
        return [(packet.pos + block_header, packet.size) for packet in container.demux(video=0) if packet.size]


@pytest.mark.parametrize(('name', 'codec'), KINDS)
def test_every_frame_comes_in_order_with_its_stamp(tmp_path, name, codec):
    frames, source = read(write_video(tmp_path / name, FRAMES, codec, options=B_FRAMES if codec == 'libx264' else None))
    assert [number_of(frame.image) for frame in frames] == list(range(40))
    assert [frame.stamp_ns for frame in frames] == [index * 10**8 for index in range(40)]
    assert not source.problems


def test_a_tag_that_is_not_utf8_does_no_harm(tmp_path):
    path = write_video(tmp_path / 'a.mp4', FRAMES, tags={'title': 'plongee'})
    path.write_bytes(path.read_bytes().replace(b'plongee', b'plong\xe9e'))
    frames, source = read(path)
    assert (len(frames), source.problems) == (len(FRAMES), [])


@pytest.mark.parametrize(
    ('name', 'codec', 'options', 'stamps', 'rate'),
    [
        ('a.h264', 'libx264', B_FRAMES, 'video', 10),
        ('a.hevc', 'libx265', None, 'video', 10),
        ('a.hevc', 'libx265', {'x265-params': 'vui-timing-info=0'}, 'frame_rate', 30),
        ('a.mjpeg', 'mjpeg', None, 'frame_rate', 30),
    ],
)
def test_a_bare_stream_has_its_own_frame_rate_if_it_tells_one(tmp_path, name, codec, options, stamps, rate):
    frames, source = read(write_video(tmp_path / name, FRAMES, codec, options=options))
    assert [number_of(frame.image) for frame in frames] == list(range(40))
    assert [frame.stamp_ns for frame in frames] == pytest.approx([index * 1e9 / rate for index in range(40)], abs=1)
    assert (source.stamps, source.problems) == (stamps, [])


@pytest.mark.parametrize(
    ('name', 'codec', 'options'),
    [
        ('a.mp4', 'libx264', B_FRAMES),
        ('a.mkv', 'libx265', {'x265-params': 'b-adapt=0:scenecut=0'}),
        ('a.mp4', 'mpeg4', {'bf': '2', 'qmax': '2'}),
    ],
)
@pytest.mark.parametrize('steps_ms', [[2000], [100, 100, 100, 100, 3000]], ids=['time-lapse', 'bursts'])
def test_b_frames_may_lie_seconds_before_the_picture_that_they_refer_to(tmp_path, name, codec, options, steps_ms):
    times_ms = [0, *np.cumsum(np.resize(steps_ms, 19)).tolist()]
    frames, source = read(write_video(tmp_path / name, FRAMES[:20], codec, times_ms, options))
    assert [frame.problem for frame in frames if frame.image is None] == []
    assert [(number_of(frame.image), frame.stamp_ns // 10**6) for frame in frames] == list(enumerate(times_ms))
    assert not source.problems


@pytest.mark.parametrize('name', ['a.mp4', 'a.mkv'])
def test_uneven_timestamps_are_kept(tmp_path, name):
    times_ms = [0, 40, 50, 300, 333, 2000, 2100, 2200]
    frames, source = read(write_video(tmp_path / name, FRAMES[:8], times_ms=times_ms))
    assert [frame.stamp_ns for frame in frames] == [ms * 10**6 for ms in times_ms]
    assert not source.problems


@pytest.mark.parametrize(('name', 'codec'), KINDS)
def test_a_selection_gives_the_same_frames_as_reading_everything(tmp_path, name, codec):
    path = write_video(tmp_path / name, FRAMES, codec, options=B_FRAMES if codec == 'libx264' else None)
    whole, _ = read(path)
    for start in (1.9, 2.0, 2.3):
        chosen, source = read(path, start=start, end=3.5, stride=3)
        assert [frame.index for frame in chosen] == list(range(round(start * 10), 35, 3))
        assert all(np.array_equal(frame.image, whole[frame.index].image) for frame in chosen)
        assert not source.problems


@pytest.mark.parametrize('threads', [1, 4])
@pytest.mark.parametrize('zeros', [False, True])
@pytest.mark.parametrize(('name', 'codec'), KINDS)
def test_a_cut_video_gives_its_whole_frames_and_says_so(tmp_path, name, codec, zeros, threads):
    path = streamable(tmp_path, name, codec)
    spans, (whole, _) = packet_spans(path), read(path)
    kept = len(cut(path, 0.61, zeros))
    frames, source = read(path, threads)
    good = [frame for frame in frames if frame.image is not None]
    assert len(good) >= sum(start + size <= kept for start, size in spans) - (name == 'a.ts')
    assert all(np.array_equal(frame.image, expected.image) for frame, expected in zip(good[:15], whole, strict=False))
    assert len(good) >= 15
    assert 'cut short' in source.problems[0]


@pytest.mark.parametrize('threads', [1, 4])
@pytest.mark.parametrize('lost', [10, 17])
@pytest.mark.parametrize('codec', ['libx264', 'mjpeg'])
def test_a_damaged_frame_keeps_its_place(tmp_path, codec, lost, threads):
    path = write_video(tmp_path / 'a.mp4', FRAMES, codec, options={'g': '1'})
    start, size = packet_spans(path)[lost]
    content = path.read_bytes()
    path.write_bytes(content[:start] + b'\x55' * size + content[start + size :])
    frames, _ = read(path, threads)
    assert [frame.index for frame in frames if frame.problem] == [lost]
    assert [number_of(frame.image) for frame in frames if not frame.problem] == [n for n in range(40) if n != lost]


def test_a_hole_in_a_matroska_file_is_reported(tmp_path):
    path = write_video(tmp_path / 'a.mkv', FRAMES, 'ffv1')
    content, (start, _) = path.read_bytes(), packet_spans(path)[15]
    path.write_bytes(content[: start - 14] + bytes(100) + content[start + 86 :])
    frames, source = read(path)
    assert number_of(frames[-1].image) == 39 > frames[-1].index
    assert 'a.mkv is damaged' in source.problems[0]


@pytest.mark.parametrize('zeros', [False, True])
def test_an_mp4_that_lost_its_index_is_named_as_such(tmp_path, zeros):
    path = write_video(tmp_path / 'a.mp4', FRAMES)
    cut(path, 0.7, zeros)
    with pytest.raises(ValueError, match=r'a\.mp4 is an MP4 that lost its index'):
        read(path)


def test_a_rotation_tag_is_applied(tmp_path):
    path = write_video(tmp_path / 'a.mp4', FRAMES[:3])
    upright, turned = (struct.pack('>5i', *(n << 16 for n in row)) for row in ((1, 0, 0, 0, 1), (0, -1, 0, 1, 0)))
    before, _, after = path.read_bytes().rpartition(upright)  # the track's display matrix
    path.write_bytes(before + turned + after)
    (frame, *_), _ = read(path)
    assert frame.image.shape == (64, 48, 3)
    assert frame.image[-20:].std() < 5 < frame.image[:20].std()  # anticlockwise: the flat left half is now below


def test_gopro_chapters_are_one_recording(tmp_path):
    tags = {'creation_time': '2024-05-06T07:08:09.000000Z'}
    for chapter, name in enumerate(['GX010007.MP4', 'GX020007.MP4']):
        write_video(tmp_path / name, FRAMES[20 * chapter :][:20], tags=tags, muxing={'write_tmcd': '1'})
    frames, source = read(tmp_path)
    assert [(frame.index, frame.stamp_ns) for frame in frames] == [(index, index * 10**8) for index in range(40)]
    assert (frames[25].file.name, frames[25].file_offset_s) == ('GX020007.MP4', 0.5)
    assert frames[25].clock_ns == 1714979289 * 10**9 + 25 * 10**8
    assert not source.problems


def test_a_missing_or_broken_chapter_costs_only_itself(tmp_path):
    for name in ('GX010007.MP4', 'GX030007.MP4', 'GX040007.MP4'):
        write_video(tmp_path / name, FRAMES[:10])
    cut(tmp_path / 'GX040007.MP4', 0.5)
    frames, source = read(tmp_path)
    assert len(frames) == 20
    assert 'Chapter 02' in source.problems[0]
    assert 'lost its index' in source.problems[1]


def test_a_longer_sound_track_is_no_sign_of_a_cut(tmp_path):
    for name in ('a.mkv', 'a.mp4'):
        with av.open(str(tmp_path / name), 'w') as container:
            sound, video = container.add_stream('aac', 8000), container.add_stream('mpeg4', 10)
            video.codec_context.width, video.codec_context.height = 64, 48
            for frame in FRAMES[:10]:
                container.mux(video.encode(av.VideoFrame.from_ndarray(frame, 'bgr24')))
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 24000), np.float32), 'fltp', 'mono')
            silence.sample_rate, silence.pts = 8000, 0
            container.mux([*sound.encode(silence), *sound.encode(None), *video.encode(None)])
        frames, source = read(tmp_path / name)
        assert (len(frames), source.problems) == (10, [])


def test_a_cut_at_any_byte_near_the_end_of_a_frame_costs_no_whole_frame(tmp_path):
    path = streamable(tmp_path, 'a.mkv', 'libx264')
    content, (start, size) = path.read_bytes(), packet_spans(path)[23]
    for extra in range(-5, 9):
        path.write_bytes(content[: start + size + extra])
        frames, source = read(path, 1)
        assert sum(frame.image is not None for frame in frames) == 23 + (extra >= 0)
        assert 'cut short' in source.problems[0]


class Pipe:
    """An output in which a recorder cannot go back to note the length."""

    def __init__(self, file):
        self.write, self.name = file.write, file.name


def record(path, frames, codec, options=None, unclosed=False, sound=False):
    """At 25 Hz, which every container allows."""
    with path.open('wb') as file, av.open(Pipe(file) if unclosed else file, 'w') as container:
        video = container.add_stream(codec, 25, {'g': '10', **(options or {})})
        video.codec_context.height, video.codec_context.width = frames[0].shape[:2]
        video.codec_context.qmax = 3
        audio = container.add_stream('mp2', 48000) if sound else None
        for index, frame in enumerate(frames):
            container.mux(video.encode(av.VideoFrame.from_ndarray(frame, 'bgr24')))
            if audio:
                silence = av.AudioFrame.from_ndarray(np.zeros((1, 3840), np.int16), 's16', 'stereo')
                silence.sample_rate, silence.pts = 48000, 1920 * index
                container.mux(audio.encode(silence))
        container.mux(video.encode(None))
    return path


LARGE_FRAMES = numbered(40, (96, 192))
CHAINED = [
    ('a.mpg', 'mpeg2video', {'bf': '2'}),
    ('a.mpg', 'libx264', B_FRAMES),
    ('a.vob', 'libx264', B_FRAMES),
    ('a.wmv', 'wmv2', None),
    ('a.asf', 'libx264', B_FRAMES),
    ('a.ts', 'libx264', B_FRAMES),
    ('a.m2ts', 'mpeg2video', {'bf': '2'}),
    ('a.flv', 'libx264', B_FRAMES),
    ('a.mkv', 'libx264', B_FRAMES),
    ('a.avi', 'mpeg4', None),
]


@pytest.mark.filterwarnings('error')
@pytest.mark.parametrize('unclosed', [False, True])
@pytest.mark.parametrize('frames', [FRAMES, LARGE_FRAMES], ids=['frames share records', 'frames span records'])
@pytest.mark.parametrize(('name', 'codec', 'options'), CHAINED)
def test_a_whole_file_has_no_problem_whatever_it_declares(tmp_path, name, codec, options, frames, unclosed):
    sound = name != 'a.flv' and frames is LARGE_FRAMES
    got, source = read(record(tmp_path / name, frames, codec, options, unclosed, sound))
    assert [number_of(frame.image) for frame in got] == list(range(40))
    assert [frame.stamp_ns for frame in got] == [index * 40_000_000 for index in range(40)]
    assert not source.problems


@pytest.mark.parametrize('zeros', [False, True])
@pytest.mark.parametrize(('name', 'codec', 'options'), CHAINED)
def test_a_cut_shows_also_where_no_length_is_declared(tmp_path, name, codec, options, zeros):
    path = record(tmp_path / name, LARGE_FRAMES, codec, options, unclosed=True)
    cut(path, 0.613, zeros)
    frames, source = read(path)
    assert 18 < len(frames) < 30
    assert 'cut short' in source.problems[0]


def test_empty_sectors_after_the_end_of_a_program_stream_are_no_cut(tmp_path):
    path = record(tmp_path / 'a.mpg', LARGE_FRAMES, 'mpeg2video', {'bf': '2'})
    path.write_bytes(path.read_bytes() + b'\0\0\1\xb9' + bytes(8 * 2048 - 4))
    frames, source = read(path)
    assert ([number_of(frame.image) for frame in frames], source.problems) == (list(range(40)), [])


@pytest.mark.parametrize('filler', [b'\0', b'\xff'])
@pytest.mark.parametrize(('name', 'codec', 'options'), CHAINED)
def test_a_hole_is_reported_and_reading_goes_on(tmp_path, name, codec, options, filler):
    path = record(tmp_path / name, LARGE_FRAMES, codec, options)
    content, (whole, _) = path.read_bytes(), read(path)
    start, end = len(content) * 3 // 10, len(content) * 4 // 10
    path.write_bytes(content[:start] + filler * (end - start) + content[end:])
    frames, source = read(path)
    assert f'{name} is damaged' in source.problems[0]
    good = [frame for frame in frames if frame.image is not None]
    assert len(good) >= 18
    assert np.array_equal(good[-1].image, whole[-1].image)
    assert all(np.array_equal(frame.image, whole[round(frame.offset_s * 25)].image) for frame in good)


@pytest.mark.parametrize('name', ['a.ts', 'a.m2ts'])
def test_a_transport_stream_is_read_on_past_a_large_hole(tmp_path, name):
    path = record(tmp_path / name, LARGE_FRAMES, 'libx264', {'bf': '0'})
    content, (start, _) = path.read_bytes(), packet_spans(path)[15]
    path.write_bytes(content[:start] + bytes(192 * 188 * 8) + content[start:])
    frames, source = read(path)
    assert [(number_of(frame.image), frame.stamp_ns) for frame in frames[-20:]] == [
        (index, index * 40_000_000) for index in range(20, 40)
    ]
    assert source.problems == [f'{name} is damaged: {192 * 188 * 8} bytes after byte {start} were lost.']


@pytest.mark.parametrize(('name', 'codec'), [('a.mp4', 'mpeg4'), ('a.wmv', 'wmv2'), ('a.flv', 'flv')])
def test_zeros_within_one_frame_make_it_a_bad_frame(tmp_path, name, codec):
    path = record(tmp_path / name, LARGE_FRAMES, codec, {'g': '1'})
    content, start = path.read_bytes(), packet_spans(path)[17][0] + 3200  # past the first of a WMV file's records
    path.write_bytes(content[: start + 500] + bytes(512) + content[start + 1012 :])
    assert [frame.index for frame in read(path)[0] if frame.problem] == [17]


@pytest.mark.parametrize(
    ('name', 'format', 'sector'), [('a.mpg', 'vcd', '2324'), ('a.mpg', 'vcd', '2048'), ('a.ts', 'mpegts', '2324')]
)
def test_the_stuffing_of_a_constant_bit_rate_is_no_damage(tmp_path, name, format, sector):
    stuffing = {'minrate': '1000000', 'maxrate': '1000000', 'b': '1000000', 'bufsize': '327680'}
    for options in (stuffing, {}):  # in the video, or else in the container
        with av.open(str(tmp_path / name), 'w', format, {'muxrate': '1411200', 'packetsize': sector}) as container:
            video = container.add_stream('mpeg1video', 25, options)
            video.codec_context.width, video.codec_context.height = 64, 48
            for frame in [*(av.VideoFrame.from_ndarray(frame, 'bgr24') for frame in FRAMES), None]:
                container.mux(video.encode(frame))
        frames, source = read(tmp_path / name)
        assert ([frame.problem for frame in frames], source.problems) == ([''] * 40, [])


@pytest.mark.parametrize('name', ['a.mp4', 'a.mkv', 'a.ts', 'a.mpg', 'a.flv', 'a.h264'])
def test_a_video_above_the_size_limit_is_refused_when_it_is_opened(tmp_path, name):
    path = record(tmp_path / name, numbered(6, (16, 8208)), 'libx264', {'preset': 'ultrafast'})
    with pytest.raises(ValueError, match=f'^The frames of {name} are 8208×16, above the size limit of 8192×8192.$'):
        Recording(path)


def test_so_is_one_whose_size_only_a_decoder_can_tell(tmp_path):
    path = write_video(tmp_path / 'a.mjpeg', FRAMES[:2], 'mjpeg')
    content = path.read_bytes().replace(struct.pack('>HH', 48, 64), struct.pack('>HH', 16000, 16000))
    path.write_bytes(content.replace(b'\xff\xd9', b'U' * 2**20 + b'\xff\xd9'))  # enough bytes for such a picture
    with pytest.raises(ValueError, match='above the size limit'):
        Recording(path)


def test_uneven_times_are_kept_in_a_program_stream_with_b_frames(tmp_path):
    times_ms = [100 * (index + 6 * (index // 4)) for index in range(12)]
    path = write_video(tmp_path / 'a.mpg', LARGE_FRAMES[:12], times_ms=times_ms, options=B_FRAMES | {'crf': '5'})
    frames, source = read(path)
    assert [(number_of(frame.image), frame.stamp_ns // 10**6) for frame in frames] == list(enumerate(times_ms))
    assert not source.problems


def test_a_program_stream_keeps_its_times_wherever_the_records_divide_its_frames(tmp_path):
    """With records this small, some of them begin within a frame's start code."""
    for record_bytes in (180, 200, 230):
        muxing = {'packetsize': str(record_bytes)}
        frames, source = read(write_video(tmp_path / 'a.mpg', numbered(120, (16, 32)), options=B_FRAMES, muxing=muxing))
        assert ([frame.stamp_ns for frame in frames], source.problems) == ([index * 10**8 for index in range(120)], [])


@pytest.mark.parametrize(('rotate', 'expected'), [(0, Fraction(4, 3)), (90, Fraction(3, 4))])
def test_the_containers_pixel_shape_overrules_the_codecs(tmp_path, rotate, expected):
    path = tmp_path / 'a.mp4'
    square, wide = (b'pasp' + struct.pack('>II', *shape) for shape in ((1, 1), (4, 3)))
    with av.open(str(path), 'w') as container:
        video = container.add_stream('mpeg4', 10)
        video.codec_context.width, video.codec_context.height, video.codec_context.sample_aspect_ratio = (
            64,
            48,
            Fraction(1),
        )
        container.mux([*video.encode(av.VideoFrame.from_ndarray(FRAMES[0], 'bgr24')), *video.encode(None)])
    path.write_bytes(path.read_bytes().replace(square, wide))
    assert [frame.pixel_aspect for frame in Recording(path, decoding=DecodeSettings(rotate=rotate)).frames()] == [
        expected
    ]


def test_a_damaged_dv_file_gives_no_scrambled_frame(tmp_path):
    path = record(tmp_path / 'a.dv', numbered(5, (576, 720)), 'dvvideo')
    content, (whole, source) = path.read_bytes(), read(path)
    assert (len(whole), source.problems) == (5, [])
    third = len(content) * 2 // 5
    path.write_bytes(content[:third] + bytes(4096) + content[third + 4096 :])
    frames, source = read(path)
    assert 'a.dv is damaged' in source.problems[0]
    good = [frame.image for frame in frames if frame.image is not None]
    assert good
    assert all(any(np.array_equal(image, frame.image) for frame in whole) for image in good)


def test_zeros_anywhere_in_a_wmv_file_of_small_frames_show(tmp_path):
    path = record(tmp_path / 'a.wmv', numbered(80, (16, 32)), 'wmv2')
    content = path.read_bytes()
    for start in range(4096, 4096 + 3200, 200):  # all over one of its records
        path.write_bytes(content[:start] + bytes(600) + content[start + 600 :])
        frames, source = read(path)
        assert source.problems or any(frame.problem for frame in frames)
