import shutil

import cv2
import numpy as np
import pytest
from recorded import uw_seg
from stored_runs import FISH, filmed, stored_run, swim

from uw_segmentation.evaluation.scores import Confusion
from uw_segmentation.media.demo import DemoScene
from uw_segmentation.training.judge.fitter import JudgeFitter
from uw_segmentation.training.labelled import read_examples
from uw_segmentation.training.settings import FitSettings

TRACKS = {1: swim(0, 29), 2: swim(10, 39, 100, 60, 0)}


class AnimalFitter(JudgeFitter):
    FINDS_GROUND = False


@pytest.fixture(scope='module')
def exports(tmp_path_factory):
    folder = tmp_path_factory.mktemp('exports')
    stored_run(folder / 'results', TRACKS, 40, recording=filmed(folder / 'dive.mp4', TRACKS, 40))
    for format in ('yolo', 'coco', 'viame'):
        assert uw_seg('export', folder / 'results', '--format', format, '--out', folder / format) == 0
    return folder


def read(folder, fitter=AnimalFitter):
    return read_examples(folder, None, fitter(FitSettings()))


def fish_in(example):
    return np.abs(example.image.astype(int) - FISH).sum(axis=2) < 150


@pytest.mark.parametrize('format', ['yolo', 'coco'])
def test_an_exports_boxes_become_masks_of_the_animals(exports, format):
    examples = read(exports / format)
    assert len(examples) == 4
    for example in examples:
        assert Confusion.of(example.truth, fish_in(example)).scores()['iou'] > 0.85
        assert example.scored.mean() > 250


def test_for_kmeans_the_ground_outside_the_boxes_is_not_called_water(exports, tmp_path):
    shutil.copytree(exports / 'coco', tmp_path / 'export')
    frame = DemoScene(320, 192).frame(0)
    for path in (tmp_path / 'export/images').iterdir():
        cv2.imwrite(str(path), frame.image)
    for example in read(tmp_path / 'export', JudgeFitter):
        water = example.scored > example.truth
        assert water.mean() > 0.2
        assert np.mean(frame.not_water[water] > 0) < 0.01


@pytest.mark.parametrize('encoding', ['utf-8-sig', 'utf-16'])
def test_an_export_that_was_tidied_on_windows_reads_the_same(exports, tmp_path, encoding):
    shutil.copytree(exports / 'yolo', tmp_path / 'export')
    for path in (tmp_path / 'export/labels').glob('*/*.txt'):
        path.write_bytes((path.read_text() + '\n').replace('\n', ' \r\n').encode(encoding))
    min((tmp_path / 'export/images/train').iterdir()).unlink()
    for tidied, clean in zip(read(tmp_path / 'export'), read(exports / 'yolo')[1:], strict=True):
        np.testing.assert_array_equal(tidied.truth, clean.truth)


@pytest.mark.parametrize('line', ['0 0.5 0.5', '0 80 48 20 12', '0 nan 0.5 0.1 0.1', '0 0.5 0.5 -0.1 0.1'])
def test_a_bad_box_is_named(exports, tmp_path, line):
    shutil.copytree(exports / 'yolo', tmp_path / 'export')
    min((tmp_path / 'export/labels/train').iterdir()).write_text(line)
    with pytest.raises(ValueError, match=r'\.txt, line 1: expected a class'):
        read(tmp_path / 'export')


def test_other_folders_are_refused_with_advice(exports, tmp_path):
    with pytest.raises(ValueError, match='--format yolo or coco'):
        read(exports / 'viame')
    (tmp_path / 'annotations.json').write_text('{"images": []}')
    with pytest.raises(ValueError, match=r"annotations\.json does not hold boxes in COCO's format"):
        read(tmp_path)
