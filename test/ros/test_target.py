import pytest

from uw_segmentation.core.result import Object
from uw_segmentation.ros.nodes.target import Target


def square(x, y, side):
    return Object((x, y, side, side), (x + (side - 1) / 2, y + (side - 1) / 2), side * side)


def follow(target, *objects):
    return target.follow(sorted(objects, key=lambda each: -each.area), 200, 100)


def test_x_runs_right_and_y_down():
    assert follow(Target(), square(90, 40, 20)) == (0, 0)
    assert follow(Target(), square(180, 0, 20)) == pytest.approx((0.9, -0.8))
    assert follow(Target()) is None


def test_it_holds_on_when_a_larger_object_comes_or_a_speck_splits_off():
    target = Target()
    follow(target, square(10, 40, 20))
    assert follow(target, square(20, 40, 20), square(120, 10, 60), square(16, 48, 4)) == pytest.approx((-0.7, 0))


def test_it_waits_a_moment_for_a_lost_object_and_then_takes_another():
    target, held, other = Target(), square(10, 40, 20), square(160, 40, 20)
    follow(target, held)
    assert follow(target, other) is None
    assert follow(target, other, held)[0] < 0
    assert [follow(target, other) for _ in range(10)][-1][0] > 0
