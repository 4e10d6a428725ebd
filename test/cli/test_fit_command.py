import re
import subprocess
import sys
from importlib.util import find_spec

import cv2
import numpy as np
import pytest

import uw_segmentation as uw
from uw_segmentation.cli.main import main
from uw_segmentation.evaluation.scores import Confusion
from uw_segmentation.media.demo import DemoScene

needs_pytorch = pytest.mark.skipif(not find_spec('torch'), reason='needs PyTorch: pip install ".[train]"')


@pytest.fixture
def folder(tmp_path):
    for name in ('images', 'masks'):
        (tmp_path / name).mkdir()
    for seed in range(6):
        frame = DemoScene(320, 180, seed=seed).frame(0)
        cv2.imwrite(str(tmp_path / f'images/dive_{seed}.jpg'), frame.image)
        cv2.imwrite(str(tmp_path / f'masks/dive_{seed}.png'), frame.not_water)
    return tmp_path


def command(folder, out='judge.npz'):
    return ['fit', str(folder / 'images'), str(folder / 'masks'), '--out', str(folder / out)]


def fit(folder, *options, out='judge.npz'):
    return main([*command(folder, out), *options])


def held_out_scores(capsys):
    return [float(score) for score in re.search(r'mIoU: ([\d.]+) .* ([\d.]+)\)', capsys.readouterr().out).groups()]


@needs_pytorch
def test_a_judge_fitted_from_nothing_segments_another_scene(folder, capsys):
    assert fit(folder, '--epochs', '300') == 0
    assert held_out_scores(capsys)[0] > 0.8
    frame = DemoScene(seed=9).frame(0)
    mask = uw.create('kmeans', judge=folder / 'judge.npz').process(frame.image).mask
    assert Confusion.of(mask, frame.not_water).scores()['miou'] > 0.8


@needs_pytorch
def test_going_on_from_the_shipped_judge_keeps_what_it_knows(folder, capsys):
    assert fit(folder, '--epochs', '3', '--start', 'fitted') == 0
    ours, shipped = held_out_scores(capsys)
    assert ours > shipped - 0.01 > 0.9


@needs_pytorch
def test_the_seed_decides_the_judge(folder):
    layers = []
    for seed in '112':
        assert fit(folder, '--epochs', '2', '--seed', seed, out='new/judge.npz') == 0
        with np.load(folder / 'new/judge.npz') as archive:
            layers.append(archive['tile_in'].tobytes())
    assert layers[0] == layers[1] != layers[2]


@pytest.mark.parametrize(('value', 'complaint'), [(0, 'no foreground'), (255, 'no water')])
@needs_pytorch
def test_masks_of_one_class_are_refused(folder, capsys, value, complaint):
    for mask in (folder / 'masks').iterdir():
        cv2.imwrite(str(mask), np.full((180, 320), value, np.uint8))
    assert fit(folder) == 1
    assert complaint in capsys.readouterr().err
    assert not (folder / 'judge.npz').exists()


@needs_pytorch
def test_bad_input_is_named_before_fitting(folder, capsys):
    assert fit(folder, out='masks') == 1
    assert 'is a folder' in capsys.readouterr().err
    assert fit(folder, '--start', 'paper') == 1
    assert re.search('start accepts fitted or a file .*paper cannot be read', capsys.readouterr().err)
    (folder / 'images/dive_3.jpg').write_bytes(b'broken')
    assert fit(folder) == 1
    assert 'dive_3.jpg cannot be read' in capsys.readouterr().err


@needs_pytorch
def test_one_thread_means_one_thread(folder, monkeypatch):
    for name in ('OMP_NUM_THREADS', 'OPENBLAS_NUM_THREADS', 'MKL_NUM_THREADS'):
        monkeypatch.delenv(name, raising=False)
    program = (
        'import sys, psutil; from uw_segmentation.cli.main import main; assert main(sys.argv[1:]) == 0;'
        'print(sum(thread.user_time + thread.system_time > 0 for thread in psutil.Process().threads()))'
    )
    output = subprocess.check_output(
        [sys.executable, '-c', program, *command(folder), '--epochs=20', '--threads=1'], text=True
    )
    assert output.split()[-1] == '1'


def test_without_pytorch_one_line_names_the_extra(folder, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, 'torch', None)
    assert fit(folder) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert 'pip install ".[train]"' in line
    assert not (folder / 'judge.npz').exists()
