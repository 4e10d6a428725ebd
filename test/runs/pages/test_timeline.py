import re

import numpy as np
from stored_runs import stored_run, swim

from uw_segmentation.runs.findings import derive
from uw_segmentation.runs.pages.axis import Axis
from uw_segmentation.runs.pages.timeline import LARGE, SMALL, draw_timeline


def drawn(run, layout=LARGE):
    return draw_timeline(Axis(run), derive(run), layout)


def heights(path):
    """Each column's height in a shape."""
    floor = int(re.match(r'M0 (\d+)', path)[1])
    tops, widths = np.array(re.findall(r'V(\d+)[hm](\d+)', path), int).T
    return np.repeat(floor - tops, widths)


def test_the_count_stands_over_its_time_also_after_a_late_start(tmp_path):
    timeline = drawn(stored_run(tmp_path, {1: swim(120, 159), 2: swim(140, 149, top=50)}, range(100, 200)))
    assert (timeline.start, round(timeline.end, 6)) == (10, 20)
    assert heights(timeline.count).tolist() == np.repeat([0, 80, 160, 80, 0], [200, 200, 100, 100, 400]).tolist()
    assert [text for _, text in timeline.position_ticks] == ['0:10', '0:12', '0:14', '0:16', '0:18']
    assert [text for _, text in timeline.count_ticks] == ['0', '1', '2']


def test_one_frame_in_hours_still_shows_and_a_flicker_does_not_grey_them_out(tmp_path):
    flicker = dict.fromkeys(range(0, 20_000, 97), 'dazzled')
    timeline = drawn(stored_run(tmp_path, {1: swim(9001, 9001)}, 20_000, invalid=flicker, step_s=1), SMALL)
    assert heights(timeline.count).max() == SMALL.height
    assert not timeline.unjudged or heights(timeline.unjudged).max() <= 1
    assert len(timeline.count + timeline.unjudged) < 1000


def test_a_missing_chapter_is_drawn_as_missing_and_not_as_activity(tmp_path):
    gaps = [{'cause': 'missing chapter', 'after_frame': 49, 'duration_s': None}]
    timeline = drawn(stored_run(tmp_path, {1: swim(30, 70)}, gaps=gaps))
    missing = heights(timeline.missing) > 0
    assert missing[505] and missing.sum() < 20
    assert not (heights(timeline.count) + heights(timeline.events))[missing].any()


def test_a_lost_ending_is_drawn_to_its_length_or_as_a_mark(tmp_path):
    for length_s, columns in ((10, 500), (None, 12)):
        gaps = [{'cause': 'lost ending', 'after_frame': 99, 'duration_s': length_s}]
        missing = heights(drawn(stored_run(tmp_path, {}, gaps=gaps)).missing) > 0
        assert missing[-columns:].all() and not missing[:-columns].any()
