"""What the shipped judge must get right although few photographs show it. `pytest -s` prints the figures."""

import itertools

import cv2
import numpy as np
import pytest

import uw_segmentation as uw
from uw_segmentation.media.demo import DemoScene

HAZARD_WIDTH = 5
PAINTS = {'dark': lambda water: 0.45 * water, 'pale': lambda water: 0.4 * water + (114, 120, 120)}
WATERS = {'blue': [0, 1, 2], 'green': [1, 0, 2]}


def hazard(kind, width, height):
    """Drawn by formulas that share nothing with the training's."""
    y, x = np.ogrid[:height, :width]
    if kind == 'pole':
        return np.broadcast_to(abs(x - width // 3) < HAZARD_WIDTH / 2, (height, width))
    if kind == 'rope':
        sag = height * (0.1 + 0.8 * x / width - 0.6 * (x / width) ** 2)
        return abs(y - sag) < HAZARD_WIDTH / 2 * np.hypot(1, np.gradient(sag, axis=1))
    return (np.minimum((x + y) % (width // 8), (x - y) % (width // 8)) < HAZARD_WIDTH * 2**0.5) & (x > 0.4 * width)


@pytest.mark.parametrize('kind', ['pole', 'rope', 'net'])
@pytest.mark.parametrize(('size', 'least_found'), [((640, 480), 0.9), ((1280, 720), 0.8), ((1920, 1080), 0.55)])
def test_thin_hazards_are_found_and_the_water_beside_them_stays_clear(kind, size, least_found):
    scene, drawn = DemoScene().frame(40), hazard(kind, *size)
    picture, water = cv2.resize(scene.image, size), cv2.resize(scene.not_water, size) == 0
    found = []
    for channels, paint in itertools.product(WATERS.values(), PAINTS.values()):
        image = picture.take(channels, axis=2)
        image[drawn] = paint(image[drawn])
        mask = uw.create('kmeans').process(image).mask > 0
        found.append(mask[water & drawn].mean())
        assert mask[:, : size[0] // 4][(water & ~drawn)[:, : size[0] // 4]].mean() < 0.05
    print(f'{kind} at {size}: {np.mean(found):.0%} found, at worst {min(found):.0%}')
    assert np.mean(found) > least_found


def results_on(clip, count):
    video, segmenter = cv2.VideoCapture(str(clip)), uw.create('kmeans')
    return [segmenter.process(video.read()[1]) for _ in range(count)]


def test_dark_murk_beside_a_lit_seabed_is_water(shared_data):
    masks = np.array([result.mask[::8, ::8] > 0 for result in results_on(shared_data / 'footage/seabed_1080p.mp4', 20)])
    _, height, width = masks.shape
    murk, seabed = masks[:, : height // 2, width * 2 // 3 :], masks[:, height * 2 // 3 :, width // 8 : width // 2]
    print(f'foreground: {murk.mean():.0%} of the murk, {seabed.mean():.0%} of the seabed')
    assert murk.mean() < 0.05
    assert seabed.mean() > 0.95


def test_a_sunlit_pool_gives_few_objects(shared_data):
    objects = np.mean([len(result.objects) for result in results_on(shared_data / 'footage/buoys.mp4', 200)])
    print(f'{objects:.1f} objects in a frame')
    assert objects < 8
