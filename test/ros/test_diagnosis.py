"""What a node says of its output. Time is the test's own."""

from types import SimpleNamespace

import numpy as np
import pytest

pytest.importorskip('rclpy', reason='needs ROS 2: pip install ".[ros]"')

from uw_segmentation.core.types import Validity
from uw_segmentation.ros.nodes import diagnosis
from uw_segmentation.ros.nodes.diagnosis import ERROR, OK, WARN, Fault, Output, summary


class Watched:
    def __init__(self, monkeypatch):
        self.now = 0.0
        monkeypatch.setattr(diagnosis, 'time', SimpleNamespace(monotonic=lambda: self.now))
        self.output, self._frames = Output(), 0

    def play(self, *validities, interval=0.1, frozen=False):
        """Only one pixel ever changes."""
        for validity in validities:
            self.now, self._frames = self.now + interval, self._frames + (not frozen)
            picture = np.zeros((90, 160, 3), np.uint8)
            picture[0, 0, 0] = self._frames % 2
            self.output.note(picture, validity)
        return self.wait(0, interval)

    def wait(self, seconds, interval=0.1):
        self.now += seconds
        return summary(self.output.faults(interval))


@pytest.fixture
def watched(monkeypatch):
    return Watched(monkeypatch)


@pytest.mark.parametrize('validity', [each for each in Validity if not each])
def test_it_is_not_ok_while_the_last_frame_or_most_frames_are_not_valid(watched, validity):
    assert watched.play(Validity.VALID, Validity.VALID, validity).level != OK
    assert watched.wait(0.5).level != OK
    assert watched.play(validity, validity, Validity.VALID).level != OK
    assert watched.play(validity, Validity.VALID, Validity.VALID) == (OK, 'Running.')


def test_a_slow_camera_is_ok_between_frames_but_stalled_output_is_not(watched):
    assert watched.wait(0).level == WARN
    watched.play(Validity.VALID)
    assert watched.wait(4, interval=5).level == OK
    assert watched.wait(0) == (WARN, 'No frame has been processed for 4 s.')
    assert watched.wait(7, interval=1000).level == WARN


def test_a_bad_frame_counts_until_a_good_one_comes(watched):
    watched.play(Validity.VALID)
    watched.output.note_bad('Truncated.')
    assert watched.wait(0.1) == watched.wait(0.1) == (ERROR, 'Skipping bad frames. Truncated.')
    assert watched.play(Validity.VALID).level == OK


def test_only_a_picture_that_stays_exactly_the_same_is_frozen(watched):
    assert watched.play(*[Validity.VALID] * 50).level == OK
    assert watched.play(*[Validity.VALID] * 20, frozen=True).level == OK
    assert 'frozen' in watched.play(*[Validity.VALID] * 20, frozen=True).text
    assert 'frozen' not in watched.play(*[Validity.BLACKED_OUT] * 5, frozen=True).text
    assert watched.play(Validity.VALID).level == OK


def test_the_worst_fault_comes_first():
    assert summary([Fault(OK, 'c'), Fault(ERROR, 'a'), Fault(WARN, 'b')]) == (ERROR, 'a | b | c')
    assert summary([Fault(OK, 'A remark.')]) == (OK, 'Running. | A remark.')
