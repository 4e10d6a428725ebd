from fractions import Fraction

import av
import cv2
import numpy as np
import PIL.Image
import pytest
from recorded import DIVE_NS, messages, rows_of, swimming, uw_seg, write_images, write_mcap

FRAMES, _ = swimming(20, range(12, 15))
MINUTE_NS = 60 * 10**9
DATE_TAKEN, EXIF_SECTION = 0x9003, 0x8769


def overlay_of(input, *words):
    out = input.parent / 'out'
    assert uw_seg('run', input, '--method', 'mog2', '--overlay', '--out', out, *words) == 0
    return av.open(str(out / 'overlay.mp4'))


def bag_at(path, stamps):
    rows = messages(FRAMES, stamps=stamps)
    return write_mcap(path, [(topic, kind, at, data) for (topic, kind, _, data), at in zip(rows, stamps, strict=True)])


@pytest.mark.parametrize('kind', ['photographs', 'bag'])
def test_a_time_lapse_has_its_events_in_real_time_and_a_short_overlay(tmp_path, kind):
    input = tmp_path / 'lapse'
    if kind == 'bag':
        input = bag_at(tmp_path / 'lapse.mcap', [DIVE_NS + minute * MINUTE_NS for minute in range(20)])
    else:
        input.mkdir()
        for minute, frame in enumerate(FRAMES):
            exif = PIL.Image.Exif()
            exif.get_ifd(EXIF_SECTION)[DATE_TAKEN] = f'2026:06:01 08:{minute:02}:00'
            PIL.Image.fromarray(frame[..., ::-1]).save(input / f'{minute}.jpg', exif=exif, quality=95)
    with overlay_of(input) as video:
        assert [frame.time for frame in video.decode()] == pytest.approx(np.arange(20) / 4)
    events = rows_of(tmp_path / 'out' / 'events.csv')
    assert [(float(event['start_s']), float(event['end_s'])) for event in events] == [(720, 900)]


def test_a_stream_keeps_its_pause(tmp_path):
    offsets_ns = [index * 10**8 + (index >= 10) * MINUTE_NS for index in range(20)]
    with overlay_of(bag_at(tmp_path / 'dive.mcap', [DIVE_NS + offset for offset in offsets_ns])) as video:
        assert [frame.time for frame in video.decode()] == pytest.approx(np.array(offsets_ns) / 1e9)


@pytest.mark.parametrize(('rotate', 'expected'), [(0, Fraction(4, 3)), (90, Fraction(3, 4))])
def test_the_pixel_shape_is_kept(tmp_path, rotate, expected):
    with av.open(str(tmp_path / 'hdv.mp4'), 'w') as container:
        stream = container.add_stream('libx264', 10)
        codec = stream.codec_context
        codec.width, codec.height, codec.sample_aspect_ratio = 96, 72, Fraction(4, 3)
        for frame in (*(av.VideoFrame.from_ndarray(frame, 'bgr24') for frame in FRAMES[:3]), None):
            container.mux(stream.encode(frame))
    with overlay_of(tmp_path / 'hdv.mp4', '--rotate', rotate) as video:
        assert video.streams.video[0].sample_aspect_ratio == expected


def test_a_player_that_follows_the_tags_shows_the_true_colours(tmp_path):
    red, green, blue = 200, 60, 30
    with overlay_of(
        write_images(tmp_path / 'in', [np.full((720, 1280, 3), (blue, green, red), np.uint8)] * 3)
    ) as video:
        codec, frame = video.streams.video[0].codec_context, list(video.decode())[-1]
        bt601, limited, bt709 = 6, 1, 1
        assert (codec.colorspace, codec.color_range) == (bt601, limited)
        assert (codec.color_primaries, codec.color_trc) == (bt709, bt709)
    luma = 0.299 * red + 0.587 * green + 0.114 * blue
    expected = [16 + luma * 219 / 255, 128 + (blue - luma) / 1.772 * 224 / 255, 128 + (red - luma) / 1.402 * 224 / 255]
    assert [bytes(plane)[0] for plane in frame.planes] == pytest.approx(expected, abs=3)  # BT.709's luma is 9 lower


def test_a_large_photograph_is_shrunk_to_what_players_take(tmp_path):
    with overlay_of(write_images(tmp_path / 'in', [cv2.resize(FRAMES[13], (8192, 64))])) as video:
        assert [(frame.width, frame.height) for frame in video.decode()] == [(4096, 32)]
