"""Session descriptions and calibrations."""

import numpy as np
import pytest

from uw_segmentation.media.live.calibration import read_calibration
from uw_segmentation.media.live.codecs import H264, H265
from uw_segmentation.media.live.sdp import read_sdp_file

SDP = """\
v=0
c=IN IP4 127.0.0.1
m=audio 5602 RTP/AVP 96
a=rtpmap:96 OPUS/48000
m=video 5600 RTP/AVP 26 97
a=rtpmap:97 H264/90000
a=fmtp:97 packetization-mode=1; sprop-parameter-sets=Z0IAHg==,aM4; profile-level-id=42001E
"""
CALIBRATION = """\
image_width: 1920
image_height: 1080
camera_name: narrow_stereo
camera_matrix:
  rows: 3
  cols: 3
  data: [1200.  ,    0.  ,  959.5,
            0.  , 1200.  ,  539.5,
            0.  ,    0.  ,    1.  ]
distortion_model: plumb_bob
distortion_coefficients:
  rows: 1
  cols: 5
  data: [-0.3, 0.1, 1e-05, 0, 0]
rectification_matrix:
  rows: 3
  cols: 3
  data: [1, 0, 0, 0, 1, 0, 0, 0, 1]
projection_matrix:
  rows: 3
  cols: 4
  data: [1000, 0, 959.5, 0, 0, 1100, 539.5, 0, 0, 0, 1, 0]
"""


def written(tmp_path, text):
    (path := tmp_path / 'file').write_bytes(text.encode())
    return str(path)


@pytest.mark.parametrize(
    'text', [SDP, f'\ufeff{SDP}', 'SDP:\n' + SDP.replace('\n', ' \r\n  '), SDP.replace('H264', 'h264')]
)
def test_an_sdp_file_gives_its_first_usable_video(tmp_path, text):
    description = read_sdp_file(written(tmp_path, text))
    assert (description.host, description.port, description.bitstream.codec) == ('127.0.0.1', 5600, H264)
    assert description.bitstream.parameter_sets == b'\0\0\1\x67\x42\0\x1e\0\0\1\x68\xce'


def test_the_video_may_have_an_address_of_its_own(tmp_path):
    text = 'c=IN IP4 127.0.0.1\nm=video 5600/2 RTP/AVP 96\nc=IN IP4 239.0.0.1/16\na=rtpmap:96 H265/90000'
    description = read_sdp_file(written(tmp_path, text))
    assert (description.host, description.port, description.bitstream.codec) == ('239.0.0.1', 5600, H265)


@pytest.mark.parametrize(
    ('text', 'cause'),
    [
        ('', 'no video'),
        (SDP.replace(' 26 97', ' 97').replace('H264', 'VP8'), 'offers VP8'),
        (SDP.replace('5600 RTP/AVP', '5600 RTP/SAVP'), 'RTP/SAVP'),
        (SDP.replace('5600', '0'), 'a port'),
        (SDP.replace('c=IN', 'x=IN'), 'an address'),
        (SDP * 1000, 'larger than'),
    ],
    ids=range(6),
)
def test_a_wrong_sdp_file_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(ValueError, match=cause):
        read_sdp_file(written(tmp_path, text))


def test_a_calibration_follows_the_size_of_the_video_but_not_another_shape(tmp_path):
    calibration = read_calibration(written(tmp_path, CALIBRATION))
    assert calibration.distortion.tolist() == [-0.3, 0.1, 1e-5, 0, 0]
    assert np.array_equal(calibration.resized(1920, 1080).camera, calibration.camera)
    half = calibration.resized(960, 540)
    assert half.camera.tolist() == [[600, 0, 479.5], [0, 600, 269.5], [0, 0, 1]]
    assert half.projection.tolist() == [[500, 0, 479.5, 0], [0, 550, 269.5, 0], [0, 0, 1, 0]]
    assert calibration.resized(640, 480) is None


@pytest.mark.parametrize(
    ('old', 'new', 'cause'),
    [
        ('image_width: 1920', '', 'image_width'),
        ('1080', '0', 'image_height'),
        ('959.5,\n', '\n', 'camera_matrix must have a list of 9'),
        ('1200.', '0', 'focal lengths'),
        ('-0.3', 'nan', 'distortion_coefficients'),
        (CALIBRATION, 'text', 'no names'),
    ],
    ids=range(6),
)
def test_a_wrong_calibration_is_refused_with_its_cause(tmp_path, old, new, cause):
    with pytest.raises(ValueError, match=cause):
        read_calibration(written(tmp_path, CALIBRATION.replace(old, new)))
