import numpy as np
import pytest
from recorded import numbered, read, write_images

from uw_segmentation.media.recording import Recording
from uw_segmentation.media.selection import Selection
from uw_segmentation.media.settings import DecodeSettings

FRAMES = numbered(14)


def test_half_a_photograph_is_a_bad_frame(tmp_path):
    write_images(tmp_path, FRAMES[:3], '{}.jpg')
    (tmp_path / '1.jpg').write_bytes((tmp_path / '1.jpg').read_bytes()[:1500])
    assert [frame.image is None for frame in read(tmp_path)[0]] == [False, True, False]


def test_only_photographs_are_independent(tmp_path):
    write_images(tmp_path, FRAMES[:2])
    assert Recording(tmp_path).independent
    assert not Recording(tmp_path, Selection(sequence=True)).independent
    assert not Recording('demo').independent


def test_frames_are_rotated(tmp_path):
    (frame,) = Recording(write_images(tmp_path, FRAMES[:1]), decoding=DecodeSettings(rotate=180)).frames()
    assert np.array_equal(frame.image, FRAMES[0][::-1, ::-1])


def test_nothing_to_read_is_an_error(tmp_path):
    with pytest.raises(ValueError, match='does not exist'):
        read(tmp_path / 'absent.mp4')
    with pytest.raises(ValueError, match='holds no video, bag or image'):
        read(tmp_path)
    with pytest.raises(ValueError, match='before start'):
        read(write_images(tmp_path, FRAMES), start=60)
    with pytest.raises(ValueError, match='end accepts a time after start'):
        Selection(start=5, end=2)
