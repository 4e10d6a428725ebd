from statistics import fmean, pstdev

import cv2
import numpy as np
import pytest
from recorded import rows_of, uw_seg

from uw_segmentation.evaluation import sweep as sweep_module
from uw_segmentation.evaluation.mask_figure import spread_places

SWEEP = 'inputs: data\nmethods: [otsu, {method: canny, stride: 2}]\nmeasures: [mean_validity, validity_sd]\n'
NAMES = ['=a.png', 'b $1$.png', 'c.png', 'd.png']


@pytest.fixture
def run(tmp_path):
    """Bright squares, whose truth is too wide by 0, 2 and 4 pixels. The last picture has no true foreground."""
    for number, name in enumerate(NAMES):
        image, truth = np.zeros((2, 40, 60), np.uint8)
        image[10:30, 10:30] = 200
        truth[10:30, 10 : 30 + 2 * number] = 255 * (number < 3)
        for folder, picture in (('images', image), ('masks', truth)):
            (tmp_path / 'data' / folder).mkdir(parents=True, exist_ok=True)
            cv2.imwrite(str(tmp_path / 'data' / folder / name), picture)

    def run(extra):
        (tmp_path / 'sweep.yaml').write_text(SWEEP + extra)
        return uw_seg('sweep', tmp_path / 'sweep.yaml', '--out', tmp_path / 'out', '--jobs', 1)

    return run


def test_each_pictures_scores_are_kept_also_if_asked_for_later(run, tmp_path, capsys):
    table = tmp_path / 'out' / 'pictures.csv'
    assert run('') == 0
    assert not table.exists()
    assert run('per_picture: true') == 0
    rows = [row for row in rows_of(table) if row['method'] == 'otsu']
    validities = [100, 100 - 200 * 40 / 440, 100 - 200 * 80 / 480]
    assert [row['file'] for row in rows] == ["'=a.png", *NAMES[1:]]
    assert [float(row['validity']) for row in rows[:3]] == pytest.approx(validities)
    assert (rows[3]['validity'], rows[3]['false_positive']) == ('', '400')
    result = rows_of(tmp_path / 'out' / 'results.csv')[0]
    assert float(result['mean_validity']) == pytest.approx(fmean(validities))
    assert float(result['validity_sd']) == pytest.approx(pstdev(validities))

    before = table.read_bytes()
    assert run('per_picture: true') == 0
    assert 'skipped: 2 of 2' in capsys.readouterr().out
    assert table.read_bytes() == before


def test_the_figure_shows_picture_truth_and_each_candidates_mask(run, tmp_path, monkeypatch):
    figure = tmp_path / 'out' / 'masks.png'
    figure.parent.mkdir()
    figure.write_text('mine')
    assert run('figure: 4') == 1
    figure.unlink()
    assert run('figure: 4') == 0
    sheet = cv2.imread(str(figure), cv2.IMREAD_GRAYSCALE)
    # A panel is a dark box of the picture's size, with something bright in it.
    outlines, _ = cv2.findContours(np.uint8(sheet < 100), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    corners = sorted((y, x) for x, y, *size in map(cv2.boundingRect, outlines) if size == [60, 40])
    rows = [[sheet[y : y + 40, x : x + 60] for y, x in corners if y == top] for top in sorted(dict(corners))]
    assert [len(row) for row in rows] == [4, 3, 4, 3]  # canny skips every other picture
    assert [np.count_nonzero(row[1]) for row in rows] == [400, 440, 480, 0]
    assert [(row[0].max(), np.count_nonzero(row[2] == 255)) for row in rows] == [(200, 400)] * 4

    monkeypatch.setattr(sweep_module, 'draw_masks', None)  # a finished sweep must not run its methods again
    assert run('figure: 4') == 0
    assert figure.exists()


def test_the_figures_pictures_are_spread_over_the_inputs():
    assert spread_places([80], 4) == {0: {10, 30, 50, 70}}
    assert spread_places([1] * 7, 7) == {at: {0} for at in range(7)}
    assert spread_places([1, 100], 4) == {0: {0}, 1: {25, 75}}
    assert spread_places([10] * 9, 3) == {1: {5}, 4: {5}, 7: {5}}
