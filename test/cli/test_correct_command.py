import os
from pathlib import Path

import av
import cv2
import numpy as np
import PIL.Image
import pytest
from recorded import DIVE_NS, messages, read, snapshot, uw_seg, write_images, write_mcap, write_video

import uw_segmentation as uw

SCENE = cv2.resize(
    np.random.default_rng(0).integers((90, 80, 15), (150, 130, 45), (6, 8, 3)).astype(np.uint8), (96, 72)
)
CORRECTED = uw.ColorCorrector().process(SCENE)
DATE_TAKEN, ORIENTATION, EXIF_SECTION, GPS_SECTION, LATITUDE = 0x9003, 0x0112, 0x8769, 0x8825, 2


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def correct(*words):
    return uw_seg('correct', *words, '--out', 'out', '--jobs', 1)


def is_corrected(image, expected=CORRECTED):
    return cv2.absdiff(image, expected).mean() < 0.4 * cv2.absdiff(SCENE, CORRECTED).mean()


def test_a_video_keeps_its_times_and_its_date():
    times_ms = [0, 100, 150, 400, 500, 2500, 2600]
    video = write_video(Path('a.mkv'), [SCENE] * 7, times_ms=times_ms, tags={'creation_time': '2026-06-01T08:00:00Z'})
    os.utime(video, (1e9, 1e9))
    assert correct(video) == 0
    (originals, _), (copies, source) = read(video), read('out/a.mp4')
    assert [(one.stamp_ns, one.clock_ns) for one in copies] == [(one.stamp_ns, one.clock_ns) for one in originals]
    assert all(is_corrected(frame.image) for frame in copies)
    assert (source.problems, Path('out/a.mp4').stat().st_mtime) == ([], 1e9)


@pytest.mark.parametrize('name', ['a.mp4', 'a.ts'])
def test_the_sound_stays_with_its_pictures(name):
    with av.open(name, 'w') as container:
        pictures, sound = container.add_stream('libx264', 10), container.add_stream('aac', 8000, layout='mono')
        pictures.codec_context.width, pictures.codec_context.height = 96, 72
        samples = np.sin(np.arange(24000, dtype=np.float32) / 3) * (np.arange(24000) >= 16000)  # a tone from 2 s on
        tone = av.AudioFrame.from_ndarray(samples[np.newaxis], 'fltp', 'mono')
        tone.sample_rate, tone.pts = 8000, 0
        for frame in (*(av.VideoFrame.from_ndarray(SCENE, 'bgr24') for _ in range(30)), None):
            container.mux(pictures.encode(frame))
        container.mux([*sound.encode(tone), *sound.encode(None)])
    assert correct(name, '--start', 1) == 0
    with av.open('out/a.mp4') as copy:
        assert copy.streams.video[0].duration * copy.streams.video[0].time_base == pytest.approx(2)
        loud_s = [frame.time for frame in copy.decode(audio=0) if abs(frame.to_ndarray()).mean() > 0.3]
    assert (loud_s[0], loud_s[-1]) == pytest.approx((1, 1.9), abs=0.15)


@pytest.mark.parametrize('scene', [SCENE, SCENE[..., 1].copy()], ids=['colour', 'mono'])
def test_a_bag_becomes_a_dated_video(scene):
    assert correct(write_mcap(Path('dive.mcap'), messages([scene] * 4))) == 0
    frames, _ = read('out/dive.mp4')
    assert (frames[0].clock_ns // 10**9, frames[-1].stamp_ns) == (DIVE_NS // 10**9, 3 * 10**8)


def test_photographs_keep_their_formats_and_tags_and_stand_upright():
    Path('reef').mkdir()
    names = ['0.JPG', '1.png', '2.tif', '3.webp']
    for minute, name in enumerate(names):
        exif = PIL.Image.Exif()
        exif[EXIF_SECTION], exif[GPS_SECTION] = (
            {DATE_TAKEN: f'2026:06:01 08:0{minute}:00'},
            {LATITUDE: (63.0, 26.0, 1.5)},
        )
        exif[ORIENTATION] = 6
        PIL.Image.fromarray(np.rot90(SCENE)[..., ::-1]).save(f'reef/{name}', exif=exif.tobytes(), quality=95)
    assert correct('reef') == 0
    (originals, _), (copies, _) = read('reef'), read('out/reef')
    assert [(one.file.name, one.clock_ns) for one in copies] == [(one.file.name, one.clock_ns) for one in originals]
    for original, copy in zip(originals, copies, strict=True):
        assert copy.clock_ns
        assert is_corrected(copy.image, uw.ColorCorrector().process(original.image))
        with PIL.Image.open(copy.file) as opened:
            assert opened.getexif().get_ifd(GPS_SECTION)[LATITUDE] == (63, 26, 1.5)


def test_it_resumes_and_replaces_only_its_own_files_on_request(capsys):
    write_video(Path('dives/one/a.mp4'), [SCENE] * 2)
    assert correct('.') == 0
    first = snapshot(Path('out'))[Path('out/a.mp4')]
    write_video(Path('dives/another/a.mp4'), [SCENE] * 3)
    assert correct('.') == 0
    assert (snapshot(Path('out'))[Path('out/a.mp4')], len(read('out/another_a.mp4')[0])) == (first, 3)
    assert correct('dives', '--color', 'paper') == 1
    assert "color='auto', not 'paper'" in capsys.readouterr().err
    Path('out/a.mp4').write_text('edited')
    assert correct('dives/one', '--color', 'paper', '--overwrite') == 0
    assert Path('out/kept-1/a.mp4').read_text() == 'edited'
    assert correct('.', '--overwrite') == 0
    assert {path.name for path in Path('out').iterdir()} == {'a.mp4', 'another_a.mp4', 'corrected.json', 'kept-1'}


def test_an_original_is_never_replaced(capsys):
    write_video(Path('out/a.mp4'), [SCENE] * 2)
    write_images(Path('out/reef'), [SCENE])
    before = snapshot(Path('out'))
    assert correct('out/a.mp4', '--overwrite') == correct('out/reef', '--overwrite') == 1
    assert correct(write_video(Path('a.mkv'), [SCENE]), '--overwrite') == 1
    assert snapshot(Path('out')) == before


def test_a_broken_photograph_is_named_and_the_others_are_written(capsys):
    write_images(Path('reef'), [SCENE, SCENE[..., 0], SCENE])
    Path('reef/2.png').write_text('broken')
    assert correct('reef') == correct('absent.mp4') == 1
    assert '2.png' in capsys.readouterr().err
    assert sorted(path.name for path in Path('out/reef').iterdir()) == ['0.png', '1.png']
