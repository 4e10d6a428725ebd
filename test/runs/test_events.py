from pathlib import Path

import numpy as np
import pytest

from uw_segmentation.media.recording import Frame
from uw_segmentation.pipeline import Result
from uw_segmentation.runs.events import EventFinder
from uw_segmentation.runs.settings import EventSettings


def events(counts, offsets=None, independent=False, **settings):
    """A digit is that many objects, ? is a frame that is not valid, and x a bad one. At 10 Hz."""
    finder, found = EventFinder(EventSettings(**settings), 10, independent), []
    for index, count in enumerate(counts):
        offset_s = offsets[index] if offsets else index / 10
        objects = 9 if count in '?x' else int(count)
        metrics = {'valid': count != '?', 'object_count': objects, 'foreground_fraction': objects / 100}
        result = None if count == 'x' else Result(np.zeros((1, 1), np.uint8), metrics, {}, np.zeros((0, 7)))
        found.append(finder.add(Frame(index, 0, None, '', offset_s, Path('a'), offset_s, None, ''), result))
    rows = [event.row() for event in (*found, finder.finish()) if event]
    return [(row['start_s'], row['end_s'], row['peak_count']) for row in rows]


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
def test_threshold_length_and_gap(settings, expected):
    assert events('01231000111', **settings) == expected


def test_invalid_and_bad_frames_are_not_activity():
    assert events('?????0xxxxx0') == []


def test_a_time_lapse_has_events_too():
    assert events('01101', offsets=[0, 60, 120, 180, 240]) == [(60, 180, 1), (240, 300, 1)]


def test_the_first_photograph_of_a_time_lapse_lasts_until_the_second():
    assert events('100', offsets=[0, 60, 120]) == [(0, 60, 1)]


def test_irregular_photographs_give_events_that_do_not_overlap():
    assert events('0011', offsets=[0, 600, 1200, 1202], independent=True) == [(1200, 1202, 1), (1202, 1204, 1)]


def test_an_event_does_not_span_a_pause_in_the_recording():
    assert events('111111', offsets=[0, 0.1, 0.2, 50, 50.1, 50.2]) == [(0, 0.3, 1), (50, 50.3, 1)]


def test_each_active_photograph_is_an_event():
    assert [count for _, _, count in events('1203', independent=True)] == [1, 2, 3]
