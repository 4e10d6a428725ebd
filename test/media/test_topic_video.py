import threading
from types import SimpleNamespace

import pytest
from test_packets import COUNT, encoded

from uw_segmentation.media import topic_video
from uw_segmentation.media.images import BadFrame, Decoder
from uw_segmentation.media.settings import DecodeSettings
from uw_segmentation.media.topic_video import TopicVideo, codec_for


def decode(formats, on_outcome=lambda count, video: None, at_once=50):
    """Each packet's picture, or the reason why it has none. A burst waits for the decoder, and the rest follows."""
    packets = [(format, data) for format in formats for _, data in encoded(format, '')]
    outcomes = []

    def send(first, end):
        for index, (format, data) in enumerate(packets[first:end], first):
            video.put(codec_for(format), data, (index + 1) * 10**8, 'camera')

    def collect(capture, _received_at):
        try:
            outcomes.append(capture.load().tobytes())
        except BadFrame as error:
            outcomes.append(str(error))
        on_outcome(len(outcomes), video)
        if len(outcomes) == at_once - 5:
            send(at_once, None)
        if len(outcomes) == len(packets):
            video.close()

    video = TopicVideo(Decoder(DecodeSettings()), collect)
    send(0, at_once)
    thread = threading.Thread(target=video.run, daemon=True)
    thread.start()
    thread.join(30)
    assert len(outcomes) == len(packets)
    return outcomes


@pytest.mark.parametrize(
    ('format', 'codec'),
    [('H264', 'h264'), ('hevc_nvenc', 'hevc'), ('h264;nv12;bgr8', 'h264'), ('bgr8; jpeg compressed bgr8', None)],
)
def test_the_format_names_the_codec(format, codec):
    assert codec_for(format) == codec


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(topic_video, 'time', SimpleNamespace(monotonic=lambda: clock.now))
    return clock


def test_a_burst_and_a_change_of_codec_lose_nothing(clock):
    assert [type(outcome) for outcome in decode(['h264', 'h265', 'vp9'])] == [bytes] * 3 * COUNT


def test_a_shorter_delay_loses_nothing_and_is_named_while_it_lasts(clock):
    troubles = []

    def hold_up(_count, video):
        clock.now = 1.0
        troubles.append(video.trouble())

    assert {type(outcome) for outcome in decode(['h264'], hold_up)} == {bytes}
    assert ['behind' in trouble for trouble in troubles] == [False] + [True] * 49 + [False] * 30


def test_a_decoder_that_is_seconds_behind_catches_up_and_shows_no_smear(clock):
    whole, outcomes = decode(['h264']), decode(['h264'], lambda count, _: setattr(clock, 'now', 5.0 * (count >= 5)))
    assert 'cannot keep up' in outcomes[5]
    assert [type(outcome) for outcome in outcomes[5:60]] == [str] * 55
    assert (outcomes[:5], outcomes[60:]) == (whole[:5], whole[60:])
