"""A real cv_bridge is the reference. It runs in its own process, since it may belong to the system's Python."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pytest

from uw_segmentation.media.images import ENCODINGS, Decoder
from uw_segmentation.media.settings import DecodeSettings

SCRIPT = """
import pickle, sys
import numpy as np
from cv_bridge import CvBridge
from sensor_msgs.msg import CompressedImage, Image

bridge = CvBridge()

def read(fields, wanted):
    if 'format' in fields:
        return bridge.compressed_imgmsg_to_cv2(CompressedImage(**fields)).tolist()
    return bridge.imgmsg_to_cv2(Image(**fields), wanted).tolist()

def write(pixels, encoding):
    message = bridge.cv2_to_imgmsg(np.array(pixels, np.uint16 if encoding.endswith('16') else np.uint8), encoding)
    numbers = {name: int(getattr(message, name)) for name in ('width', 'height', 'step', 'is_bigendian')}
    return {'data': bytes(message.data), 'encoding': encoding, **numbers}

calls = pickle.load(sys.stdin.buffer)
pickle.dump([globals()[name](*arguments) for name, *arguments in calls], sys.stdout.buffer)
"""
SHARED = [name for name in ENCODINGS if name.startswith(('mono', 'bgr', 'rgb', 'bayer'))] + ['yuv422']


@pytest.fixture(scope='module')
def bridge():
    def call(python, *calls):
        environment = {name: value for name, value in os.environ.items() if not name.startswith('_ROS_WHEELS')}
        done = subprocess.run([python, '-c', SCRIPT], input=pickle.dumps(calls), capture_output=True, env=environment)
        if done.returncode:
            raise OSError(done.stderr.decode())
        return pickle.loads(done.stdout)

    probe = ('read', {'data': bytes(3), 'encoding': 'rgb8', 'width': 1, 'height': 1, 'step': 3}, 'bgr8')
    for python in ('/usr/bin/python3', sys.executable):
        try:
            call(python, probe)
        except OSError:
            continue
        return lambda calls: call(python, *calls)
    pytest.skip('needs cv_bridge: apt install python3-cv-bridge python3-sensor-msgs')


def test_we_read_what_it_writes_to_the_same_pixels(bridge):
    random = np.random.default_rng(0)
    pictures = {}
    for encoding in SHARED:
        channels, _, sample_bytes = ENCODINGS[encoding]
        pictures[encoding] = random.integers(256**sample_bytes, size=(6, 8, channels)).squeeze().tolist()
    written = bridge([('write', pixels, encoding) for encoding, pixels in pictures.items()])
    read = bridge([('read', fields, 'mono8' if 'mono' in fields['encoding'] else 'bgr8') for fields in written])
    for fields, expected in zip(written, read, strict=True):
        assert Decoder(DecodeSettings()).raw(**fields).tolist() == expected, fields['encoding']


def test_it_reads_what_we_publish(bridge):
    pytest.importorskip('rclpy', reason='needs ROS 2: pip install ".[ros]"')
    from std_msgs.msg import Header

    from uw_segmentation.ros.messages import jpeg_message, png_message, raw_message

    def read(message, wanted=''):
        names = set(message.get_fields_and_field_types()) - {'header', 'data'}
        return 'read', {name: getattr(message, name) for name in names} | {'data': message.data.tobytes()}, wanted

    picture = np.random.default_rng(0).integers(256, size=(5, 14, 3), dtype=np.uint8)[:, ::2]
    mask, flat = np.where(picture[..., 0] > 127, 255, 0).astype(np.uint8), np.full_like(picture, (40, 100, 200))
    rgb, raw_mask, png_mask, jpeg = bridge(
        [
            read(raw_message(picture, Header()), 'rgb8'),
            read(raw_message(mask, Header()), 'mono8'),
            read(png_message(mask, Header())),
            read(jpeg_message(flat, Header())),
        ]
    )
    assert rgb == picture[..., ::-1].tolist()
    assert raw_mask == png_mask == mask.tolist()
    assert np.abs(np.array(jpeg) - flat).max() <= 3
