from dataclasses import replace

import numpy as np
import pytest

from uw_segmentation.core.result import Result, Track
from uw_segmentation.core.types import Validity
from uw_segmentation.tracking.target import NO_TARGET, Target, place_in_picture


def square(track_id, x, y, side):
    return Track(track_id, (x, y, side, side), (x + (side - 1) / 2, y + (side - 1) / 2), side * side, (0, 0), 1, 1, 1)


SMALL, CENTRAL, LARGE = square(1, 10, 40, 10), square(2, 90, 40, 20), square(3, 140, 0, 60)


def frame(*tracks, hidden=()):
    tracks = sorted(tracks, key=lambda track: -track.area)
    return Result(np.zeros((100, 200), np.uint8), {}, {}, np.zeros((0, 7)), tracks=tracks, hidden_ids=frozenset(hidden))


def test_x_runs_right_and_y_down():
    assert place_in_picture(CENTRAL, 200, 100) == (0, 0)
    assert place_in_picture(square(1, 180, 0, 20), 200, 100) == pytest.approx((0.9, -0.8))


@pytest.mark.parametrize(('rule', 'expected'), [('largest', LARGE), ('center', CENTRAL), ('none', None)])
def test_the_rule_chooses_the_first_target(rule, expected):
    assert Target(rule).follow(frame(SMALL, CENTRAL, LARGE)) == expected


def test_it_holds_on_when_a_larger_track_comes_and_waits_while_its_own_is_hidden():
    target = Target()
    assert target.follow(frame(SMALL)) == target.follow(frame(SMALL, LARGE)) == SMALL
    assert (target.follow(frame(LARGE, hidden=[SMALL.id])), target.id) == (None, SMALL.id)
    assert target.follow(frame(SMALL, LARGE)) == SMALL
    assert target.follow(frame(LARGE)) == LARGE


def test_a_frame_that_is_not_valid_neither_shows_nor_chooses_a_target():
    target, lost = Target(), replace(frame(SMALL, LARGE), validity=Validity.TRACKING_LOST)
    assert (target.follow(lost), target.id) == (None, NO_TARGET)
    target.follow(frame(SMALL))
    assert (target.follow(lost), target.id) == (None, SMALL.id)


def test_a_picked_target_is_never_replaced_unasked():
    target = Target()
    target.follow(frame(SMALL, CENTRAL, LARGE))
    target.pick('center')
    assert target.follow(frame(SMALL, CENTRAL, LARGE)) == CENTRAL
    assert (target.follow(frame(SMALL, LARGE)), target.id) == (None, NO_TARGET)
    target.reset()
    assert target.follow(frame(SMALL, LARGE)) == LARGE


def test_a_release_lasts_until_the_next_pick_which_may_be_of_a_hidden_track():
    target = Target()
    target.follow(frame(LARGE))
    target.release()
    assert target.follow(frame(LARGE, hidden=[SMALL.id])) is None
    target.pick_id(SMALL.id)
    assert target.follow(frame(SMALL, LARGE)) == SMALL


def test_a_pick_that_fails_changes_nothing():
    target = Target()
    with pytest.raises(ValueError, match='No track is in view'):
        target.pick('largest')
    target.follow(frame(SMALL, LARGE))
    with pytest.raises(ValueError, match=r'no track 9\. In view: 3, 1'):
        target.pick_id(9)
    assert target.id == LARGE.id
    assert target.follow(frame(SMALL)) == SMALL
