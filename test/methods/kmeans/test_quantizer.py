import itertools

import numpy as np
import pytest

from uw_segmentation.methods.kmeans.quantizer import histogram, lloyd, quantize, starting_centroids


def mixture(seed):
    random = np.random.default_rng(seed)
    modes = random.uniform(0, 255, random.integers(1, 6))
    return random.normal(random.choice(modes, (40, 50)), random.uniform(1, 20)).clip(0, 255).astype(np.uint8)


def lloyd_on_pixels(pixels, centroids):
    while True:
        labels = np.abs(pixels[:, None] - centroids).argmin(axis=1)
        moved = np.array([pixels[labels == i].mean() if i in labels else c for i, c in enumerate(centroids)])
        if np.array_equal(moved, centroids):
            return centroids, labels
        centroids = moved


@pytest.mark.parametrize('seed', range(20))
def test_iterating_on_the_histogram_equals_iterating_on_pixels(seed):
    grey = mixture(seed)
    start = np.sort(np.random.default_rng(seed).uniform(0, 255, seed % 7 + 1))
    centroids, labels = lloyd_on_pixels(grey.ravel().astype(float), start)
    levels = lloyd(histogram(grey), start)
    np.testing.assert_allclose(levels.centroids, centroids)
    np.testing.assert_array_equal(levels.of_grey[grey.ravel()], labels)


@pytest.mark.parametrize('seed', range(20))
def test_k_is_the_number_of_peaks_of_the_blurred_histogram(seed):
    grey = mixture(seed)
    blurred = [np.count_nonzero(np.abs(grey.astype(int) - value) <= 7) for value in range(256)]
    heights = [-1, *(height for height, _ in itertools.groupby(blurred)), -1]
    peaks = sum(heights[i - 1] < heights[i] > heights[i + 1] for i in range(1, len(heights) - 1))
    assert len(quantize(histogram(grey), 7)) == peaks


def test_centroids_start_at_the_means_between_valleys():
    counts = np.zeros(256, np.int64)
    counts[[0, 100, 104, 255]] = 5, 30, 10, 1
    assert starting_centroids(counts, 7).tolist() == [0, 101, 255]
    assert starting_centroids(counts, 0).tolist() == [0, 100, 104, 255]


@pytest.mark.parametrize('radius', [0, 7, 127])
@pytest.mark.parametrize('value', [0, 90, 255])
def test_a_flat_picture_has_one_level(value, radius):
    assert quantize(histogram(np.full((3, 3), value, np.uint8)), radius).centroids.tolist() == [value]


@pytest.mark.parametrize('shape', [(1, 1), (3, 5), (40, 64)])
def test_the_histogram_counts_every_pixel(shape):
    grey = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    np.testing.assert_array_equal(histogram(grey[:, ::-1]), np.bincount(grey.ravel(), minlength=256))
