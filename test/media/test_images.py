import io
import struct
import zlib

import cv2
import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest

from uw_segmentation.media.images import ENCODINGS, BadFrame, Decoder
from uw_segmentation.media.settings import DecodeSettings

RED, GREEN, BLUE, GREY = 200, 100, 40, 133
Y, U, V = 122, 87, 176  # the same colour in BT.601
WIDTH, HEIGHT = 6, 4


def decoder(**settings):
    return Decoder(DecodeSettings(**settings))


def rows_of_the_colour(encoding):
    """Written out from the definitions in sensor_msgs, as 8-bit samples."""
    samples = {'r': RED, 'g': GREEN, 'b': BLUE, 'a': 255, 'y': Y, 'u': U, 'v': V, 'k': GREY}
    aliases = {'yuv422': 'uyvy', 'yuv422_yuy2': 'yuyv', '8UC1': 'mono8', '8UC3': 'bgr8', '8UC4': 'bgra8'}
    name = aliases.get(encoding, encoding).removesuffix('8').removesuffix('16')
    if name.startswith('bayer_'):
        rows = [name[6:8] * (WIDTH // 2), name[8:] * (WIDTH // 2)] * (HEIGHT // 2)
    elif name in ('nv12', 'nv21'):
        rows = ['y' * WIDTH] * HEIGHT + [('uv' if name == 'nv12' else 'vu') * (WIDTH // 2)] * (HEIGHT // 2)
    else:
        rows = [name.replace('mono', 'k') * (WIDTH // 2 if 'y' in name else WIDTH)] * HEIGHT
    return np.array([[samples[letter] for letter in row] for row in rows])


@pytest.mark.parametrize('big_endian', [0, 1])
@pytest.mark.parametrize('padding', [0, 1, 10])
@pytest.mark.parametrize('encoding', [name for name in ENCODINGS if name != 'nv24'])
def test_a_known_colour_in_every_encoding(encoding, padding, big_endian):
    rows = rows_of_the_colour(encoding)
    rows = (rows * 257).astype('>u2' if big_endian else '<u2') if encoding.endswith('16') else rows.astype(np.uint8)
    data = b''.join(row.tobytes() + b'\xee' * padding for row in rows)
    image = decoder().raw(data, encoding, WIDTH, HEIGHT, len(data) // len(rows), big_endian)
    grey = encoding.startswith(('mono', '8UC1'))
    assert (image.dtype, image.shape) == (np.uint8, (HEIGHT, WIDTH) if grey else (HEIGHT, WIDTH, 3))
    tolerance = 2 if encoding.startswith(('yu', 'uy', 'nv')) else 0
    assert np.abs(image.astype(int) - (GREY if grey else (BLUE, GREEN, RED))).max() <= tolerance


@pytest.mark.parametrize('step', [0, WIDTH * 3 // 2])
def test_steps_that_drivers_get_wrong(step):
    data = rows_of_the_colour('nv12').astype(np.uint8).tobytes()
    assert (decoder().raw(data, 'nv12', WIDTH, HEIGHT, step) == decoder().raw(data, 'nv12', WIDTH, HEIGHT, WIDTH)).all()


def mono16(stream, *values):
    return stream.raw(np.array(values, '<u2').tobytes(), 'mono16', len(values), 1, 0).tolist()[0]


@pytest.mark.parametrize('bits', [10, 12, 16])
def test_few_bits_in_sixteen_are_neither_black_nor_flickering(bits):
    stream, white = decoder(), 2**bits - 1
    assert mono16(stream, white // 5, white) == [51, 255]
    assert mono16(stream, white // 5, 0) == [51, 0]


def test_a_stated_bit_depth_holds_from_the_first_frame_and_saturates():
    assert mono16(decoder(bit_depth=12), 819) == [51]
    assert mono16(decoder(bit_depth=10), 5000) == [255]


def test_opaque_alpha_does_not_count_as_the_highest_bit():
    data = np.array([4095, 819, 0, 65535], '<u2').tobytes()
    assert decoder().raw(data, 'rgba16', 1, 1, 8).tolist() == [[[0, 51, 255]]]


@pytest.mark.parametrize('degrees', [0, 90, 180, 270])
def test_rotate_turns_clockwise(degrees):
    image = np.arange(6, dtype=np.uint8).reshape(2, 3)
    stream, expected = decoder(rotate=degrees), np.rot90(image, -degrees // 90)
    assert np.array_equal(stream.raw(image.tobytes(), 'mono8', 3, 2, 3), expected)
    assert np.array_equal(stream.compressed(cv2.imencode('.png', image)[1]), expected)


@pytest.mark.parametrize(
    ('fields', 'cause'),
    [
        ((bytes(11), 'bgr8', 2, 2, 6), 'truncated: 11 of 12 bytes'),
        ((bytes(12), 'bgr8', 2, 2, 5), 'step is 5'),
        ((b'', 'bgr8', 0, 0, 0), 'empty'),
        ((b'', '', 0, 0, 0), 'empty'),
        ((bytes(8193), 'mono8', 8193, 1, 8193), '8192×8192'),
        ((bytes(6), 'yuyv', 3, 1, 6), 'pairs'),
        ((bytes(15), 'nv12', 3, 3, 3), 'pairs'),
        ((bytes(2), '16UC1', 1, 1, 2), 'depth image.*republish'),
        ((bytes(2), 'h264', 1, 1, 2), 'H.264.*Publish'),
        ((bytes(2), 'rgb565', 1, 1, 2), 'not one of mono8'),
    ],
)
def test_a_bad_raw_frame_names_its_cause(fields, cause):
    with pytest.raises(BadFrame, match=cause):
        decoder().raw(*fields)


def encoded(suffix, image=None):
    noise = np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8)
    return cv2.imencode(suffix, noise if image is None else image)[1].tobytes()


def png_that_claims(side, height=0):
    content = encoded('.png')
    chunk = b'IHDR' + struct.pack('>II', side, height or side) + content[24:29]
    return content[:12] + chunk + struct.pack('>I', zlib.crc32(chunk)) + content[33:]


@pytest.mark.filterwarnings('error')
@pytest.mark.parametrize(
    ('data', 'format', 'cause'),
    [
        (b'', 'jpeg', '0 bytes'),
        (b'not an image', 'jpeg', 'do not begin like'),
        (encoded('.jpg')[:2500], 'jpeg', 'truncated'),
        (encoded('.jpg')[:2500] + bytes(9000), 'jpeg', 'truncated'),
        (encoded('.png')[:2500], 'png', 'truncated'),
        (png_that_claims(8193), 'png', 'size limit'),
        (png_that_claims(100_000), 'png', 'size limit'),
        (encoded('.png'), '16UC1; compressedDepth png', 'depth image'),
        (b'\0\0\0\1', 'h264', 'H.264'),
    ],
    ids=range(9),
)
def test_a_bad_compressed_frame_names_its_cause(data, format, cause):
    with pytest.raises(BadFrame, match=cause):
        decoder().compressed(data, format)


def test_compressed_frames_keep_their_colour():
    colour = np.full((16, 16, 3), (BLUE, GREEN, RED), np.uint8)
    jpeg = decoder().compressed(encoded('.jpg', colour) + bytes(100), 'rgb8; jpeg compressed bgr8')
    assert np.abs(jpeg.astype(int) - colour).max() <= 2
    assert np.array_equal(decoder().compressed(encoded('.png', colour.astype(np.uint16) * 257), 'png'), colour)
    assert np.array_equal(decoder().compressed(encoded('.png', cv2.cvtColor(colour, cv2.COLOR_BGR2BGRA))), colour)
    mosaic = encoded('.png', rows_of_the_colour('bayer_grbg8').astype(np.uint8))
    assert (decoder().compressed(mosaic, 'bayer_grbg8; png compressed ') == (BLUE, GREEN, RED)).all()


@pytest.mark.parametrize(('padding', 'step'), [(0, 0), (0, WIDTH), (2, WIDTH + 2), (0, 2 * WIDTH), (0, 3 * WIDTH)])
def test_nv24_has_the_colours_of_nv12_at_every_pixel(padding, step):
    yuv = np.random.default_rng(0).integers(16, 236, (HEIGHT, WIDTH, 3), dtype=np.uint8)
    planes = np.pad(yuv, ((0, 0), (0, padding), (0, 0)))
    image = decoder().raw(planes[..., 0].tobytes() + planes[..., 1:].tobytes(), 'nv24', WIDTH, HEIGHT, step)
    expected = [[decoder().raw(bytes([y] * 4 + [u, v]), 'nv12', 2, 2, 2)[0, 0] for y, u, v in row] for row in yuv]
    assert np.abs(image.astype(int) - expected).max() <= 1
    with pytest.raises(BadFrame, match='truncated'):
        decoder().raw(bytes(2 * WIDTH * HEIGHT - 1), 'nv24', WIDTH, HEIGHT, WIDTH)


@pytest.mark.parametrize('suffix', ['.jpg', '.png'])
@pytest.mark.parametrize('encoding', ['rgb8', 'yuyv', 'mono8', 'nv24'])
@pytest.mark.parametrize('size', [0, 64 * 64 * 3])
def test_a_compressed_image_under_a_raw_encoding_is_a_bad_frame(suffix, encoding, size):
    with pytest.raises(BadFrame, match=r'holds a (JPEG|PNG) image'):
        decoder().raw(encoded(suffix).ljust(size, b'\0'), encoding, 64, 64, 0)


def test_pixels_that_begin_like_a_jpeg_are_pixels():
    assert decoder().raw(b'\xff\xd8\xff' * 64, 'bgr8', 8, 8, 24)[0, 0].tolist() == [255, 216, 255]


@pytest.mark.parametrize(
    ('format', 'stored'),
    [
        ('rgb8; jpeg compressed bgr8', (BLUE, GREEN, RED)),
        ('rgb8; jpeg compressed rgb8', (RED, GREEN, BLUE)),
        ('bgr8; jpeg compressed rgb8', (RED, GREEN, BLUE)),
        ('bayer_rggb8; jpeg compressed bgr8', (BLUE, GREEN, RED)),
        ('rgba16; png compressed bgr16', (BLUE, GREEN, RED)),
        ('rgb16; png compressed rgb16', (RED, GREEN, BLUE)),
        ('8UC3; png compressed ', (BLUE, GREEN, RED)),
        ('rgb8; tiff compressed ', (RED, GREEN, BLUE)),
        ('rgb16; tiff compressed ', (RED, GREEN, BLUE)),
        ('rgba8; tiff compressed ', (RED, GREEN, BLUE, 255)),
        ('rgba16; tiff compressed ', (RED, GREEN, BLUE, 255)),
        ('bgr8; tiff compressed ', (BLUE, GREEN, RED)),
        ('bgra8; tiff compressed ', (BLUE, GREEN, RED, 255)),
    ],
)
def test_the_format_tells_the_channel_order(format, stored):
    """`stored` is what compressed_image_transport hands to OpenCV's encoder."""
    pixels = np.full((16, 16, len(stored)), stored, np.uint8)
    data = encoded(f'.{format.split()[1]}', pixels.astype(np.uint16) * 257 if '16' in format else pixels)
    assert np.abs(decoder().compressed(data, format).astype(int) - (BLUE, GREEN, RED)).max() <= 2


def test_a_mosaic_is_one_only_if_the_publisher_kept_it():
    grey = decoder().compressed(encoded('.jpg', np.full((8, 8), GREY, np.uint8)), 'bayer_rggb8; jpeg compressed mono8')
    assert grey.tolist() == [[GREY] * 8] * 8
    mosaic = encoded('.tiff', (rows_of_the_colour('bayer_bggr16') * 257).astype(np.uint16))
    assert (decoder().compressed(mosaic, 'bayer_bggr16; tiff compressed ') == (BLUE, GREEN, RED)).all()


@pytest.mark.parametrize('orientation', range(1, 9))
@pytest.mark.parametrize('format', ['JPEG', 'PNG', 'WEBP', 'TIFF'])
def test_exif_orientation_turns_a_file_but_not_a_message(format, orientation):
    blocks = np.kron(np.arange(0, 240, 40, dtype=np.uint8).reshape(2, 3), np.ones((8, 8), np.uint8))
    picture, file = PIL.Image.fromarray(blocks).convert('RGB'), io.BytesIO()
    picture.getexif()[0x0112] = orientation
    picture.save(file, format, exif=picture.getexif(), lossless=True)
    shown = np.asarray(PIL.ImageOps.exif_transpose(picture))
    assert np.abs(decoder().image_file(file.getvalue()).astype(int) - shown).max() <= 2
    if format != 'TIFF':  # whose orientation is part of the format, also for the transport's subscriber
        assert np.abs(decoder().compressed(file.getvalue(), format.lower()).astype(int) - picture).max() <= 2


@pytest.mark.skipif(int(PIL.__version__.split('.')[0]) < 10, reason='this Pillow cannot write MPO files')
def test_a_cut_photograph_with_a_preview_is_a_bad_frame():
    picture, file = PIL.Image.open(io.BytesIO(encoded('.png'))), io.BytesIO()
    picture.save(file, 'MPO', save_all=True, append_images=[picture])
    assert decoder().image_file(file.getvalue()).shape == (64, 64, 3)
    with pytest.raises(BadFrame, match='truncated'):
        decoder().image_file(file.getvalue()[:2000] + bytes(9000))


def ten_bits():
    return np.full((480, 640), 1023, np.uint16)


def level(stream, pixels, encoding='mono16'):
    return np.median(stream.raw(pixels.tobytes(), encoding, 640, 480, 0))


@pytest.mark.parametrize('encoding', ['mono16', 'bayer_rggb16'])
@pytest.mark.parametrize('hot', [np.s_[7, 9], np.s_[::60, ::80], np.s_[0, :40]], ids=['one', 'many', 'embedded data'])
def test_hot_pixels_do_not_raise_the_depth(encoding, hot):
    stream, pixels = decoder(), ten_bits()
    pixels[hot] = 65535
    assert [level(stream, pixels, encoding) for _ in range(4)] == [255] * 4
    assert level(stream, ten_bits() // 5, encoding) == 51


def test_the_depth_rises_for_good_with_the_stream_but_not_with_one_frame():
    stream = decoder()
    frames = [ten_bits() * gain for gain in (1, 64, 1, 4, 4, 4, 1)]
    assert [level(stream, frame) for frame in frames] == [255] * 6 + [64]


def test_each_photograph_has_its_own_depth():
    photographs = Decoder(DecodeSettings(), independent=True)
    assert [photographs.image_file(encoded('.png', ten_bits() * gain)).min() for gain in (64, 1, 4, 1)] == [255] * 4


@pytest.mark.filterwarnings('error')
def test_a_photograph_of_61_megapixels_is_read():
    assert decoder().image_file(encoded('.jpg', np.zeros((6376, 9568), np.uint8))).shape == (6376, 9568)


@pytest.mark.filterwarnings('error')
@pytest.mark.parametrize('size', [(16000, 16000), (12000, 12000), (20000, 10)])
def test_a_photograph_above_the_limit_is_refused_by_its_header(size):
    with pytest.raises(BadFrame, match='size limit of 120 megapixels'):
        decoder().image_file(png_that_claims(*size))
