import json
import shutil

import numpy as np
import pytest
from stored_runs import HEIGHT, VERSION_1, WIDTH, stored_run, swim

from uw_segmentation.runs.findings import derive
from uw_segmentation.runs.review.journal import VERDICTS, undo_entry
from uw_segmentation.runs.review.verdicts import read_verdicts
from uw_segmentation.runs.settings import EventSettings
from uw_segmentation.runs.stored import StoredRun

COD, WEED, LATE = swim(10, 40), swim(20, 50, left=100, top=60, speed=0), swim(70, 90)
TRACKS = {1: COD, 2: WEED, 3: LATE}
NONE, KEPT_COD, REJECTED = ('', ''), ('kept', 'cod'), ('rejected', '')


def verdicts_of(run):
    verdicts = read_verdicts(run)
    return {track: verdicts.of_track(track) for track in np.unique(run.sightings.track).tolist()}


def part(track, first, last):
    return {frame: box for frame, box in track.items() if first <= frame <= last}


@pytest.fixture
def judged(tmp_path):
    run = stored_run(tmp_path, TRACKS)
    read_verdicts(run).judge_animal(1, 'kept', ' cod ')
    read_verdicts(run).judge_animal(2, 'rejected')
    return run


def test_counts_follow_the_verdicts(judged):
    before, after = derive(judged), derive(judged, read_verdicts(judged))
    assert (before.maxn, before.events[0].end_s) == (2, pytest.approx(5.1))
    assert (after.maxn, after.events[0].end_s) == (1, pytest.approx(4.1))
    assert [(event.verdict, event.label) for event in after.events] == [KEPT_COD, NONE]


def test_the_last_verdict_counts_until_it_is_undone(judged):
    id = read_verdicts(judged).judge_animal(1, 'rejected')
    assert verdicts_of(judged)[1] == ('rejected', 'cod')
    undo_entry(judged.folder, id)
    assert verdicts_of(judged) == {1: KEPT_COD, 2: REJECTED, 3: NONE}
    read_verdicts(judged).judge_animal(1, '', '')
    assert verdicts_of(judged)[1] == NONE


def test_a_verdict_on_an_event_stays_with_its_animals_when_events_merge(tmp_path):
    run = stored_run(tmp_path, TRACKS)
    read_verdicts(run).judge_event([1, 2], [1, 5.1], 'rejected')
    [event] = derive(run, read_verdicts(run), EventSettings(event_merge_gap=10)).events
    assert (event.tracks, event.start_s, event.verdict) == ((3,), 7, '')


def test_keeping_and_labelling_an_event_spares_what_was_said_of_its_animals(judged):
    read_verdicts(judged).judge_event([1, 2, 3], [1, 9.1], 'kept', 'wrasse')
    assert verdicts_of(judged) == {1: KEPT_COD, 2: REJECTED, 3: ('kept', 'wrasse')}
    assert read_verdicts(judged).of_event([1, 2, 3], 1, 9.1) == ('kept', 'cod; wrasse')
    read_verdicts(judged).judge_event([1, 2], [1, 5.1], 'kept', 'pollack')  # the one label that it has is corrected
    assert verdicts_of(judged)[1] == ('kept', 'pollack')


def test_a_rejected_event_can_be_kept_after_all(tmp_path):
    run = stored_run(tmp_path, TRACKS)
    for state in ('rejected', 'kept'):
        read_verdicts(run).judge_event([1, 2], [1, 5.1], state)
        assert read_verdicts(run).of_event([1, 2], 1, 5.1) == (state, '')


def moved(track, by):
    return {frame: (left + by, top + by, width - by, height) for frame, (left, top, width, height) in track.items()}


@pytest.mark.parametrize(
    ('tracks', 'changes', 'expected'),
    [
        pytest.param({1: LATE, 2: COD, 3: WEED}, {}, [NONE, KEPT_COD, REJECTED], id='other ids'),
        pytest.param({5: moved(COD, 2), 6: moved(WEED, 2)}, {}, [KEPT_COD, REJECTED], id='other boxes'),
        pytest.param({5: COD, 6: WEED}, {'frames': range(0, 100, 3)}, [KEPT_COD, REJECTED], id='a stride'),
        pytest.param({5: COD, 6: WEED}, {'frames': range(30, 100)}, [KEPT_COD, REJECTED], id='a later start'),
        pytest.param({5: part(COD, 10, 20), 6: part(COD, 24, 40)}, {}, [KEPT_COD, KEPT_COD], id='split'),
        pytest.param({2: part(WEED, 20, 50) | swim(51, 90, 100, 60, 0)}, {}, [NONE], id='joined to an unseen one'),
        pytest.param({2: COD | part(WEED, 41, 50)}, {}, [NONE], id='joined to one with another verdict'),
        pytest.param({1: swim(10, 40, top=40), 2: swim(60, 90, 100, 60, 0)}, {}, [NONE, NONE], id='other animals'),
        pytest.param(TRACKS, {'content': 'another dive'}, [NONE, NONE, NONE], id='another recording'),
    ],
)
def test_a_verdict_finds_its_animal_in_a_later_run_and_no_other(judged, tracks, changes, expected):
    assert list(verdicts_of(stored_run(judged.folder, tracks, **changes)).values()) == expected
    assert verdicts_of(stored_run(judged.folder, TRACKS)) == {1: KEPT_COD, 2: REJECTED, 3: NONE}


@pytest.mark.parametrize('turns', [1, 2, 3])
def test_a_verdict_survives_a_rotation(judged, turns):
    def turned(box):
        mask = np.zeros((HEIGHT, WIDTH), bool)
        mask[box[1] : box[1] + box[3], box[0] : box[0] + box[2]] = True
        rows, columns = np.nonzero(np.rot90(mask, -turns))
        return columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1

    tracks = {id + 5: {frame: turned(box) for frame, box in track.items()} for id, track in TRACKS.items()}
    assert verdicts_of(stored_run(judged.folder, tracks, rotate=90 * turns)) == {6: KEPT_COD, 7: REJECTED, 8: NONE}


def test_a_fish_in_front_of_rejected_weed_does_not_inherit_its_verdict(tmp_path):
    fish = swim(30, 34, left=101, top=61, speed=0)
    read_verdicts(stored_run(tmp_path, {1: WEED, 2: fish})).judge_animal(1, 'rejected')
    assert verdicts_of(stored_run(tmp_path, {1: fish})) == {1: NONE}


def test_verdicts_on_a_trial_stretch_or_a_recording_that_grew_hold_for_the_whole(tmp_path):
    read_verdicts(stored_run(tmp_path, {1: WEED}, frames=25, openings=['a'])).judge_animal(1, 'rejected')
    assert verdicts_of(stored_run(tmp_path, TRACKS, content='grown', openings=['a'])) == {1: NONE, 2: REJECTED, 3: NONE}


def test_a_photograph_keeps_its_verdict_when_another_is_added_before_it(tmp_path):
    def photographs(*names):
        tracks = {number + 1: swim(number, number) for number in range(len(names))}
        folder = {'kind': 'images', 'independent': True, 'content': str(names), 'openings': list(names)}
        return stored_run(tmp_path, tracks, len(names), files=dict(enumerate(names)), **folder)

    read_verdicts(photographs('b.jpg', 'c.jpg')).judge_animal(1, 'rejected')
    assert verdicts_of(photographs('a.jpg', 'b.jpg', 'c.jpg')) == {1: NONE, 2: REJECTED, 3: NONE}


def test_verdicts_that_fit_no_animal_are_counted(judged):
    assert read_verdicts(stored_run(judged.folder, {7: COD, 8: WEED})).remarks() == []
    later = stored_run(judged.folder, {7: COD})
    read_verdicts(later).judge_animal(7, '', '')
    [remark] = read_verdicts(later).remarks()
    assert 'fit no animal of this one: 1.' in remark


def test_a_line_cut_short_by_a_power_loss_costs_no_other(judged):
    path = judged.folder / VERDICTS
    path.write_bytes(path.read_bytes()[:-20])
    read_verdicts(judged).judge_animal(3, 'rejected')
    assert verdicts_of(judged) == {1: KEPT_COD, 2: NONE, 3: REJECTED}
    assert 'cannot be read: 1, from line 2' in read_verdicts(judged).remarks()[0]


@pytest.mark.parametrize('damage', [{'verdict': 'maybe'}, {'label': 3}, {'traces': [{'views': [[1]]}]}, {'track': []}])
def test_a_line_that_was_spoiled_by_editing_is_named(judged, damage):
    first, second = map(json.loads, (judged.folder / VERDICTS).read_text().splitlines())
    first['rulings'][0] |= damage
    (judged.folder / VERDICTS).write_text(f'{json.dumps(first)}\r\n\r\n{json.dumps(second)}', 'utf-8-sig')
    assert verdicts_of(judged) == {1: NONE, 2: REJECTED, 3: NONE}
    assert 'from line 1' in read_verdicts(judged).remarks()[0]


@pytest.mark.parametrize('request_', [(9, 'kept'), (1, 'maybe'), (1, 'kept', 'x' * 101), (1, 'kept', 'a\0b')])
def test_a_faulty_verdict_is_refused(tmp_path, request_):
    with pytest.raises(ValueError):
        read_verdicts(stored_run(tmp_path, TRACKS)).judge_animal(*request_)
    assert not (tmp_path / VERDICTS).exists()


def test_an_event_of_version_1_is_judged_by_its_time_and_later_by_its_objects(tmp_path):
    run = StoredRun.open(shutil.copytree(VERSION_1 / 'single', tmp_path / 'reef'))
    [event] = derive(run).events
    read_verdicts(run).judge_event((), (event.start_s, event.end_s), 'rejected')
    found = derive(run, read_verdicts(run))
    assert (found.events, len(found.rejected_events), found.maxn) == ([], 1, 0)

    same = {4: (21, 17, 27, 23), 5: (30, 17, 18, 21), 6: (32, 16, 16, 24)}
    assert verdicts_of(stored_run(run.folder, {1: same, 2: swim(4, 6, left=90)}, 8)) == {1: REJECTED, 2: NONE}


def test_a_verdict_file_of_format_1_is_still_read(tmp_path):
    (tmp_path / VERDICTS).write_text(
        '{"format_version":1,"time":"2027-01-04T12:00:00+00:00","id":"a","origin":{"content":"a dive","bytes":1967,'
        '"openings":[],"rotate":0,"sightings":"0"},"rulings":[{"verdict":"kept","label":"cod","track":8,"span_s":null,'
        '"traces":[{"views":[[10,10,10,20,12,0.0],[40,40,10,20,12,0.0]],"runs_on":[false,false],"files":[]}]}]}\n'
    )
    assert verdicts_of(stored_run(tmp_path, TRACKS)) == {1: KEPT_COD, 2: NONE, 3: NONE}
