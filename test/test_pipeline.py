import dataclasses
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

import uw_segmentation as uw
from uw_segmentation.core import kernels
from uw_segmentation.media.demo import DemoScene
from uw_segmentation.methods.registry import METHODS

CONFIGURATIONS = [
    *((method, {}) for method in METHODS),
    *((method, {'preset': preset}) for method in ('gsm', 'kmeans') for preset in ('paper', 'pi')),
    ('gsm', {'preset': 'paper', 'spatial': 'mrf'}),
    ('gsm', {'spatial': 'n2cut', 'color': 'paper'}),
]
each_configuration = pytest.mark.parametrize(('method', 'parameters'), CONFIGURATIONS, ids=str)


@pytest.fixture(scope='module')
def frames():
    scene = DemoScene(800, 600)
    return [scene.frame(index).image for index in range(0, 24, 2)]


def masks(frames, method, **parameters):
    segmenter = uw.create(method, **parameters)
    return np.array([segmenter.process(frame).mask for frame in frames])


@each_configuration
def test_degenerate_frames_give_a_valid_mask_and_finite_metrics(method, parameters):
    random, segmenter, names = np.random.default_rng(0), uw.create(method, **parameters), set()
    for shape in [(1, 1, 3), (1, 1), (1, 700, 3), (700, 1, 3), (2, 3, 1), (23, 22, 3), (333, 97), (97, 333, 3)]:
        flat = [np.full(shape, level, np.uint8) for level in (0, 255, 128)]
        for frame in [*flat, *flat, *random.integers(256, size=(6, *shape), dtype=np.uint8)]:
            result = segmenter.process(frame)
            assert (result.mask.shape, result.mask.dtype) == (shape[:2], np.uint8)
            assert np.isin(result.mask, (0, 255)).all()
            assert np.isfinite(list(result.metrics.values())).all()
            names.add(tuple(result.metrics))
        assert segmenter.corrected(frame).shape == (*shape[:2], 3)
    assert names == {segmenter.metric_names}


@pytest.fixture
def banded(monkeypatch):
    """Makes small frames worth splitting, on any machine. Collects the kernels that were handed to other threads."""
    names = set()

    class Pool(ThreadPoolExecutor):
        def submit(self, band_kernel, *arguments):
            names.add(band_kernel.__name__)
            return super().submit(band_kernel, *arguments)

    with Pool(6) as pool:
        monkeypatch.setattr(kernels, '_PIXELS_PER_THREAD', 1)
        monkeypatch.setattr(kernels, 'core_count', lambda: 7)
        monkeypatch.setattr(kernels, '_pool', lambda _: pool)
        yield names


@each_configuration
def test_masks_depend_neither_on_threads_nor_on_a_neighbour(frames, banded, method, parameters):
    alone = masks(frames, method, threads=1, **parameters)
    assert alone.any()
    assert not banded
    with ThreadPoolExecutor(2) as pool:
        for together in pool.map(lambda threads: masks(frames, method, threads=threads, **parameters), (0, 3)):
            assert np.array_equal(together, alone)
    if method in ('gsm', 'kmeans') and not parameters:
        assert banded >= {'_shrink', '_upsample'}
    if (method, parameters.get('preset')) == ('gsm', 'paper'):
        assert '_compare_and_learn' in banded


def test_validity_says_why(frames):
    segmenter = uw.create('gsm')
    results = [segmenter.process(frame) for frame in (*frames, frames[0] * 0, frames[0] | 255)]
    reasons = [results[index].validity for index in (0, -3, -2, -1)]
    assert reasons == [uw.Validity.LEARNING, uw.Validity.VALID, uw.Validity.BLACKED_OUT, uw.Validity.DAZZLED]
    assert all(result.metrics['valid'] == (result.validity is uw.Validity.VALID) for result in results)


@pytest.mark.parametrize('method', ['gsm', 'kmeans', 'network'])
def test_confidence_is_high_where_the_mask_is_and_asking_changes_nothing(frames, method):
    segmenter = uw.create(method)
    for frame in frames:
        mask, confidence = segmenter.process(frame).mask, segmenter.confidence()
    assert np.array_equal(mask, masks(frames, method)[-1])
    assert (confidence.dtype, confidence.min() >= 0, confidence.max() <= 1) == (np.float32, True, True)
    inside = cv2.resize(mask, confidence.shape[::-1], interpolation=cv2.INTER_AREA) > 127
    assert confidence[inside].mean() > 0.7 > 0.3 > confidence[~inside].mean()
    segmenter.reset()
    assert segmenter.confidence() is None


def test_every_public_name_loads_and_none_loads_with_the_package():
    assert all(getattr(uw, name).__name__ == name for name in uw.__all__)
    code = 'import sys, uw_segmentation; print({"numba", "cv2", "numpy"} & set(sys.modules))'
    assert subprocess.run([sys.executable, '-c', code], capture_output=True, text=True).stdout == 'set()\n'


@pytest.mark.parametrize('method', ['gsm', 'kmeans', 'network', 'mog2'])
def test_reset_forgets_everything_and_no_array_is_written_to(frames, method):
    segmenter, originals = uw.create(method), [frame.copy() for frame in frames]
    kept = [segmenter.process(frame).mask for frame in frames]
    segmenter.reset()
    assert np.array_equal([segmenter.process(frame).mask.copy() for frame in frames], kept)
    assert np.array_equal(frames, originals)


def test_strided_frames_and_regular_stamps_change_nothing(frames):
    segmenter = uw.create('gsm')
    stamped = [segmenter.process(np.asfortranarray(f), 10**18 + n * 10**9 // 30).mask for n, f in enumerate(frames)]
    assert np.array_equal(stamped, masks(frames, 'gsm'))


@pytest.mark.parametrize('frame', [None, np.zeros((4, 4), np.float32), np.zeros((4, 4, 4), np.uint8), np.uint8([[]])])
def test_a_wrong_frame_is_named(frame):
    with pytest.raises(ValueError, match='frame accepts'):
        uw.create('gsm').process(frame)


def test_the_early_mask_is_the_results(frames):
    segmenter, early = uw.create('gsm'), []
    late = [segmenter.process(frame, on_mask=lambda mask: early.append(mask.copy())).mask for frame in frames]
    assert np.array_equal(early, late)
    assert np.array_equal(late, masks(frames, 'gsm'))


def test_a_live_change_keeps_the_background(frames):
    segmenter = uw.create('gsm')
    for frame in frames:
        segmenter.process(frame)
    segmenter.configure(dataclasses.replace(segmenter.settings, beta=20, spatial='n2cut', camera_motion=False))
    assert segmenter.process(frames[-1]).metrics['valid']


@pytest.mark.parametrize('method', ['gsm', 'kmeans'])
@pytest.mark.parametrize('paint', [255, 1, (0, 0, 255), (0, 0, 0, 255)], ids=['white', 'ones', 'red', 'a layer'])
def test_nothing_counts_under_the_ignore_mask(frames, tmp_path, method, paint):
    drawing = np.zeros((60, 80, np.size(paint)), np.uint8)
    drawing[:, :40] = paint
    cv2.imwrite(str(tmp_path / 'gripper.png'), drawing)
    free, ignoring = masks(frames, method)[-1], masks(frames, method, ignore_mask=tmp_path / 'gripper.png')[-1]
    assert free[:, :400].any()
    assert not ignoring[:, :400].any()
    assert ignoring[:, 400:].any()
    assert (ignoring != free)[:, 400:].mean() < 0.02


def test_a_gripper_fixed_to_a_moving_camera_disturbs_nothing(tmp_path):
    scene, drawing = DemoScene(nuisances=['cruise'], fish=0), np.zeros((360, 640), np.uint8)
    drawing[200:, 150:450] = 255
    cv2.imwrite(str(tmp_path / 'gripper.png'), drawing)
    gripper = cv2.resize(np.random.default_rng(0).integers(256, size=(30, 50, 3), dtype=np.uint8), (640, 360))
    segmenter = uw.create('gsm', ignore_mask=tmp_path / 'gripper.png')
    metrics = [segmenter.process(cv2.copyTo(gripper, drawing, scene.frame(n).image)).metrics for n in range(60)][15:]
    assert all(each['valid'] and each['foreground_fraction'] < 0.001 for each in metrics)
    assert np.mean([each['camera_dx_px'] for each in metrics]) == pytest.approx(-1.92, abs=0.1)


def test_a_missing_ignore_mask_is_named():
    with pytest.raises(ValueError, match=r'ignore_mask.*nowhere\.png'):
        uw.create('gsm', ignore_mask='nowhere.png')


@pytest.mark.parametrize(('method', 'make'), [('mog2', 'MOG2'), ('knn', 'KNN')])
def test_the_video_baselines_are_opencvs(frames, method, make):
    model = getattr(cv2, f'createBackgroundSubtractor{make}')(detectShadows=False)
    theirs = [model.apply(frame) for frame in frames]
    # KNN picks its samples at random.
    assert (masks(frames, method)[-1] != theirs[-1]).mean() <= (0.05 if method == 'knn' else 0)


_AFTER_WARM_UP = """
import sys, numpy as np, uw_segmentation as uw
from uw_segmentation.media.demo import DemoScene
from uw_segmentation.pipeline import warm_up

def compiled():
    modules = [module for name, module in sys.modules.items() if name.startswith('uw_segmentation')]
    return {(name, str(s)) for m in modules for name, f in vars(m).items() for s in getattr(f, 'signatures', ())}

method = sys.argv[1]
warm_up(method)
before = compiled()
assert '_divide' in dict(before)  # it runs only when two animals touch
scene = DemoScene(nuisances=['hover', 'cruise', 'lights'], frame_rate=5)
for parameters in ({}, {'preset': 'paper'}, {'working_size': 0}, {'frame_rate': 5}):
    segmenter = uw.create(method, **parameters)
    for index in range(20):
        frame = scene.frame(index).image
        segmenter.process(frame if index < 16 else frame[::-1, :, 1]).objects
        segmenter.corrected(frame), segmenter.background()
assert before
assert compiled() == before, compiled() - before
"""


@pytest.mark.parametrize('method', ['gsm', 'kmeans'])
def test_nothing_compiles_after_the_warm_up(method):
    done = subprocess.run([sys.executable, '-c', _AFTER_WARM_UP, method], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, '')
