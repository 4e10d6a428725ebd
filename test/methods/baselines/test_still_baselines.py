import cv2
import numpy as np
import pytest

import uw_segmentation as uw


@pytest.mark.parametrize('seed', range(5))
def test_otsu_leaves_the_least_variance_within_its_two_classes(seed):
    random = np.random.default_rng(seed)
    grey = random.normal(random.choice([60, 150], (30, 30)), 25).clip(0, 255).astype(np.uint8)

    def spread(bright):
        return grey[bright].var() * bright.sum() + grey[~bright].var() * (~bright).sum()

    best = min((grey > threshold for threshold in np.unique(grey)[:-1]), key=spread)
    np.testing.assert_array_equal(uw.create('otsu').process(grey).mask > 0, best)


@pytest.mark.parametrize('method', ['otsu', 'canny'])
def test_a_flat_frame_has_no_foreground(method):
    assert not uw.create(method).process(np.full((20, 20), 200, np.uint8)).mask.any()


def test_canny_closes_a_broken_outline_and_fills_it():
    grey = np.full((200, 200), 40, np.uint8)
    cv2.rectangle(grey, (50, 50), (150, 150), 220, 3)
    grey[98:102, :100] = 40
    mask = uw.create('canny').process(grey).mask
    assert mask[55:145, 55:145].all()
    assert np.count_nonzero(mask) < 110 * 110
    assert not uw.create('canny', closing=0).process(grey).mask[100, 100]


def test_conventional_kmeans_judges_the_levels_that_it_is_asked_for():
    image = np.full((120, 160, 3), (160, 60, 20), np.uint8)
    image[50:70, 70:90] = 230
    two, one, many = (uw.create('conventional_kmeans', k=k, max_roughness=50).process(image) for k in (2, 1, 9))
    np.testing.assert_array_equal(two.mask > 0, image[..., 0] == 230)
    assert not one.mask.any()
    assert [result.metrics['k'] for result in (two, one, many)] == [2, 1, 2]


def test_conventional_kmeans_depends_on_its_seed_alone():
    image = np.zeros((120, 160, 3), np.uint8)
    image[..., 0] = 255
    image[..., 1] = np.hypot(*np.mgrid[-60:60, -80:80])
    masks = [uw.create('conventional_kmeans', k=9, seed=seed).process(image).mask.tobytes() for seed in (0, *range(6))]
    assert masks[0] == masks[1]
    assert len(set(masks)) > 1


@pytest.mark.parametrize('method', ['conventional_kmeans', 'otsu', 'canny'])
def test_the_paper_preset_gives_chens_rivals_his_correction(method):
    image = np.random.default_rng(0).normal((150, 90, 30), 5, (60, 80, 3)).clip(0, 255).astype(np.uint8)
    ours, rival = uw.create('kmeans', preset='paper'), uw.create(method, preset='paper')
    for segmenter in (ours, rival):
        segmenter.process(image)
    assert (ours.corrected(image) != image).any()
    np.testing.assert_array_equal(rival.corrected(image), ours.corrected(image))
