import struct

import cv2
import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest

from uw_segmentation.evaluation.labels import read_labels

MASK = cv2.circle(np.zeros((90, 120), np.uint8), (50, 40), 25, 255, -1)
CDNET = np.maximum(MASK, cv2.circle(np.zeros_like(MASK), (50, 40), 29, 170, -1))
CDNET[80:] = 50
CDNET[:, 100:] = 85


def with_palette(*colors):
    picture = PIL.Image.fromarray(MASK // 255)
    picture.putpalette([channel for color in colors for channel in color])
    return picture


SAVED = {
    'zero_one.png': PIL.Image.fromarray(MASK // 255),
    'one_bit.png': PIL.Image.fromarray(MASK > 0),
    'sixteen_bit.png': PIL.Image.fromarray(MASK.astype(np.uint16) * 257),
    'object_numbers.png': PIL.Image.fromarray((MASK // 255 * (1 + np.arange(120) // 40)).astype(np.uint8)),
    'voc_palette.png': with_palette((0, 0, 0), (128, 0, 0)),
    'viridis_palette.png': with_palette((68, 1, 84), (253, 231, 37)),
    'grey_palette.bmp': with_palette((0, 0, 0), (255, 255, 255)),
    'blue_class.bmp': PIL.Image.fromarray(np.dstack([0 * MASK, 0 * MASK, MASK])),
    'black_paint_layer.png': PIL.Image.fromarray(np.dstack([0 * MASK] * 3 + [MASK])),
    'grey.jpg': PIL.Image.fromarray(MASK),
    'colour.JPEG': PIL.Image.fromarray(MASK).convert('RGB'),
}


@pytest.mark.parametrize('name', SAVED)
def test_a_mask_reads_right_however_it_was_saved(tmp_path, name):
    SAVED[name].save(tmp_path / name)
    assert np.array_equal(read_labels(tmp_path / name), MASK)


@pytest.mark.parametrize(('name', 'wrong_share'), [('a.png', 0), ('a.jpg', 0.02)])
def test_unscored_pixels_stay_unscored(tmp_path, name, wrong_share):
    PIL.Image.fromarray(CDNET).save(tmp_path / name, quality=90)
    assert np.mean(read_labels(tmp_path / name) != CDNET) <= wrong_share


def test_a_broken_mask_is_named(tmp_path):
    (tmp_path / 'a.png').write_bytes(b'no')
    with pytest.raises(ValueError, match=r'a\.png cannot be read'):
        read_labels(tmp_path / 'a.png')


@pytest.mark.parametrize('orientation', [2, 3, 6, 7])
@pytest.mark.parametrize('name', [*(name for name in SAVED if 'bmp' not in name), 'grey.tiff', 'viridis_palette.tiff'])
def test_a_mask_obeys_its_exif_orientation(tmp_path, name, orientation):
    expected = PIL.Image.fromarray(MASK)
    expected.getexif()[0x0112] = orientation
    SAVED.get(name.replace('tiff', 'png'), SAVED['grey.jpg']).save(tmp_path / name, exif=expected.getexif())
    assert np.array_equal(read_labels(tmp_path / name), PIL.ImageOps.exif_transpose(expected))


def test_a_cut_jpeg_mask_is_not_painted_grey(tmp_path):
    SAVED['grey.jpg'].save(path := tmp_path / 'a.jpg')
    path.write_bytes(path.read_bytes()[:-300] + bytes(300))
    with pytest.raises(ValueError, match='truncated'):
        read_labels(path)


@pytest.mark.filterwarnings('error')
@pytest.mark.parametrize('side', [12000, 16000])
def test_a_mask_above_the_size_limit_is_refused_by_its_header(tmp_path, side):
    SAVED['grey.jpg'].save(path := tmp_path / 'a.jpg')
    path.write_bytes(path.read_bytes().replace(struct.pack('>HH', *MASK.shape), struct.pack('>HH', side, side)))
    with pytest.raises(ValueError, match=r'a\.jpg.*size limit of 120 megapixels'):
        read_labels(path)
