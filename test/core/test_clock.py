import numpy as np
import pytest

from uw_segmentation.core.clock import MOST_STRAYS, Clock
from uw_segmentation.core.settings import StreamSettings

START_S, HOUR_S, STEP_S = 1_750_000_000, 3600, 0.04
SETTINGS = StreamSettings(frame_rate=10)
STEADY = np.arange(60) * STEP_S


def stamps_of(seconds):
    return [None if s is None else START_S * 10**9 + round(s * 1e9) for s in seconds]


def live(seconds):
    """Each frame's time step, and the frames at which the stream broke off."""
    clock = Clock()
    steps, breaks = zip(*(clock.advance(stamp, SETTINGS) for stamp in stamps_of(seconds)), strict=True)
    return list(steps), np.flatnonzero(breaks).tolist()


def recorded(seconds, trust_pauses=False):
    """Each frame's offset, and the frames at which the stream broke off."""
    stamps, ticks = stamps_of(seconds), []
    clock = Clock(lambda count: stamps[len(ticks) + 1 :][:count], trust_pauses)
    for stamp in stamps:
        ticks.append(clock.tick(stamp, SETTINGS))
    offsets = np.cumsum([0, *(tick.step_ns for tick in ticks[1:])]) / 1e9
    return offsets, [index for index, tick in enumerate(ticks) if tick.broke_off]


def shifted(seconds, by, first, count=1000):
    seconds = np.array(seconds, float)
    seconds[first : first + count] += by
    return seconds


@pytest.mark.parametrize('count', [1, 2, MOST_STRAYS])
@pytest.mark.parametrize('by', [-0.21, -1, -HOUR_S, -START_S, 10, HOUR_S, START_S])
def test_strays_cost_nothing(by, count):
    seconds = shifted(STEADY, by, 20, count)
    assert live(seconds) == (pytest.approx(live(STEADY)[0], abs=1e-6), [])
    assert recorded(seconds) == (pytest.approx(STEADY, abs=1e-6), [])


@pytest.mark.parametrize('count', [1, 3, MOST_STRAYS])
@pytest.mark.parametrize('by', [0.5, 2])
def test_stamps_that_run_ahead_by_less_than_max_gap_are_strays_too(by, count):
    seconds = shifted(STEADY, by, 20, count)
    assert live(seconds)[1] == []
    assert recorded(seconds) == (pytest.approx(STEADY), [])


def test_a_step_back_in_every_third_stamp_loses_no_time():
    seconds = STEADY - 0.047 * (np.arange(60) % 3 == 2)
    assert live(seconds) == (pytest.approx(live(STEADY)[0]), [])
    assert recorded(seconds) == (pytest.approx(STEADY), [])


@pytest.mark.parametrize('place', [0, 1, 59])
@pytest.mark.parametrize('by', [-HOUR_S, -START_S, HOUR_S])
def test_a_stray_at_either_end_costs_nothing(by, place):
    seconds = shifted(STEADY, by, place, 1)
    steps, breaks = live(seconds)
    assert (max(steps), steps[4:], breaks) == (0.1, pytest.approx([STEP_S] * 56), [])
    assert recorded(seconds) == (pytest.approx(STEADY, abs=1e-6), [])


@pytest.mark.parametrize('by', [-1, -HOUR_S, 10, HOUR_S, START_S])
def test_a_jump_that_persists_starts_afresh_once(by):
    seconds = shifted(STEADY, by, 20)
    steps, breaks = live(seconds)
    assert (max(steps), breaks) == (0.1, [20 + MOST_STRAYS])
    is_pause = 0 < by < START_S
    assert recorded(seconds) == (pytest.approx(seconds if is_pause else STEADY, abs=1e-6), [20])


def test_a_jump_is_found_among_strays():
    seconds = shifted(STEADY - 0.047 * (np.arange(60) % 3 == 2), -HOUR_S, 21)
    assert live(seconds)[1] == [21 + MOST_STRAYS]
    assert recorded(seconds) == (pytest.approx(STEADY), [21])


def test_a_small_correction_of_the_clock_does_not_start_afresh():
    seconds = shifted(STEADY, -0.4, 20)
    assert live(seconds) == (pytest.approx(live(STEADY)[0]), [])
    assert recorded(seconds) == (pytest.approx(STEADY), [])


SLOW = {
    'time-lapse': np.arange(40) * 60.0,
    'irregular': np.cumsum(np.random.default_rng(0).exponential(6, 300)),
    'bursts': np.arange(45) // 3 * 600 + np.arange(45) % 3 * 0.5,
    'slowing down': np.r_[STEADY, 10 * np.arange(1, 20)],
    'dropping frames': np.cumsum(np.random.default_rng(0).integers(1, 40, 200)) * STEP_S,
}


@pytest.mark.parametrize('kind', SLOW)
def test_a_slow_or_irregular_camera_keeps_its_times_and_never_starts_afresh(kind):
    seconds = SLOW[kind] - SLOW[kind][0]
    steps, breaks = live(seconds)
    assert (sum(steps[1:]), breaks) == (pytest.approx(seconds[-1], rel=0.01), [])
    assert recorded(seconds) == (pytest.approx(seconds), [])


def test_a_stray_in_a_time_lapse_costs_nothing():
    for by in (-HOUR_S, 24 * HOUR_S):
        seconds = shifted(SLOW['time-lapse'], by, 20, 1)
        assert live(seconds) == live(SLOW['time-lapse'])
        assert recorded(seconds) == (pytest.approx(SLOW['time-lapse']), [])


def test_a_recording_may_vouch_for_a_pause_at_either_end():
    seconds = shifted(shifted(STEADY, 100, 1), 1000, 59)
    assert recorded(seconds, trust_pauses=True) == (pytest.approx(seconds), [1, 59])


def test_a_missing_or_equal_stamp_advances_by_a_period():
    assert live([5, 5, 5.5, None, 7, 7, 7, 7.5]) == (pytest.approx([0.1, 0.1, 0.4, 0.1, 1.4, 0.1, 0.1, 0.3]), [])
    assert live([None] * 50) == live([3] * 50) == ([0.1] * 50, [])
    assert recorded([None] * 50)[0] == pytest.approx(np.arange(50) / 10)


def test_whatever_the_stamps_time_moves_on():
    random = np.random.default_rng(0)
    for _ in range(100):
        seconds = [*np.cumsum(random.choice([STEP_S] * 6 + [0, -0.1, 5, -HOUR_S, HOUR_S], 40))]
        for place in random.integers(40, size=3):
            seconds[place] = None
        assert min(live(seconds)[0]) > 0
        assert np.diff(recorded(seconds)[0]).min() >= 0
