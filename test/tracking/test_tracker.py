"""The tracker, behind a method whose masks are exact: whatever differs from the plain water."""

import itertools
import tracemalloc

import cv2
import numpy as np
import pytest

import uw_segmentation as uw
from uw_segmentation.tracking.tracker import MOST_ANIMALS

WIDTH, HEIGHT, RATE = 640, 360, 30
WATER, ORANGE, WHITE, PURPLE = (120, 100, 30), (30, 140, 240), (220, 220, 220), (170, 50, 170)


class NotWater(uw.Algorithm):
    def segment(self, frame):
        distance = cv2.transform(cv2.absdiff(frame.raw, np.full_like(frame.raw, WATER)), np.ones((1, 3)))
        return uw.Segmentation(cv2.compare(distance, 90, cv2.CMP_GT))


class Scripted(NotWater):
    """A method for video, whose other answers a test sets."""

    NEEDS_VIDEO = FOLLOWS_CAMERA = True
    shift, validity, confidence = 0, uw.Validity.VALID, None

    def segment(self, frame):
        mask = super().segment(frame).mask
        motion = uw.CameraMotion.from_matrix([[1, 0, self.shift * len(mask) / HEIGHT], [0, 1, 0]], mask.shape[::-1])
        confidence = self.confidence and (lambda: np.full(mask.shape, self.confidence))
        return uw.Segmentation(mask, {}, self.validity, motion, confidence)


def create(method='Scripted', **parameters):
    return uw.create(f'{__name__}:{method}', **{'threads': 1} | parameters)


def picture(*fish, posts=(), scale=1):
    """Each fish is x, y, a colour and perhaps a length; later ones are in front. A post hides a range of x."""
    image = cv2.repeat(np.uint8([[WATER]]), round(HEIGHT * scale), round(WIDTH * scale))
    for x, y, color, *length in fish:
        axes = np.array([0.5, 0.2]) * (length or [80])[0]
        center, axes = (np.round(np.multiply(each, scale)).astype(int).tolist() for each in ((x, y), axes))
        cv2.ellipse(image, center, axes, 0, 0, 360, color, cv2.FILLED)
    for left, right in posts:
        image[:, max(0, left) : max(0, right)] = WATER
    return image


def film(pictures, **parameters):
    segmenter = create(**parameters)
    return [segmenter.process(image) for image in pictures]


def ids(results):
    return {track.id for result in results for track in result.tracks}


def nearest(result, x, y):
    return min(result.tracks, key=lambda track: np.hypot(track.centroid[0] - x, track.centroid[1] - y))


@pytest.mark.parametrize(('scale', 'working_size'), [(1, 320), (1, 0), (2, 213), (0.5, 320), (1.1, 213)])
def test_a_lone_animal_is_its_object_with_a_speed_and_an_age(scale, working_size):
    pictures = (picture((100 + 4 * n, 200 - 2 * n, ORANGE), scale=scale) for n in range(20))
    result = film(pictures, working_size=working_size)[-1]
    [track], [region] = result.tracks, result.objects
    assert (track.id, track.box, track.area) == (1, region.box, region.area)
    assert track.centroid == pytest.approx(region.centroid)
    assert track.velocity == pytest.approx((4 * RATE * scale, -2 * RATE * scale), abs=8 * scale)
    assert (track.age_s, track.score) == pytest.approx((19 / RATE, 1))
    assert track.completeness > 0.95
    assert (result.metrics['track_count'], result.hidden_ids) == (1, set())


@pytest.mark.parametrize('rate', [1, 4, 5, 7.5, 10, 15, 25, 30, 60])
def test_a_track_is_confirmed_within_a_fifth_of_a_second_and_keeps_its_id(rate):
    times = np.arange(0, max(0.4, 4 / rate), 1 / rate)
    results = film((picture((100 + 100 * time, 200, ORANGE)) for time in times), frame_rate=rate)
    first = [bool(result.tracks) for result in results].index(True)
    assert times[first] <= 0.2
    assert (first > 0) == (rate >= 5)
    assert [ids([result]) for result in results[first:]] == [{1}] * (len(times) - first)


@pytest.mark.parametrize('colors', [(ORANGE, WHITE), (ORANGE, ORANGE)], ids=['unlike', 'alike'])
@pytest.mark.parametrize('speeds', [(4, -4), (5, 2)], ids=['head on', 'overtaking'])
def test_two_that_cross_keep_their_ids_and_their_boxes(colors, speeds):
    places = [[(320 + speed * (n - 40), y) for speed, y in zip(speeds, (170, 186), strict=True)] for n in range(80)]
    results = film(picture((*back, colors[0]), (*front, colors[1])) for back, front in places)
    assert len(results[40].objects) == 1
    assert ids(results) == {1, 2}
    for which in (0, 1):
        tracks = [nearest(result, *place[which]) for result, place in zip(results[6:], places[6:], strict=True)]
        assert len({track.id for track in tracks}) == 1
        assert all(abs(track.box[2] - 80) < 16 and track.box[3] < 42 for track in tracks)
        assert tracks[40 - 6].completeness < tracks[-1].completeness


def test_each_tracks_mask_and_outline_are_its_own_part_and_outlast_later_frames():
    results = film(picture((200 + 4 * n, 170, ORANGE), (440 - 4 * n, 186, WHITE)) for n in range(40))
    result, image = results[28], picture((312, 170, ORANGE), (328, 186, WHITE))
    owners = np.zeros_like(result.mask)
    for track, color in zip(result.tracks, (WHITE, ORANGE), strict=True):
        left, top, width, height = track.box
        pixels, box = result.mask_of(track) > 0, np.s_[top : top + height, left : left + width]
        assert pixels.sum() == track.area
        assert (image[box][pixels] == color).all(axis=1).mean() > 0.9
        assert cv2.boundingRect(np.vstack(result.outlines_of(track))) == track.box
        owners[box] += pixels
    assert np.array_equal(owners, result.mask > 0)


def test_an_animal_that_the_mask_shows_in_fragments_is_one_track():
    def striped(x):
        return picture((x, 200, ORANGE, 120), posts=[(x - 26, x - 18), (x + 14, x + 22)])

    results = film(striped(100 + 3 * n) for n in range(60))
    assert len(results[-1].objects) == 3
    assert all([(track.id, track.box[2] > 115) for track in result.tracks] == [(1, True)] for result in results[6:])


@pytest.mark.parametrize(('speed', 'post'), [(3, 30), (2, 40), (6, 60)])
def test_an_animal_stays_one_track_while_it_passes_behind_a_post(speed, post):
    results = film(picture((x, 200, ORANGE, 120), posts=[(300, 300 + post)]) for x in range(200, 440, speed))
    assert max(len(result.objects) for result in results) == 2
    assert all(ids([result]) == {1} for result in results[6:])


def test_two_that_arrive_as_one_region_become_two_when_they_part():
    results = film(picture((100 + 3 * n, 180 - n / 2, ORANGE), (100 + 3 * n, 190 + n / 2, ORANGE)) for n in range(60))
    assert (len(results[10].tracks), len(results[-10].tracks), ids(results)) == (1, 2, {1, 2})


def test_a_school_in_step_is_counted_fish_by_fish():
    def school(n):
        return picture(*((80 + 90 * column + 2 * n, 60 + 42 * row, WHITE) for column in range(4) for row in range(6)))

    results = film(map(school, range(60)))
    assert {len(result.tracks) for result in results[6:]} == {24} == {len(ids(results))}


@pytest.mark.parametrize('pan', [0, -7], ids=['fixed', 'panning'])
def test_an_id_outlasts_a_second_behind_a_rock_and_is_hidden_meanwhile(monkeypatch, pan):
    segmenter, results, left = create(), [], 0
    for n in range(100):
        monkeypatch.setattr(Scripted, 'shift', pan if 50 <= n < 70 else 0)
        left += Scripted.shift
        results.append(segmenter.process(picture((left + 100 + 4 * n, 200, ORANGE), posts=[(left + 240, left + 440)])))
    hidden = [result for result in results[6:] if not result.tracks]
    assert len(hidden) >= RATE
    assert all(result.hidden_ids == {1} for result in hidden)
    assert ids(results) == ids(results[-1:]) == {1}


@pytest.mark.parametrize(('rate', 'speed'), [(10, 5), (15, 3), (30, 2)])
def test_an_id_outlasts_a_rock_from_which_the_animal_comes_slowly(monkeypatch, rate, speed):
    monkeypatch.setattr(Scripted, 'confidence', 0.8)
    rock = (300, 360 + round(1.2 * speed * rate))
    places = range(200, rock[1] + 60, speed)
    results = film((picture((x, 200, ORANGE, 60), posts=[rock]) for x in places), frame_rate=rate)
    assert ids(results) == ids(results[-1:]) == {1}


def test_another_animal_does_not_inherit_a_hidden_ones_id():
    fish = [[(100 + 4 * n, 200, ORANGE)] if n < 15 else [(100 + 4 * n, 200, PURPLE)] * (n > 25) for n in range(40)]
    last = film(picture(*each) for each in fish)[-1]
    assert (ids([last]), last.hidden_ids) == ({2}, {1})


def test_an_id_is_gone_after_the_patience_and_is_never_used_again():
    segmenter, fish = create(track_patience=0.5), picture((100, 200, ORANGE))
    results = [segmenter.process(image) for image in [fish] * 10 + [picture()] * 20 + [fish] * 10]
    assert (results[23].hidden_ids, results[26].hidden_ids, ids(results[-1:])) == ({1}, set(), {2})
    segmenter.reset()
    assert ids([segmenter.process(fish) for _ in range(10)]) == {3}


def test_an_animal_that_enters_and_leaves_has_one_id_and_is_complete_only_between():
    results = film(picture((-50 + 8 * n, 200, ORANGE)) for n in range(95))
    shown = [result.tracks[0] for result in results if result.tracks]
    assert ids(results) == {1}
    assert max(shown[0].completeness, shown[-1].completeness) <= 0.5 < 0.95 < shown[40].completeness


@pytest.mark.parametrize('scale', [1, 3])
def test_specks_and_flashes_never_become_tracks(scale):
    def snow(n):
        flakes = [(40 * column + n, 50 * row + 2 * n, WHITE, 10) for column in range(15) for row in range(6)]
        return picture(*flakes, *[(90 * (n // 3 % 7), 330, WHITE)] * (n % 6 < 3), scale=scale)

    results = film(map(snow, range(18)))
    assert all(result.mask.any() for result in results)
    assert not ids(results)


@pytest.mark.parametrize(('flakes', 'expected'), [(0, {1}), (12, set())])
def test_a_tiny_animal_is_a_track_once_it_has_lasted_a_second_unless_it_snows(flakes, expected):
    snow = [(50 * column + 20, 300, WHITE, 7) for column in range(flakes)]
    results = film(picture((100 + 2 * n, 100, ORANGE, 13), *snow) for n in range(40))
    assert (ids(results[:25]), ids(results[-1:])) == (set(), expected)


def test_min_area_is_the_least_size_of_a_track_too():
    pictures = [picture((100 + n, 100, ORANGE), (100 + n, 200, WHITE, 40), (100 + n, 300, WHITE, 12)) for n in range(8)]
    assert [len(film(pictures, min_area=least)[-1].tracks) for least in (0, 20, 1000, 5000)] == [2, 3, 1, 0]


@pytest.mark.parametrize(('confidence', 'speed', 'count'), [(0.8, 3, 1), (0.7, 3, 0), (0.8, 0, 0), (0.95, 0, 1)])
def test_a_doubtful_region_is_no_track_and_least_of_all_if_it_has_never_moved(monkeypatch, confidence, speed, count):
    monkeypatch.setattr(Scripted, 'confidence', confidence)
    assert len(ids(film(picture((100 + speed * n, 200, ORANGE)) for n in range(15)))) == count


def test_an_animal_that_comes_to_rest_keeps_its_track_and_its_score(monkeypatch):
    monkeypatch.setattr(Scripted, 'confidence', 0.8)
    results = film((picture((100 + 10 * min(n, 15), 200, ORANGE)) for n in range(100)), frame_rate=10)
    assert [(track.id, round(track.score, 2)) for track in results[-1].tracks] == [(1, 0.8)]


@pytest.mark.parametrize(
    ('validity', 'shown', 'hidden'),
    [('LEARNING', set(), set()), ('OBSCURED', set(), {1}), ('BLACKED_OUT', set(), {1}), ('TRACKING_LOST', {1}, set())],
)
def test_a_mask_that_is_not_valid_starts_no_track(monkeypatch, validity, shown, hidden):
    segmenter = create()
    assert ids([segmenter.process(picture((100, 100, ORANGE))) for _ in range(10)]) == {1}
    monkeypatch.setattr(Scripted, 'validity', uw.Validity[validity])
    last = [segmenter.process(picture((100, 100, ORANGE), (400, 250, WHITE))) for _ in range(10)][-1]
    assert (ids([last]), last.hidden_ids) == (shown, hidden)


def test_a_camera_motion_that_is_not_a_number_is_taken_for_none(monkeypatch):
    broken = uw.CameraMotion(np.full((2, 6), np.nan), (320, 180))
    monkeypatch.setattr(uw.CameraMotion, 'from_matrix', lambda *_: broken)
    assert ids(film(picture((100 + 3 * n, 200, ORANGE)) for n in range(15))[-1:]) == {1}


def test_the_animals_of_photographs_count_at_once():
    segmenter, photograph = create('NotWater'), picture((100, 100, ORANGE), (400, 250, WHITE))
    assert ids([segmenter.process(photograph)]) == {1, 2}
    segmenter.reset()
    assert ids([segmenter.process(photograph)]) == {3, 4}
    assert ids([segmenter.process(photograph[:300])]) == {5, 6}


def test_so_do_those_after_a_cut():
    segmenter = create('NotWater')
    segmenter.process(picture((320, 90, ORANGE, 400), (320, 270, ORANGE, 400)))
    assert ids([segmenter.process(picture((100, 180, WHITE, 180), (500, 180, WHITE, 180)))]) == {3, 4}


@pytest.mark.parametrize('method', ['NotWater', 'Scripted'])
def test_so_do_those_of_a_time_lapse(method):
    segmenter = create(method)
    results = [segmenter.process(picture((100 + 50 * n, 100, ORANGE)), n * 60 * 10**9) for n in range(6)]
    assert [len(result.tracks) for result in results[2:]] == [1] * 4
    assert len(ids(results[2:])) == 4


def test_nothing_under_the_ignore_mask_is_a_track(tmp_path):
    cv2.imwrite(str(tmp_path / 'left.png'), np.uint8([[255, 0]]).repeat(20, 0).repeat(18, 1))
    last = film([picture((100, 100, ORANGE), (400, 250, WHITE))] * 8, ignore_mask=tmp_path / 'left.png')[-1]
    assert ([track.box[0] > WIDTH / 2 for track in last.tracks], last.hidden_ids) == ([True], set())


class WrongConfidence(NotWater):
    def segment(self, frame):
        return uw.Segmentation(super().segment(frame).mask, confidence=lambda: np.ones((2, 2)))


def test_a_confidence_of_the_wrong_shape_is_named():
    with pytest.raises(ValueError, match=r"confidence must have its mask's shape \(180, 320\), not \(2, 2\)"):
        create('WrongConfidence').process(picture((100, 100, ORANGE)))


def test_a_large_animal_is_found_among_thousands_of_regions():
    random, segmenter = np.random.default_rng(0), create(working_size=0, min_area=8)
    for n in range(30):
        image = picture()
        image[cv2.resize(np.uint8(random.random((90, 160)) < 0.15), (WIDTH, HEIGHT), interpolation=0) > 0] = WHITE
        if n >= 15:
            image[130:230, 3 * n : 3 * n + 200] = picture((100, 50, ORANGE, 160))[:100, :200]
        result = segmenter.process(image)
        assert len(result.objects) > 800
        assert len(result.tracks) + len(result.hidden_ids) <= MOST_ANIMALS
    assert result.tracks[0].box[2:] == pytest.approx((160, 64), abs=4)


def test_memory_stays_flat_as_animals_come_and_go():
    segmenter = create(frame_rate=2)
    pictures = [picture(*((60 + 130 * (n % 5), y, ORANGE) for y in (60, 180, 300)), scale=0.1) for n in range(0, 10, 2)]
    frames = itertools.cycle([*pictures, *[picture(scale=0.1)] * 4])
    tracemalloc.start()
    try:
        used = []
        for _ in range(3):
            last_id = max(ids([segmenter.process(next(frames)) for _ in range(9)]))
            used.append(tracemalloc.get_traced_memory()[0])
            for _ in range(9 * 30):
                segmenter.process(next(frames))
    finally:
        tracemalloc.stop()
    assert last_id > MOST_ANIMALS
    assert used[2] - used[1] < 5000


@pytest.mark.parametrize('seed', range(12))
def test_any_masks_give_tracks_that_describe_their_own_pixels(monkeypatch, seed):
    random = np.random.default_rng(seed)
    height, width = random.integers(8, 150, 2)
    segmenter = create(working_size=int(random.choice([0, 30, 60])), frame_rate=float(random.choice([2, 10, 30])))
    field, gone, alive = random.random((height, width), np.float32), set(), set()
    for _ in range(40):
        monkeypatch.setattr(Scripted, 'shift', random.normal(0, 8))
        field = np.roll(0.8 * field + 0.2 * random.random((height, width), np.float32), 1, seed % 2)
        smooth = cv2.blur(field, (3 + seed,) * 2)
        image = np.where((smooth > np.quantile(smooth, 0.5 + seed % 4 / 10))[..., None], WHITE, WATER).astype(np.uint8)
        result = segmenter.process(image)
        owners = np.zeros_like(result.mask)
        for track in result.tracks:
            left, top, box_width, box_height = track.box
            ys, xs = np.nonzero(result.mask_of(track))
            assert (xs.min(), ys.min(), xs.max() + 1, ys.max() + 1, len(xs)) == (
                0,
                0,
                box_width,
                box_height,
                track.area,
            )
            assert track.centroid == pytest.approx((left + xs.mean(), top + ys.mean()))
            assert np.isfinite(track.velocity).all()
            assert 0 <= min(track.score, track.completeness) <= max(track.score, track.completeness) <= 1
            owners[top + ys, left + xs] += 1
        assert (owners <= (result.mask > 0)).all()
        assert [track.area for track in result.tracks] == sorted((track.area for track in result.tracks), reverse=True)
        now = ids([result]) | result.hidden_ids
        assert len(now) == len(result.tracks) + len(result.hidden_ids)
        assert not now & gone
        gone, alive = gone | (alive - now), now
    assert gone or alive
