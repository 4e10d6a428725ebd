import cv2
import numpy as np
import pytest

import uw_segmentation as uw
from uw_segmentation.media.demo import DemoScene

WIDTH, HEIGHT, RATE = 160, 90, 10
SILT, WATER = np.array([105, 125, 120]), np.array([150, 110, 30])


def ground(seed=0, width=4 * WIDTH, height=HEIGHT):
    random = np.random.default_rng(seed)
    layers = [cv2.resize(random.normal(0, 14, (height // size, width // size)), (width, height)) for size in (2, 5, 15)]
    return sum(layers)[..., None] + (120, 125, 80)


GROUND = ground()
VIEW = GROUND[:, :WIDTH]


def film(views, method='otsu', rate=RATE, **parameters):
    """The results for the views, with sensor noise."""
    random, segmenter = np.random.default_rng(1), uw.create(method, frame_rate=rate, **parameters)
    noisy = (view + random.normal(0, 1.5, (HEIGHT, WIDTH, 3)) for view in views)
    return [segmenter.process(frame.clip(0, 255).astype(np.uint8)) for frame in noisy]


def obscured(views, method='otsu', rate=RATE, **parameters):
    return np.array([result.validity is uw.Validity.OBSCURED for result in film(views, method, rate, **parameters)])


def ramp(seconds, corners, values, rate=RATE):
    return np.interp(np.arange(seconds * rate) / rate, corners, values)


def silted(view, thickness):
    return view * (1 - thickness) + SILT * thickness


@pytest.mark.parametrize('method', ['gsm', 'kmeans'])
def test_a_view_that_fades_is_not_valid_for_ten_seconds(method):
    results = film([silted(VIEW, thickness) for thickness in ramp(15, [1, 3], [0, 1])], method)
    assert results[RATE].validity is uw.Validity.VALID
    assert {result.validity for result in results[3 * RATE : 13 * RATE - 2]} == {uw.Validity.OBSCURED}
    assert not any(result.metrics['valid'] or result.tracks for result in results[3 * RATE : 13 * RATE - 2])
    assert uw.Validity.OBSCURED not in {result.validity for result in results[13 * RATE + 2 :]}


@pytest.mark.parametrize(('rate', 'fade_s'), [(1, 2), (2, 2), (30, 0.3), (30, 2), (2, 40)])
@pytest.mark.parametrize('speed', [0, 10])
def test_a_fade_is_noticed_at_any_rate_and_under_way(rate, fade_s, speed):
    thicknesses = ramp(fade_s + 3, [1, 1 + fade_s], [0, 1], rate)
    views = [silted(GROUND[:, speed * n // rate :][:, :WIDTH], thickness) for n, thickness in enumerate(thicknesses)]
    assert obscured(views, rate=rate)[thicknesses == 1].all()


def test_the_view_is_valid_again_as_soon_as_it_is_back():
    found = obscured([silted(VIEW, thickness) for thickness in ramp(6, [1, 2, 3, 4], [0, 1, 1, 0])])
    assert found[2 * RATE : 3 * RATE].all()
    assert not found[4 * RATE :].any()


def test_a_cloud_that_rolls_in_from_one_side_obscures():
    fronts = ramp(5, [1, 3], [0, 2])
    views = [silted(VIEW, np.clip(front - np.linspace(0, 1, WIDTH), 0, 1)[:, None]) for front in fronts]
    assert obscured(views, 'kmeans')[3 * RATE :].all()


def test_a_gripper_in_view_does_not_hide_the_fade(tmp_path):
    gripper = np.zeros((HEIGHT, WIDTH, 1), bool)
    gripper[HEIGHT // 2 :] = True
    cv2.imwrite(str(tmp_path / 'gripper.png'), gripper * np.uint8(255))
    views = [np.where(gripper, VIEW, silted(VIEW, thickness)) for thickness in ramp(4, [1, 3], [0, 1])]
    assert obscured(views, ignore_mask=tmp_path / 'gripper.png')[3 * RATE :].all()


class Says(uw.Algorithm):
    """Calls every pixel `LABEL`."""

    LABEL = 0

    def segment(self, frame):
        return uw.Segmentation(np.full(frame.ignored.shape, self.LABEL, np.uint8))


class SaysForeground(Says):
    LABEL = 255


@pytest.mark.parametrize(('method', 'expected'), [('Says', True), ('SaysForeground', False)])
def test_a_plain_flank_over_the_lens_obscures_only_if_the_mask_misses_it(method, expected):
    edges = ramp(3, [1, 2], [0, WIDTH])
    views = [np.where(np.arange(WIDTH)[:, None] < edge, (95, 90, 90), VIEW) for edge in edges]
    assert set(obscured(views, f'{__name__}:{method}')[2 * RATE :]) == {expected}


def turn_to_open_water(seconds):
    panorama = np.where(np.arange(4 * WIDTH)[:, None] < 2 * WIDTH, GROUND, WATER)
    return [panorama[:, round(left) :][:, :WIDTH] for left in ramp(seconds + 2, [1, 1 + seconds], [WIDTH, 2.2 * WIDTH])]


def look_up_from_a_hazy_seabed():
    nearness = np.clip(np.linspace(-2, 1.5, 3 * HEIGHT), 0, 1)[:, None, None]
    panorama = ground(2, WIDTH, 3 * HEIGHT) * nearness + WATER * (1 - nearness)
    return [panorama[round(top) :][:HEIGHT] for top in ramp(5, [1, 4], [2 * HEIGHT, 0])]


def fish_that_swim_off_into_plain_water():
    fish = np.zeros((HEIGHT, WIDTH, 1))
    for center in ((40, 30), (110, 60)):
        cv2.ellipse(fish, center, (16, 7), 0, 0, 360, 1, cv2.FILLED)
    return [WATER + fish * nearness * (VIEW - WATER + 80) for nearness in ramp(4, [1, 3], [1, 0])]


@pytest.mark.parametrize(
    'views',
    [
        pytest.param(lambda: [VIEW * gain for gain in ramp(4, [1, 3], [1, 0.05])], id='dimming'),
        pytest.param(lambda: [VIEW * gain for gain in ramp(4, [1, 3], [1, 2])], id='brightening'),
        pytest.param(lambda: [VIEW] * 10 + [silted(VIEW, 1)] * 10, id='a cut'),
        pytest.param(lambda: [silted(ground(n, WIDTH), n / 4) + 30 * (n % 2) for n in range(5)], id='photographs'),
        pytest.param(lambda: [silted(VIEW, 1)] * 20, id='always plain'),
        pytest.param(lambda: [silted(VIEW, thickness) for thickness in ramp(4, [1, 3], [0, 0.5])], id='some haze'),
        pytest.param(lambda: turn_to_open_water(1), id='a quick turn'),
        pytest.param(lambda: turn_to_open_water(6), id='a slow turn'),
        pytest.param(look_up_from_a_hazy_seabed, id='looking up'),
        pytest.param(fish_that_swim_off_into_plain_water, id='fish leave'),
    ],
)
def test_what_is_no_fade(views):
    assert not obscured(views()).any()


def test_a_reset_forgets_the_fade():
    segmenter = uw.create('otsu', frame_rate=RATE)
    frames = [silted(VIEW, thickness).astype(np.uint8) for thickness in ramp(3, [1, 2], [0, 1])]
    assert [segmenter.process(frame).validity for frame in frames][-1] is uw.Validity.OBSCURED
    segmenter.reset()
    assert segmenter.process(frames[-1]).validity is uw.Validity.VALID


def test_contrast_follows_haze_but_neither_light_nor_size():
    def contrast(image):
        return uw.create('otsu').process(image.astype(np.uint8)).metrics['contrast']

    clear = DemoScene(nuisances=[]).frame(0).image
    assert contrast(clear / 2) == pytest.approx(contrast(clear), rel=0.1)
    assert contrast(cv2.resize(clear, None, fx=2, fy=2)) == pytest.approx(contrast(clear), rel=0.1)
    assert contrast(clear / 2 + clear.mean() / 2) == pytest.approx(contrast(clear) / 2, rel=0.1)
    assert contrast(np.tile(np.arange(40, 200), (HEIGHT, 1))) < 0.003
