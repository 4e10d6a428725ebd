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
from uw_segmentation.methods.kmeans.judge_file import SHIPPED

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


def in_bloom(image, seed):
    """Clouds of algae, which the judge in the package takes for things."""
    clouds = np.random.default_rng(seed).integers(45, size=(30, 50, 3), dtype=np.uint8)
    return cv2.addWeighted(image, 0.8, cv2.resize(clouds, image.shape[1::-1], interpolation=cv2.INTER_CUBIC), 1, 0)


def relabelled(folder, change):
    for path in (folder / 'masks').iterdir():
        cv2.imwrite(str(path), change(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE), int(path.stem[-1])))


@needs_pytorch
def test_a_judge_fitted_from_nothing_segments_another_scene(folder):
    assert fit(folder, '--start', 'random', '--epochs', '60', '--folds', '2', '--keep-loser') == 0
    frame = DemoScene(seed=9).frame(0)
    mask = uw.create('kmeans', judge=folder / 'judge.npz').process(frame.image).mask
    assert Confusion.of(mask, frame.not_water).scores()['miou'] > 0.8


@needs_pytorch
def test_a_fit_that_wins_is_written_and_recommended(folder, capsys):
    for path in (folder / 'images').iterdir():
        cv2.imwrite(str(path), in_bloom(cv2.imread(str(path)), int(path.stem[-1])))
    assert fit(folder, '--epochs', '120', '--folds', '2', out='my judge.npz') == 0
    assert f"wins. Wrote {folder}/my judge.npz. Use it with --method kmeans --judge '" in capsys.readouterr().out
    frame = DemoScene(320, 180, seed=9).frame(0)
    ours, shipped = (
        Confusion.of(uw.create('kmeans', judge=judge).process(in_bloom(frame.image, 9)).mask, frame.not_water)
        for judge in (folder / 'my judge.npz', 'fitted')
    )
    assert ours.scores()['miou'] > shipped.scores()['miou'] + 0.05


@needs_pytorch
def test_a_fit_that_loses_says_so_and_leaves_the_better_weights(folder, capsys):
    relabelled(folder, lambda mask, number: ~mask if number < 2 else mask)  # two masks were saved as negatives
    assert fit(folder, '--epochs', '20') == 0
    said = capsys.readouterr().out
    assert 'Keep the judge in the package' in said
    assert 'Use it' not in said
    assert (folder / 'judge.npz').read_bytes() == SHIPPED.read_bytes()
    (folder / 'judge.npz').write_bytes(b'an earlier winner')
    assert fit(folder, '--epochs', '1') == 0
    assert (folder / 'judge.npz').read_bytes() == b'an earlier winner'
    assert sorted(path.name for path in folder.iterdir()) == ['images', 'judge.npz', 'masks']


@needs_pytorch
def test_by_default_fitting_goes_on_from_the_shipped_judge_and_one_folder_will_do(folder, capsys):
    assert main(['fit', str(folder), '--out', str(folder / 'judge.npz'), '--epochs', '3']) == 0
    ours, shipped = held_out_scores(capsys)
    assert ours > shipped - 0.01 > 0.9


@needs_pytorch
def test_the_seed_decides_the_judge_whatever_the_threads(folder):
    layers = []
    for seed, threads in ('11', '12', '21'):
        options = '--epochs', '2', '--folds', '2', '--seed', seed, '--threads', threads, '--keep-loser'
        assert fit(folder, *options, out='new/judge.npz') == 0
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
    assert re.search('start accepts fitted, random or a file .*paper cannot be read', capsys.readouterr().err)
    assert main(['fit', str(folder / 'images'), '--out', str(folder / 'judge.npz')]) == 1
    assert 'needs a folder of masks' in capsys.readouterr().err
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
        [sys.executable, '-c', program, *command(folder), '--epochs=5', '--threads=1'], text=True
    )
    assert output.split()[-1] == '1'


def test_without_pytorch_one_line_names_the_extra(folder, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, 'torch', None)
    assert fit(folder) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert 'pip install ".[train]"' in line
    assert not (folder / 'judge.npz').exists()
