"""Stamps, and which frames are left out."""

import random
import time

import pytest

from uw_segmentation.media.live.activity import Activity
from uw_segmentation.media.live.assembly import Bitstream, CodedFrame
from uw_segmentation.media.live.codecs import H264
from uw_segmentation.media.live.frame_queue import FrameQueue
from uw_segmentation.media.live.stamps import SenderClock

PERIOD_NS, PERIOD_TICKS = 40_000_000, 3600


def test_stamps_keep_the_senders_steps_through_jitter_and_a_wrap():
    clock, chance = SenderClock(), random.Random(0)
    for number in range(200):
        jitter_ns = chance.randrange(100_000_000) if number % 10 else 0
        timestamp = (number - 100) * PERIOD_TICKS % 2**32
        assert clock.place(timestamp, number * PERIOD_NS + jitter_ns)[1] == pytest.approx(number * PERIOD_NS, abs=1)


def test_frames_that_pile_up_in_a_stall_do_not_pass_for_fresh():
    clock = SenderClock()
    for number in range(200):
        arrived_ns = 150 * PERIOD_NS + number if 50 < number <= 150 else number * PERIOD_NS
        assert clock.place(number * PERIOD_TICKS, arrived_ns)[1] == number * PERIOD_NS


@pytest.mark.parametrize(
    ('timestamp_of', 'most_early_ns'),
    [
        (lambda number: 0, 0),
        (lambda number: number % 50 * PERIOD_TICKS, 1),
        (lambda number: number * PERIOD_TICKS * 2, 1),
        (lambda number: number * PERIOD_TICKS // 2, 550_000_000),
    ],
    ids=['standing', 'restarting', 'fast', 'slow'],
)
def test_a_wrong_sender_clock_leaves_stamps_near_the_arrival(timestamp_of, most_early_ns):
    clock = SenderClock()
    for number in range(200):
        assert 0 <= number * PERIOD_NS - clock.place(timestamp_of(number), number * PERIOD_NS)[1] <= most_early_ns


@pytest.mark.parametrize(('count', 'keyframe', 'first_kept'), [(3, 2, 0), (20, None, 0), (20, 10, 10), (60, None, 51)])
def test_a_stalled_decoder_skips_to_a_keyframe_and_otherwise_catches_up_while_it_can(count, keyframe, first_kept):
    activity, start_ns = Activity(), time.monotonic_ns() - count * PERIOD_NS
    queue = FrameQueue(activity)
    for number in range(count):
        queue.put(CodedFrame(Bitstream(H264), b'', number, start_ns + number * PERIOD_NS, number == keyframe, False))
    assert queue.should_skip() or count == 3
    kept = list(iter(lambda: queue.take(0), None))
    assert [frame.sent_ns for frame in kept] == list(range(first_kept, count))
    assert (kept[0].after_loss, activity.totals['dropped'], queue.should_skip()) == (first_kept > 0, first_kept, False)


def test_a_decoder_that_never_catches_up_still_gives_pictures():
    queue = FrameQueue(Activity())
    queue.put(CodedFrame(Bitstream(H264), b'', 0, time.monotonic_ns() - 10**9, True, False))
    assert queue.should_skip()
    time.sleep(0.6)
    assert (queue.should_skip(), queue.should_skip()) == (False, True)
