import numpy as np
import pytest
from recorded import messages, swimming, write_images, write_mcap, write_video

import uw_segmentation as uw

FRAMES, _ = swimming(8, present=range(8))


@pytest.mark.filterwarnings('error::RuntimeWarning')
def test_every_kind_of_recording_gives_its_frames_and_stamps(tmp_path):
    video, bag = write_video(tmp_path / 'a.mkv', FRAMES, 'ffv1'), write_mcap(tmp_path / 'a.mcap', messages(FRAMES))
    for path in (video, str(bag), write_images(tmp_path / 'stills', FRAMES)):
        frames = list(uw.read(path, frame_rate=10))
        assert np.array_equal([frame.image for frame in frames], FRAMES)
        assert np.diff([frame.stamp_ns for frame in frames]).tolist() == [10**8] * 7


def test_frames_are_selected_and_turned():
    frames = list(uw.read('demo', end=0.2, stride=3, rotate=90))
    assert [(frame.index, frame.image.shape) for frame in frames] == [(0, (640, 360, 3)), (3, (640, 360, 3))]


def test_a_bad_frame_is_passed_by_with_a_warning(tmp_path):
    (write_images(tmp_path, FRAMES) / '2.png').write_bytes(b'cut')
    with pytest.warns(RuntimeWarning, match=r'frame 2 \(2.png\)'):
        assert [frame.index for frame in uw.read(tmp_path)] == [0, 1, 3, 4, 5, 6, 7]


def test_a_mistake_shows_before_the_first_frame(tmp_path):
    with pytest.raises(ValueError, match='does not exist'):
        uw.read(tmp_path / 'absent.mp4')
    with pytest.raises(ValueError, match="Did you mean 'stride'"):
        uw.read('demo', strid=2)
