"""When the default model learns, holds on, sits out and starts afresh."""

import functools
import gc

import cv2
import numpy as np
import psutil
import pytest

import uw_segmentation as uw
from uw_segmentation.media.demo import DemoScene


@functools.cache
def _ground(seed):
    return DemoScene(426, 240, seed=seed, nuisances=(), fish=0).frame(0).image


def ground(seed=0):
    return _ground(seed).copy()


def with_animal(image):
    return cv2.ellipse(image.copy(), ((200, 170), (70, 36), 10), (40, 150, 255), -1)


def play(segmenter, frame, count):
    return [segmenter.process(frame).metrics for _ in range(count)]


@pytest.mark.parametrize(('rest_time', 'frame_rate'), [(1, 30), (4, 30), (4, 5), (4, 60)])
def test_a_resting_animal_stays_for_the_rest_time(rest_time, frame_rate):
    segmenter = uw.create('gsm', rest_time=rest_time, frame_rate=frame_rate)
    play(segmenter, ground(), frame_rate)
    metrics = play(segmenter, with_animal(ground()), (rest_time + 2) * frame_rate)
    areas = np.array([each['largest_area_px'] for each in metrics])
    assert (areas[: rest_time * frame_rate] > 1800).all()
    assert not areas[(rest_time + 1) * frame_rate :].any()


def test_an_animal_in_the_first_frame_leaves_no_ghost():
    segmenter = uw.create('gsm')
    play(segmenter, with_animal(ground()), 30)
    assert play(segmenter, ground(), 20)[-1]['foreground_fraction'] == 0
    unspoilt = uw.create('gsm')
    play(unspoilt, ground(), 1)
    assert np.abs(segmenter.background().astype(int) - unspoilt.background())[152:188, 165:235].mean() < 4


@pytest.mark.parametrize('frame_rate', [5, 30, 60])
@pytest.mark.parametrize('change', [lambda image: ground(7)[::-1], lambda image: ground(7), lambda image: image[:200]])
def test_a_cut_or_a_new_size_is_reported_and_relearned(change, frame_rate):
    segmenter = uw.create('gsm', frame_rate=frame_rate)
    assert play(segmenter, ground(), 60)[-1]['valid']
    metrics = play(segmenter, change(ground()), 30)
    assert (metrics[0]['valid'], metrics[0]['learning']) == (0, 1)
    assert not any(each['valid'] and each['object_count'] for each in metrics)
    assert (metrics[-1]['valid'], metrics[-1]['learning']) == (1, 0)


def test_the_old_background_returns_with_the_old_scene():
    segmenter = uw.create('gsm')
    play(segmenter, ground(), 30)
    play(segmenter, ground(7)[::-1], 30)
    back = play(segmenter, with_animal(ground()), 3)
    assert [each['valid'] for each in back] == [1, 1, 1]
    assert back[-1]['largest_area_px'] > 1800


@pytest.mark.parametrize('level', [0, 255])
def test_a_blind_camera_is_not_clear_water_and_the_scene_is_kept(level):
    segmenter = uw.create('gsm')
    play(segmenter, ground(), 30)
    assert not any(each['valid'] for each in play(segmenter, np.full_like(ground(), level), 60))
    [back] = play(segmenter, with_animal(ground()), 1)
    assert (back['valid'], back['object_count']) == (1, 1)


@pytest.mark.parametrize('stamp_s', [0.5, 60], ids=['backwards', 'after a gap'])
def test_a_broken_stream_is_learned_anew(stamp_s):
    segmenter, frame = uw.create('gsm'), ground()
    assert [segmenter.process(frame, index * 10**8).metrics['valid'] for index in range(20)][-1]
    valid = [segmenter.process(frame, int(stamp_s * 1e9) + index * 10**8).metrics['valid'] for index in range(6)]
    assert valid == [1, 1, 1, 1, 1, 0]  # five could still be strays


@pytest.mark.parametrize('level', [0, 90])
def test_a_long_static_scene_leaves_no_denormal_and_no_garbage(level):
    # One frame of this clock ages the model by as much as 300 of a camera.
    segmenter, frame = uw.create('gsm', frame_rate=0.1), np.full((24, 32, 3), level, np.uint8)
    play(segmenter, ground()[120:144, :32], 10)
    play(segmenter, frame, 500)
    gc.collect()
    before = psutil.Process().memory_info().rss
    for _ in range(3000):
        segmenter.process(frame)
    assert psutil.Process().memory_info().rss - before < 1e6

    scene = segmenter._algorithm._scene
    parts = [scene, *(part for part in vars(scene).values() if hasattr(part, '__dict__'))]
    arrays = [each for part in parts for each in vars(part).values() if getattr(each, 'dtype', None) == np.float32]
    assert len(arrays) >= 5
    assert not any(((array != 0) & (np.abs(array) < np.finfo(np.float32).tiny)).any() for array in arrays)
