import cv2
import numpy as np
import pytest

pytest.importorskip('rclpy', reason='needs ROS 2: pip install ".[ros]"')

from std_msgs.msg import Header

from uw_segmentation.media.demo import DemoScene
from uw_segmentation.ros.messages import jpeg_message
from uw_segmentation.ros.nodes.overlay import JpegBudget
from uw_segmentation.ros.settings import OverlaySettings

NOISE = np.random.default_rng(0).integers(256, size=(480, 640, 3), dtype=np.uint8)
GRAVEL = cv2.resize(NOISE[:40, :64], (640, 360))
CALM = DemoScene().frame(0).image


def stream(pictures, **parameters):
    budget, settings = JpegBudget(), OverlaySettings(**parameters)
    return [
        (len(message.data), rate) for message, rate in (budget.encode(each, Header(), settings) for each in pictures)
    ]


def test_quality_gives_way_first_then_rate_and_both_recover():
    calm, gravel, noise, *later = sent = stream([CALM, GRAVEL, NOISE, *[CALM] * 12])
    assert max(8 * size * rate for size, rate in sent) < 2e6
    assert (calm[1], gravel[1]) == (10, 10)
    assert noise[1] < 5
    assert later[-1] == calm


def test_with_no_limit_the_quality_is_the_users():
    expected = len(jpeg_message(NOISE, Header(), 90).data)
    assert stream([NOISE], overlay_bitrate=0, overlay_quality=90, overlay_rate=30) == [(expected, 30)]
