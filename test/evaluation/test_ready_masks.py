import json

import numpy as np
import pytest
from recorded import swimming, uw_seg, write_images, write_video

FRAMES, TRUTHS = swimming(6, present=range(6))
# Each finds 12 of the square's 16 columns, and 4 columns of water.
MASKS = [np.roll(truth, 4, axis=1) for truth in TRUTHS]


def evaluate(capsys, *words):
    capsys.readouterr()
    assert uw_seg('evaluate', *words, '--json', '--jobs', 1) == 0
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize(
    'saved',
    [lambda mask: mask, lambda mask: mask // 255, lambda mask: np.dstack([mask * 0, mask * 0, mask])],
    ids=['white', 'ones', 'red'],
)
def test_masks_are_scored_with_their_recording_or_without(tmp_path, capsys, saved):
    masks, truth = write_images(tmp_path / 'mine', map(saved, MASKS)), write_images(tmp_path / 'truth', TRUTHS)
    for recording in ([], [write_images(tmp_path / 'frames', FRAMES)], [write_video(tmp_path / 'a.mp4', FRAMES)]):
        scores = evaluate(capsys, *recording, '--masks', masks, '--truth', truth)
        assert (scores['f1'], scores['scored_frames'], scores['wrong_pixels']) == (pytest.approx(0.75), 6, 6 * 128)
        assert 'processing_ms' not in scores


@pytest.mark.parametrize('rotate', [0, 90])
def test_the_masks_of_a_run_score_as_its_method_does(tmp_path, capsys, rotate):
    frames = write_images(tmp_path / 'frames', FRAMES, 'reef_{}.png')
    common = [frames, '--method', 'otsu', '--rotate', rotate, '--stride', 2]
    assert uw_seg('run', *common, '--masks', '--out', tmp_path / 'run') == 0
    common += ['--truth', write_images(tmp_path / 'truth', MASKS, 'reef_{}.png')]
    direct, stored = evaluate(capsys, *common), evaluate(capsys, *common, '--masks', tmp_path / 'run' / 'masks')
    del stored['inputs']
    assert stored.items() < direct.items()
    assert stored['f1'] == pytest.approx(0.75)


def test_each_sequence_of_a_data_set_has_a_subfolder(tmp_path, capsys):
    for name, masks in (('bay/one', MASKS), ('two', TRUTHS)):
        write_images(tmp_path / 'set' / name / 'input', FRAMES, 'in{:06}.png')
        write_images(tmp_path / 'set' / name / 'groundtruth', TRUTHS, 'gt{:06}.png')
        write_images(tmp_path / 'results' / name, masks, 'bin{:06}.png')
    scores = evaluate(capsys, tmp_path / 'set', '--masks', tmp_path / 'results')
    assert [row['f1'] for row in scores['inputs']] == pytest.approx([0.75, 1])


@pytest.mark.parametrize(
    ('masks', 'cause'),
    [
        (MASKS[:-1], 'has truth, but no mask'),
        ([mask[::2] for mask in MASKS], 'is 96×36, but its truth is 96×72'),
        (MASKS * 2, 'The masks do not line up'),
        ([], 'accepts a folder of images'),
    ],
)
def test_masks_that_do_not_line_up_give_no_score(tmp_path, capsys, masks, cause):
    frames, truth = write_images(tmp_path / 'frames', FRAMES), write_images(tmp_path / 'truth', TRUTHS)
    assert uw_seg('evaluate', frames, '--truth', truth, '--masks', write_images(tmp_path / 'mine', masks)) == 1
    printed = capsys.readouterr()
    assert (printed.out, cause in printed.err) == ('', True)
