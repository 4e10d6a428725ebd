import struct
import zlib

import cv2
import numpy as np
import pytest

from uw_segmentation.imaging.ignore_mask import IgnoreMask


def png_that_claims(side):
    """A small PNG with another size in its header. Decoding it would fail with another message."""
    content = bytearray(cv2.imencode('.png', np.zeros((1, 1), np.uint8))[1].tobytes())
    content[16:24] = struct.pack('>II', side, side)
    content[29:33] = struct.pack('>I', zlib.crc32(content[12:29]))
    return content


@pytest.mark.filterwarnings('error')
@pytest.mark.parametrize('side', [8193, 10_000, 32_000])
def test_an_oversized_mask_is_refused_by_its_header(tmp_path, side):
    (tmp_path / 'mask.png').write_bytes(png_that_claims(side))
    with pytest.raises(ValueError, match='at most 8192×8192 pixels'):
        IgnoreMask(str(tmp_path / 'mask.png'))


@pytest.mark.parametrize(
    ('content', 'cause'), [(b'', 'is not one'), (png_that_claims(8192), 'is damaged')], ids=['empty', 'cut']
)
def test_a_file_that_is_no_whole_image_is_refused(tmp_path, content, cause):
    (tmp_path / 'mask.png').write_bytes(content)
    with pytest.raises(ValueError, match=cause):
        IgnoreMask(str(tmp_path / 'mask.png'))


def test_the_mask_is_stretched_to_the_frame(tmp_path):
    cv2.imwrite(str(tmp_path / 'mask.png'), np.array([[0, 200]], np.uint8))
    assert IgnoreMask(str(tmp_path / 'mask.png')).at(2, 4).tolist() == [[0, 0, 255, 255]] * 2
