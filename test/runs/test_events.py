import numpy as np
import pytest
from recorded import rows_of
from stored_runs import stored_run, swim

from uw_segmentation.runs.findings import derive
from uw_segmentation.runs.settings import EventSettings


@pytest.fixture
def events(tmp_path):
    def events(counts, offsets=None, independent=False, gaps=(), **settings):
        """A digit is that many animals, ? is a frame that is not valid, and x a bad one. At 10 Hz."""
        tracks = {
            id: {frame: (9 * id, 0, 8, 8) for frame, count in enumerate(counts) if count in '?x' or int(count) >= id}
            for id in (1, 2, 3)
        }
        invalid = {frame: {'?': 'learning', 'x': 'bad frame'}.get(count, 'valid') for frame, count in enumerate(counts)}
        gaps = [{'cause': 'missing chapter', 'after_frame': frame, 'duration_s': None} for frame in gaps]
        tracks = {id: boxes for id, boxes in tracks.items() if boxes}
        run = stored_run(tmp_path, tracks, len(counts), invalid=invalid, independent=independent, gaps=gaps)
        if offsets:
            rows = [row | {'offset_s': s} for row, s in zip(rows_of(tmp_path / 'frames.csv'), offsets, strict=True)]
            lines = [rows[0].keys(), *(row.values() for row in rows)]
            (tmp_path / 'frames.csv').write_text(''.join(f'{",".join(map(str, line))}\n' for line in lines))
        found = derive(run, settings=EventSettings(**settings)).events
        return [(round(event.start_s, 3), round(event.end_s, 3), event.maxn) for event in found]

    return events


@pytest.mark.parametrize(
    ('settings', 'expected'),
    [
        ({}, [(0.1, 1.1, 3)]),
        ({'event_merge_gap': 0.3}, [(0.1, 1.1, 3)]),
        ({'event_merge_gap': 0.2}, [(0.1, 0.5, 3), (0.8, 1.1, 1)]),
        ({'event_merge_gap': 0, 'event_min_length': 0.4}, [(0.1, 0.5, 3)]),
        ({'event_threshold': 0.02, 'event_min_length': 0}, [(0.2, 0.4, 3)]),
    ],
)
def test_threshold_length_and_gap(events, settings, expected):
    assert events('01231000111', **settings) == expected


def test_invalid_and_bad_frames_are_not_activity(events):
    assert events('?????0xxxxx0') == []


def test_a_time_lapse_has_events_too(events):
    assert events('01101', offsets=[0, 60, 120, 180, 240]) == [(60, 180, 1), (240, 300, 1)]


def test_the_first_photograph_of_a_time_lapse_lasts_until_the_second(events):
    assert events('100', offsets=[0, 60, 120]) == [(0, 60, 1)]


def test_irregular_photographs_give_events_that_do_not_overlap(events):
    assert events('0011', offsets=[0, 600, 1200, 1202], independent=True) == [(1200, 1202, 1), (1202, 1204, 1)]


def test_an_event_does_not_span_a_pause_in_the_recording(events):
    assert events('111111', offsets=[0, 0.1, 0.2, 50, 50.1, 50.2]) == [(0, 0.3, 1), (50, 50.3, 1)]


def test_an_event_does_not_span_a_missing_chapter(events):
    assert events('1111222', gaps=[3]) == [(0, 0.4, 1), (0.4, 0.7, 2)]


def test_jitter_and_a_change_of_rate_are_no_pauses(events):
    offsets = [0, 0.01, 0.1, 0.13, 0.2, 0.3, 1.3, 2.3, 3.3, 4.3]
    assert events('1' * 10, offsets=offsets, event_merge_gap=0) == [(0, 5.3, 1)]


def test_each_active_photograph_is_an_event(events):
    assert [count for _, _, count in events('1203', independent=True)] == [1, 2, 3]


def test_maxn_is_where_the_most_animals_are_largest(tmp_path):
    tracks = {1: swim(10, 40), 2: swim(20, 30, top=40) | {25: (20, 40, 30, 20)}, 3: swim(70, 80)}
    found = derive(stored_run(tmp_path, tracks, files={0: 'GX010001.MP4', 22: 'GX020001.MP4'}))
    assert (found.maxn, found.maxn_at.frame, found.maxn_at.file.name) == (2, 25, 'GX020001.MP4')
    assert (found.maxn_at.file_offset_s, found.first_arrival.offset_s) == pytest.approx((0.3, 1))
    assert [event.tracks for event in found.events] == [(1, 2), (3,)]
    assert np.array_equal(np.flatnonzero(found.counts == 2), range(20, 31))
