import json

import cv2
import numpy as np
import pytest
from recorded import messages, swimming, uw_seg, write_images, write_mcap, write_video

import uw_segmentation as uw
from uw_segmentation.media.demo import DemoScene

FRAMES, TRUTHS = swimming()


def evaluate(capsys, *words):
    assert uw_seg('evaluate', *words, '--json') == 0
    return json.loads(capsys.readouterr().out)


def counts(mask, truth):
    return np.array([np.sum((truth == label) & (mask == found)) for label in (0, 255) for found in (0, 255)])


def test_video_is_scored_over_all_its_pixels_whatever_holds_the_truth(tmp_path, capsys):
    segmenter = uw.create('mog2')
    masks = [segmenter.process(frame).mask for frame in FRAMES]
    truths = [np.full_like(TRUTHS[0], 85), *(np.roll(truth, 3, axis=1) for truth in TRUTHS[1:])]
    _, fp, fn, tp = sum(map(counts, masks, truths))
    bag = write_mcap(tmp_path / 'a.mcap', messages(FRAMES) + messages(truths, '/truth'))
    for words in (
        [
            write_images(tmp_path / 'cdnet' / 'input', FRAMES),
            '--truth',
            write_video(tmp_path / 't.mkv', truths, 'ffv1'),
        ],
        [tmp_path / 'cdnet', '--truth', write_images(tmp_path / 'cdnet' / 'groundtruth', truths)],
        [tmp_path / 'cdnet'],
        [bag, '--truth', '/truth'],
        [bag, '--topic', '/camera', '--truth', bag, '--truth-topic', '/truth'],
    ):
        scores = evaluate(capsys, *words, '--method', 'mog2')
        assert scores['f1'] == pytest.approx(2 * tp / (2 * tp + fp + fn))
        assert (scores['wrong_pixels'], scores['frames'], scores['scored_frames']) == (fp + fn, 40, 39)


def test_every_photograph_weighs_the_same(tmp_path, capsys):
    drawn = [DemoScene(width, width // 2, seed=width).frame(0) for width in (64, 400, 130)]
    write_images(tmp_path / 'images', [frame.image for frame in drawn])
    write_images(tmp_path / 'masks', [frame.not_water for frame in drawn])
    each = [counts(uw.create('kmeans').process(frame.image).mask, frame.not_water) for frame in drawn]
    tn, fp, fn, tp = sum(one / one.sum() for one in each)
    scores = evaluate(capsys, tmp_path, '--method', 'kmeans')
    assert scores['miou'] == pytest.approx((tp / (tp + fp + fn) + tn / (tn + fp + fn)) / 2)
    assert scores['mean_validity'] == pytest.approx(np.mean([100 - 200 * (p + n) / (t + n) for _, p, n, t in each]))


def test_an_undefined_score_is_missing(tmp_path, capsys):
    write_images(tmp_path / 'images', FRAMES[:3])
    write_images(tmp_path / 'masks', TRUTHS[:3])
    scores = evaluate(capsys, tmp_path, '--method', 'canny')
    assert scores['wrong_pixels'] == 0
    assert not {'f1', 'recall', 'mcc', 'mean_validity'} & set(scores)


def test_truth_that_does_not_line_up_gives_no_score(tmp_path, capsys):
    video, truth = write_video(tmp_path / 'a.mp4', FRAMES), write_video(tmp_path / 't.mkv', TRUTHS[:30], 'ffv1')
    assert uw_seg('evaluate', video, '--truth', truth, '--method', 'otsu') == 1
    printed = capsys.readouterr()
    assert (printed.out, 'does not line up' in printed.err) == ('', True)


def test_real_footage_scores_as_it_does_through_opencv(shared_data, capsys):
    folder, segmenter = shared_data / 'underwater' / 'hover', uw.create('gsm')
    video, truth, total = cv2.VideoCapture(str(folder / 'video.mp4')), cv2.VideoCapture(str(folder / 'truth.mkv')), 0
    for _ in range(90):
        total += counts(segmenter.process(video.read()[1]).mask, truth.read()[1][..., 0])
    _, fp, fn, tp = total
    assert evaluate(capsys, folder, '--end', 3)['f1'] == pytest.approx(2 * tp / (2 * tp + fp + fn), abs=0.002)


class Everything(uw.Algorithm):
    def segment(self, frame):
        return uw.Segmentation(np.ones(frame.raw.shape[:2], bool))


class EverythingIsAnAnimal(Everything):
    FINDS_ANIMALS = True


@pytest.mark.parametrize(('method', 'truth'), [('Everything', 'not_water'), ('EverythingIsAnAnimal', 'moving')])
def test_a_method_for_animals_is_not_asked_for_the_seabed(capsys, method, truth):
    scores = evaluate(capsys, 'demo', '--method', f'{__name__}:{method}', '--start', '1', '--end', '1.01')
    assert scores['precision'] == pytest.approx(np.mean(getattr(DemoScene().frame(30), truth) > 0), abs=1e-3)
