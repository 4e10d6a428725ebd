"""The default model never says that nothing moves when something does, nor that light is an animal."""

import cv2
import numpy as np
import pytest

import uw_segmentation as uw

WIDTH, HEIGHT = 320, 180


def texture(seed, color):
    random = np.random.default_rng(seed)
    layers = [random.normal(0, 13, (HEIGHT // grain, WIDTH // grain)) for grain in (4, 9, 30)]
    return sum(cv2.resize(layer, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC) for layer in layers)[..., None] + color


GROUND, FLANK = texture(1, (125, 130, 85)), texture(2, (75, 70, 90))


def watch(scenes, noise=1.5, **parameters):
    segmenter = uw.create('gsm', **parameters)
    grain = np.random.default_rng(0).normal(0, noise, (7, HEIGHT, WIDTH, 3))
    return [segmenter.process((scene + grain[n % 7]).clip(0, 255).astype(np.uint8)) for n, scene in enumerate(scenes)]


def fractions(results):
    return np.array([result.metrics['foreground_fraction'] for result in results])


def slid_over(flank, shares):
    for width in (np.asarray(shares) * WIDTH).astype(int):
        yield np.hstack([flank[:, WIDTH - width :], GROUND[:, width:]])


@pytest.mark.parametrize('flank', [FLANK, FLANK * 0 + (60, 70, 80), FLANK * 0.05], ids=['textured', 'plain', 'black'])
@pytest.mark.parametrize('sliding_frames', [3, 25])
@pytest.mark.parametrize('share', [0.7, 1])
def test_what_slides_over_the_view_is_foreground_and_leaves_no_ghost(share, sliding_frames, flank):
    ends = np.cumsum([30, sliding_frames, 60, sliding_frames])
    found = fractions(watch(slid_over(flank, np.interp(range(ends[-1] + 20), ends, [0, share, share, 0]))))
    assert found[ends[1] + 3 : ends[2]].min() > 0.9 * share
    assert found[ends[3] + 6 :].max() < 0.02


def test_what_looms_over_the_view_is_foreground():
    def loomed(radius):
        disc = cv2.circle(np.zeros((HEIGHT, WIDTH, 1)), (150, 80), int(radius), 1, cv2.FILLED)
        zoom = cv2.getRotationMatrix2D((150, 80), 0, 1 + radius / 100)
        return np.where(disc, cv2.warpAffine(FLANK, zoom, (WIDTH, HEIGHT)), GROUND)

    found = fractions(watch([GROUND] * 30 + [loomed(min(5 * 1.15**step, 220)) for step in range(70)]))
    assert found[60:].min() > 0.9


@pytest.mark.parametrize('share', [0.7, 1])
def test_a_cover_lasts_for_the_rest_time_and_leaves_no_ghost_even_then(share):
    shares = np.interp(range(190), [30, 36, 150, 156], [0, share, share, 0])
    found = fractions(watch(slid_over(FLANK, shares), rest_time=2))
    assert found[40:90].min() > 0.9 * share
    assert found[115:150].max() < 0.02
    assert found[165:].max() < 0.02


def with_stones(scene):
    scene = scene.copy()
    for number, color in enumerate([(50, 80, 180), (180, 190, 210), (50, 160, 50), (160, 60, 140)]):
        cv2.circle(scene, (40 + 75 * number, 140 - 30 * number), 14, color, cv2.FILLED)
    return scene


def grey(scene):
    return (scene @ (0.114, 0.587, 0.299))[..., None].repeat(3, axis=2)


@pytest.mark.parametrize('order', [1, -1], ids=['on', 'off'])
@pytest.mark.parametrize('light', [lambda scene: 2 * scene, grey, lambda scene: scene * (0.7, 1, 1.5)])
def test_a_change_of_light_is_no_event(light, order):
    before, after = [with_stones(GROUND), light(with_stones(GROUND))][::order]
    results = watch([before] * 40 + [after] * 30)
    assert fractions(results)[10:].max() < 0.0005


def test_an_unlit_cameras_blotches_are_no_event():
    random = np.random.default_rng(0)
    blotches = (cv2.resize(random.normal(14, 5, (23, 40, 3)), (WIDTH, HEIGHT)) for _ in range(90))
    results = watch(blotches, noise=4)
    assert not any(result.tracks for result in results)
    assert fractions(results)[10:].mean() < 0.0005


def test_seven_fish_that_hover_for_a_minute_stay_seven_whole_fish():
    def school(seconds):
        scene, truth = GROUND.copy(), np.zeros((HEIGHT, WIDTH), np.uint8)
        for fish in range(7):
            x = 30 + 43 * fish + 3 * np.sin(1.3 * seconds + fish) - 330 * max(0, 1 - seconds / 3)
            body = (x, 45 + 85 * (fish % 2) + 2 * np.sin(0.9 * seconds + 2 * fish)), (34, 15), 0
            cv2.ellipse(scene, body, (50 + 10 * fish, 130, 210), cv2.FILLED, cv2.LINE_AA)
            cv2.ellipse(truth, body, 255, cv2.FILLED)
        return scene, truth

    results = watch((school(frame / 10)[0] for frame in range(640)), frame_rate=10)
    for frame in range(50, 640, 10):
        assert len(results[frame].objects) == 7
        assert (results[frame].mask[school(frame / 10)[1] > 0] > 0).mean() > 0.85


@pytest.mark.parametrize('height', [40, 130])
def test_a_faint_fish_of_two_percent_of_the_width_is_found(height):
    segmenter, random = uw.create('gsm', min_area=1), np.random.default_rng(0)
    water = cv2.resize(0.15 * GROUND + (110, 100, 45), (960, 540)).astype(np.float32)
    found = []
    for frame in range(70):
        x, cover = 6 * (frame - 30), np.zeros((540, 960, 1), np.float32)
        cv2.ellipse(cover, ((x, 3 * height), (19, 9), 0), 1, cv2.FILLED)
        seen = water * (1 - 0.12 * cover) + 1.5 * random.standard_normal((540, 960, 1), np.float32)
        objects = segmenter.process(seen.astype(np.uint8)).objects
        found.append([abs(each.centroid[0] - x) < 10 for each in objects] == [True])
    assert np.mean(found[40:]) > 0.9
