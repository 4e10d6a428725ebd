import re
import shutil

import pytest
from stored_runs import VERSION_1, outcome_of, stored_run, swim, with_pages

from uw_segmentation.runs.batch_folder import Outcome
from uw_segmentation.runs.pages.index import index_page
from uw_segmentation.runs.review.verdicts import read_verdicts
from uw_segmentation.runs.stored import StoredRun

DIVES = {
    'empty': {},
    'brief': {1: swim(10, 20)},
    'long #2': {1: swim(10, 40), 2: swim(60, 90)},
    'pair': {1: swim(10, 15), 2: swim(10, 15, top=50)},
}


@pytest.fixture
def runs(tmp_path):
    return {name: with_pages(stored_run(tmp_path / name, tracks, content=name)) for name, tracks in DIVES.items()}


def index_of(runs, *others):
    page = index_page([*map(outcome_of, runs), *others], is_review=False).decode()
    return page.split('<section id="all-events">')


def ranking(part):
    return re.findall('<tr[^>]*><td data-value="([^"]*)"', part)


def test_recordings_rank_by_maxn_then_activity_then_problems(runs, tmp_path):
    black = stored_run(tmp_path / 'night', {}, invalid=dict.fromkeys(range(100), 'blacked out'), content='night')
    failed = Outcome({'path': '/dives/zero.mp4'}, tmp_path / 'zero', {'status': 'failed', 'problems': ['No <b>frame']})
    recordings, events = index_of([*runs.values(), black], failed)
    assert ranking(recordings) == ['pair', 'long #2', 'brief', 'night', 'zero.mp4', 'empty']
    assert 'No &lt;b&gt;frame' in recordings
    assert recordings.count('data-name="MaxN"') == 4  # of the black one nothing is known, which is not 0
    links = ['pair/report.html#at=1.0', *(f'long%20%232/report.html#at={at}' for at in (1.0, 6.0))]
    assert re.findall('href="([^"]*)"', events) == [*links, 'brief/report.html#at=1.0']


def test_it_reads_no_tables_unless_there_are_newer_verdicts(runs):
    read_verdicts(runs['pair']).judge_event([1, 2], [1, 1.6], 'rejected')
    (runs['brief'].folder / 'frames.csv').unlink()
    assert ranking(index_of(runs.values())[0]) == ['long #2', 'brief', 'empty', 'pair']


def test_an_overview_of_another_shape_is_worked_out_anew(runs):
    overview = runs['pair'].folder / 'overview.json'
    overview.write_text(overview.read_text().replace('"maxn"', '"most"'))
    assert ranking(index_of(runs.values())[0])[0] == 'pair'


def test_a_damaged_run_is_named_and_the_others_are_shown(runs):
    for name in ('frames.csv', 'overview.json'):
        (runs['pair'].folder / name).unlink()
    recordings, _ = index_of(runs.values())
    assert 'frames.csv is missing' in recordings
    assert len(ranking(recordings)) == 4


def test_a_copy_is_listed_but_not_counted(runs, tmp_path):
    recordings, events = index_of([runs['pair'], stored_run(tmp_path / 'twin', DIVES['pair'], content='pair')])
    assert 'a copy of pair' in recordings
    assert '<dt>Animals</dt><dd><b>2</b>' in recordings
    assert events.count('report.html') == 1


def test_version_1_shows_with_its_events(tmp_path):
    batch = shutil.copytree(VERSION_1 / 'batch', tmp_path / 'batch')
    recordings, events = index_of(StoredRun.open(batch / name) for name in ('reef', 'wall'))
    assert recordings.count('version 1, without tracks') == recordings.count('<path class="count"') == 2
    assert '2023-11-14 22:13:20' in events
