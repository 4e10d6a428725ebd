import numpy as np
import PIL.Image
import pytest
from recorded import DIVE_NS, STEP_NS, messages, swimming, write_images, write_mcap, write_video

from uw_segmentation.evaluation.truth import masks_by_frame, with_truth
from uw_segmentation.media.recording import Recording
from uw_segmentation.media.selection import Selection

FRAMES, TRUTHS = swimming(12, range(12))


def paired(input, truth, **selection):
    """The frames that have truth, after checking that it is their own."""
    recording = Recording(input, Selection(**selection), other_topic=str(truth))
    pairs = [(frame.index, mask) for frame, mask in with_truth(recording, str(truth), True) if mask is not None]
    assert all(np.mean(mask != TRUTHS[index]) < 0.002 for index, mask in pairs)
    return [index for index, _ in pairs]


@pytest.mark.parametrize(
    ('images', 'masks'),
    [
        ('in{:06}.jpg', 'gt{:06}.png'),
        ('d_r_{}_.jpg', 'D_R_{}_.bmp'),
        ('{}_cam2.jpg', '{}_cam2_mask.png'),
        ('{}_cam2.jpg', '{0:06}_{0}_cam2.png'),
    ],
)
def test_mask_folders_may_be_sparse(tmp_path, images, masks):
    write_images(tmp_path / 'in', FRAMES, images)
    write_images(tmp_path / 'gt', TRUTHS, masks)
    (tmp_path / 'gt' / masks.format(3)).unlink()
    assert paired(tmp_path / 'in', tmp_path / 'gt') == [0, 1, 2, *range(4, 12)]


def test_wallflower_keeps_its_truth_among_its_frames(tmp_path):
    write_images(tmp_path, FRAMES, 'b{:05}.bmp')
    write_images(tmp_path, TRUTHS[7:8], 'hand_segmented_00007.BMP')
    assert paired(tmp_path, tmp_path) == [7]


@pytest.mark.parametrize('first', [0, 1])
def test_numbered_masks_for_a_video(tmp_path, first):
    for index, truth in enumerate(TRUTHS):
        write_images(tmp_path / 'gt', [truth], f'{index + first}.png')
    assert paired(write_video(tmp_path / 'a.mp4', FRAMES), tmp_path / 'gt') == list(range(12))


@pytest.mark.parametrize(('codec', 'scale'), [('ffv1', 1), ('ffv1', 255), ('libx264', 1)])
def test_a_mask_video(tmp_path, codec, scale):
    truth = write_video(tmp_path / 't.mkv', [truth // scale for truth in TRUTHS], codec)
    assert paired(write_video(tmp_path / 'a.mp4', FRAMES), truth, start=0.2, end=1, stride=3) == [2, 5, 8]


def test_a_sparse_topic_pairs_by_stamp(tmp_path):
    rows = messages(FRAMES) + messages(TRUTHS[2::4], '/truth', stamps=[DIVE_NS + n * STEP_NS for n in (2, 6, 10)])
    assert paired(write_mcap(tmp_path / 'a.mcap', rows), '/truth') == [2, 6, 10]


def test_topics_with_no_stamps_pair_in_order(tmp_path):
    rows = messages(FRAMES, stamps=[0] * 12) + messages(TRUTHS, '/truth', stamps=[0] * 12)
    assert paired(write_mcap(tmp_path / 'a.mcap', rows), '/truth') == list(range(12))


def test_truth_that_does_not_line_up_is_an_error(tmp_path):
    video, images = write_video(tmp_path / 'a.mp4', FRAMES), write_images(tmp_path / 'in', FRAMES)
    stamps = [DIVE_NS, DIVE_NS + STEP_NS + 1]
    bag = write_mcap(tmp_path / 'a.mcap', messages(FRAMES) + messages(TRUTHS[:2], '/truth', stamps=stamps))
    for input, truth, cause in [
        (video, write_video(tmp_path / 'short.mkv', TRUTHS[:11], 'ffv1'), '11 masks for 12 frames'),
        (video, write_video(tmp_path / 'long.mkv', TRUTHS + TRUTHS, 'ffv1'), '24 masks for 12 frames'),
        (video, write_images(tmp_path / 'more', TRUTHS + TRUTHS), r'23\.png lies beyond'),
        (images, tmp_path / 'more', r'12\.png matches no image'),
        (images, write_images(tmp_path / 'small', [TRUTHS[0][:10]]), 'is 96×72, but its mask is 96×10'),
        (images, images, 'the input itself'),
        (bag, '/truth', 'no frame has the stamp of mask 1'),
    ]:
        with pytest.raises(ValueError, match=cause):
            paired(input, truth)


def test_the_demo_scene_has_a_truth_for_each_kind_of_method():
    moving, not_water = (
        [truth for _, truth in with_truth(Recording('demo', Selection(end=1.1, stride=30)), '', fish_only)]
        for fish_only in (True, False)
    )
    assert moving[0] is None
    assert 0 < np.count_nonzero(moving[1]) < np.count_nonzero(not_water[1])


@pytest.mark.parametrize('mask', ['{}.png', '{}_mask.png', '000007_{}.png', '000007_{}_gt.png', 'seg_{}.png'])
def test_dated_names_pair_with_their_own_date(tmp_path, mask):
    names = ['240110_001', '240110_002', '240111_001', '240111_002']
    for name, frame, truth in zip(names, FRAMES, TRUTHS, strict=False):
        write_images(tmp_path / 'in', [frame], f'{name}.jpg')
        write_images(tmp_path / 'gt', [truth], mask.format(name))
    assert paired(tmp_path / 'in', tmp_path / 'gt') == [0, 1, 2, 3]
    assert masks_by_frame(Recording(tmp_path / 'in'), tmp_path / 'gt')[2].name == mask.format(names[2])
    (tmp_path / 'in' / '240111_001.jpg').unlink()
    with pytest.raises(ValueError, match=r'240111_001.* matches no image'):
        paired(tmp_path / 'in', tmp_path / 'gt')


def test_a_photograph_and_its_mask_turn_together(tmp_path):
    exif = PIL.Image.Exif()
    exif[0x0112] = 3
    for name, pixels in (('in/a.jpg', FRAMES[2]), ('gt/a.png', TRUTHS[2])):
        (tmp_path / name).parent.mkdir()
        PIL.Image.fromarray(pixels[::-1, ::-1]).save(tmp_path / name, exif=exif)
    ((frame, mask),) = with_truth(Recording(tmp_path / 'in'), str(tmp_path / 'gt'), False)
    assert np.array_equal(mask, TRUTHS[2])
    assert np.array_equal(frame.image[..., 1] > 145, mask > 0)


def test_photographs_that_are_read_in_order_of_time_keep_their_masks(tmp_path):
    (tmp_path / 'in').mkdir()
    for index, name in enumerate(['G9998', 'G9999', 'G0001', 'G0002']):  # the camera's counter starts again
        exif = PIL.Image.Exif()
        exif[0x8769] = {0x9003: f'2026:06:01 08:0{index}:00'}
        PIL.Image.fromarray(FRAMES[index]).save(tmp_path / 'in' / f'{name}.jpg', exif=exif)
        write_images(tmp_path / 'gt', [TRUTHS[index]], f'{name}.png')
    assert paired(tmp_path / 'in', tmp_path / 'gt') == [0, 1, 2, 3]


@pytest.mark.parametrize('stray_ns', [0, DIVE_NS - 3600 * 10**9])
@pytest.mark.parametrize('stride', [1, 2])
def test_a_frame_with_a_stray_stamp_keeps_its_mask(tmp_path, stray_ns, stride):
    stamps = [stray_ns if index == 6 else DIVE_NS + index * STEP_NS for index in range(12)]
    masks = messages(TRUTHS, '/truth', stamps=stamps)
    masks = [(*row[:2], row[2] + 10**6 * (index * index % 5), row[3]) for index, row in enumerate(masks)]
    bag = write_mcap(tmp_path / 'a.mcap', messages(FRAMES, stamps=stamps) + masks)
    assert paired(bag, '/truth', stride=stride) == list(range(0, 12, stride))
