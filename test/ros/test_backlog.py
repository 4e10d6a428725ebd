import threading
import time

from uw_segmentation.ros.nodes.backlog import Backlog


def backlog_of(*costs):
    backlog = Backlog()
    for seconds in costs:
        backlog.note_duration(seconds)
    return backlog


def test_a_quick_node_loses_nothing_to_a_hiccup():
    backlog = backlog_of(0.01, 0.01, 0.01, 0.5)
    assert [backlog.put(frame) for frame in range(4)] == [[]] * 4
    assert [backlog.take() for _ in range(4)] == [0, 1, 2, 3]


def test_a_slow_node_takes_only_the_newest_frame():
    backlog = backlog_of(0.05, 0.05)
    assert [backlog.put(frame) for frame in range(3)] == [[], [0], [1]]
    assert backlog.take() == 2


def test_a_flood_stays_bounded_however_quick_the_node():
    backlog = backlog_of(0.0001)
    assert sum(len(backlog.put(frame)) for frame in range(1000)) >= 990


def test_a_frame_may_bypass_the_backlog_only_if_none_is_ahead_and_all_are_quick():
    quick, slow = backlog_of(*[0.001] * 9), backlog_of(*[0.001] * 8, 0.05)
    time.sleep(0.06)
    assert quick.has_time_to_spare()
    assert not slow.has_time_to_spare()
    assert not Backlog().has_time_to_spare()
    quick.put('waiting')
    assert not quick.has_time_to_spare()
    quick.take()
    assert not quick.has_time_to_spare()


def test_closing_ends_the_wait_for_a_frame():
    backlog = Backlog()
    threading.Timer(0.01, backlog.close).start()
    assert backlog.take() is None


def test_max_rate_spaces_the_frames():
    backlog, start = Backlog(), time.monotonic()
    backlog.max_rate = 50
    for frame in range(4):
        backlog.put(frame)
        assert backlog.take() == frame
    assert time.monotonic() - start >= 3 / 50
