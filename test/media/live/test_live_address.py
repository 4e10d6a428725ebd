import subprocess
import sys

import pytest

from uw_segmentation.media.live.address import Address, is_live, parse_url, without_password
from uw_segmentation.media.live.settings import LiveSettings


@pytest.mark.parametrize(
    ('url', 'expected'),
    [
        ('rtp://0.0.0.0:5600', Address('rtp', '0.0.0.0', 5600)),
        (' RTP://127.0.0.1:5600 ', Address('rtp', '127.0.0.1', 5600)),
        ('udp://@:5600', Address('udp', '0.0.0.0', 5600)),
        ('udp://@239.0.0.1:1234?pkt_size=1316', Address('udp', '239.0.0.1', 1234, '?pkt_size=1316')),
        ('udp265://[::1]:5600', Address('udp265', '::1', 5600)),
        ('rtsp://camera.local/main view', Address('rtsp', 'camera.local', 554, '/main%20view')),
        ('rtsp://pilot:a%2Fb@camera:8554/x.sdp', Address('rtsp', 'camera', 8554, '/x.sdp', 'pilot', 'a/b')),
        ('rtsps://pilot:p@s:s#?@camera', Address('rtsps', 'camera', 322, '', 'pilot', 'p@s:s#?')),
    ],
)
def test_urls_are_read_as_people_write_them(url, expected):
    assert is_live(url)
    assert parse_url(url) == expected


@pytest.mark.parametrize('source', ['demo', 'dive.mp4', '/data/me@sea/key=1/12:30@reef.mp4', 'rtp'])
def test_recordings_are_not_live_and_keep_their_names(source):
    assert not is_live(source)
    assert without_password(source) == source


@pytest.mark.parametrize(
    'url',
    [
        'rtsp://pilot:hunter2@camera/main',
        'rtsp://pilot:x@hunter2#? y@camera/main',
        'rtsp://me@sea.org:hunter2@camera/main',
        'rtsp://pilot:hunter2/x@camera/main',
        'rtsp://pilot:x@hunter2/x@camera/main',
        'rtsp://pilot:hunter2@camera:port/main',
        'rtsp://camera/main?user=pilot&password=hunter2&channel=1',
        'rtsp://camera/user=pilot_password=hunter2_channel=1.sdp',
        'http://pilot:hunter2@camera/main',
        'rtsp:/pilot:hunter2@camera/main',
        'pilot:hunter2@camera/main',
    ],
)
def test_no_password_shows_in_names_or_errors(url):
    try:
        said = repr(parse_url(url))
    except ValueError as error:
        said = str(error)
    assert 'hunter2' not in said + without_password(url)
    assert 'camera' in without_password(url)


@pytest.mark.parametrize(
    ('source', 'cause'),
    [('rtp://127.0.0.1', 'port'), ('rtp://127.0.0.1:70000', 'port'), ('rtsp:///x', 'host'), ('srt://a:1', 'accepts')],
)
def test_a_wrong_input_is_refused_with_its_cause(source, cause):
    with pytest.raises(ValueError, match=cause):
        LiveSettings(input=source)


def test_launch_files_can_read_the_settings_without_loading_video_libraries():
    code = 'import sys, uw_segmentation.media.live.settings; assert not {"av", "cv2"} & set(sys.modules)'
    subprocess.run([sys.executable, '-c', code], check=True)
