import cv2
import numpy as np
import PIL.Image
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
