import json
import re
import shutil
import signal
import subprocess
import sys
import urllib.request

import psutil
import pytest
from recorded import rows_of, swimming, uw_seg, write_video
from stored_runs import VERSION_1, stored_run, swim

from uw_segmentation.runs.lock import locked
from uw_segmentation.runs.review.journal import VERDICTS
from uw_segmentation.runs.review.server import review_app
from uw_segmentation.runs.review.sitting import Sitting
from uw_segmentation.runs.review.updating import Updater

TRACKS = {1: swim(10, 40), 2: swim(20, 50, top=60), 3: swim(70, 90)}
LABEL = '=1+1</script><img src=x>'


def data_of(page):
    return json.loads(re.search('id="data">(.*?)</script>', page.decode())[1])


def verdict_on(track, verdict, page, label=None):
    return {
        'run': data_of(page)['review']['run'],
        'on': 'animal',
        'tracks': [track],
        'verdict': verdict,
        'label': label,
    }


class Served:
    def __init__(self, folder):
        self.folder, self.said = folder, []
        self.updater = Updater(folder, self.said.append)
        self.client = review_app(Sitting(folder), self.updater).test_client()

    def judge(self, run, track, verdict, label=None, **options):
        request = verdict_on(track, verdict, self.client.get(f'{run}/report.html').data, label)
        return self.client.post(f'{run}/verdicts', json=request, **options)


@pytest.fixture
def served(tmp_path):
    for name in ('a', 'b'):
        stored_run(tmp_path / 'results' / name, TRACKS, content=name)
    served = Served(tmp_path / 'results')
    yield served
    served.updater.update()


def test_tables_summary_and_pages_follow_the_verdicts_and_labels_stay_text(served):
    assert served.judge('/a', 2, 'rejected').status_code == served.judge('/a', 1, 'kept', LABEL).status_code == 200
    assert b'id="maxn">1<' in served.client.get('/a/counts').data
    assert served.updater.update()
    tracks = rows_of(served.folder / 'a/tracks.csv')
    assert [(row['verdict'], row['label']) for row in tracks] == [('kept', f"'{LABEL}"), ('rejected', ''), ('', '')]
    assert rows_of(served.folder / 'a/events.csv')[0]['label'] == f"'{LABEL}"
    summary = next(row for row in rows_of(served.folder / 'summary.csv') if row['folder'] == 'a')
    assert (summary['maxn'], summary['tracks']) == ('1', '2')
    stored = [(served.folder / name).read_bytes() for name in ('index.html', 'a/report.html')]
    for page in (*stored, *(served.client.get(path).data for path in ('/', '/a/report.html', '/a/counts'))):
        assert b'&lt;img src=x&gt;' in page and b'<img src=x' not in page
    assert data_of(served.client.get('/b/').data)['review']['labels'] == [LABEL]


@pytest.mark.parametrize(
    'headers',
    [
        {'Host': 'other.invalid'},
        {'Host': 'localhost.other.invalid'},
        {'Origin': 'http://other.invalid'},
        {'Origin': 'http://localhost:1'},
        {'Origin': 'null'},
        {'Referer': 'http://localhost.other.invalid/'},
        {'Sec-Fetch-Site': 'cross-site'},
        {'Sec-Fetch-Site': 'same-site'},
    ],
    ids=str,
)
def test_other_sites_are_refused(served, headers):
    for path in ('/', '/a/report.html', '/a/pictures/track_1.jpg'):
        assert served.client.get(path, headers=headers).status_code == 403
    assert served.judge('/a', 1, 'rejected', headers=headers).status_code == 403
    assert not (served.folder / 'a' / VERDICTS).exists()


def test_a_form_cannot_give_a_verdict(served):
    request = json.dumps(verdict_on(1, 'rejected', served.client.get('/a/').data))
    assert served.client.post('/a/verdicts', data=request, content_type='text/plain').status_code == 415
    assert not (served.folder / 'a' / VERDICTS).exists()


def test_nothing_outside_the_results_is_served(served, tmp_path):
    outside = stored_run(tmp_path / 'outside', TRACKS).folder
    (served.folder / 'a/link.csv').symlink_to(outside / 'frames.csv')
    (served.folder / 'a/folder').symlink_to(outside)
    (served.folder / 'a/mine.html').write_text('<script></script>')
    paths = ['../outside/frames.csv', '%2e%2e/outside/frames.csv', f'a/{outside}/frames.csv', '../outside/report.html']
    paths += [
        'a/link.csv',
        'a/folder/frames.csv',
        'a/folder/report.html',
        'a/mine.html',
        'a%00.csv',
        f'{"x" * 300}.csv',
    ]
    assert {path: served.client.get(f'/{path}', follow_redirects=True).status_code for path in paths} == dict.fromkeys(
        paths, 404
    )
    with served.client.get('/a/frames.csv', headers={'Range': 'bytes=0-4'}) as part:  # as a video is fetched
        assert (part.status_code, part.data) == (206, b'frame')


@pytest.mark.parametrize(
    'fault',
    [
        *({'tracks': tracks} for tracks in ([9], [], [1, 2], 1, [[1]])),
        *({'label': label} for label in (3, 'x' * 101, '\ud800')),
        {'verdict': 'maybe'},
        {'report': [{'on': 'animal'}]},
    ],
    ids=ascii,
)
def test_a_faulty_request_stores_nothing(served, fault):
    request = verdict_on(1, 'kept', served.client.get('/a/').data) | fault
    assert served.client.post('/a/verdicts', json=request).status_code == 400
    assert not (served.folder / 'a' / VERDICTS).exists()


def test_a_page_from_before_another_run_cannot_judge_the_wrong_animal(served):
    request = verdict_on(1, 'rejected', served.client.get('/a/').data)
    stored_run(served.folder / 'a', {1: TRACKS[3], 2: TRACKS[1]}, content='a')
    refusal = served.client.post('/a/verdicts', json=request)
    assert (refusal.status_code, b'Reload' in refusal.data) == (409, True)


def test_next_leads_to_the_recordings_that_still_need_review(served):
    def after(run):
        return served.client.get(f'{run}/next').headers['Location'].removeprefix('http://localhost')

    assert [after(run) for run in ('', '/a', '/b')] == ['/a/report.html', '/b/report.html', '/a/report.html']
    for run, expected in (('/a', '/b/report.html'), ('/b', '/')):
        for track in TRACKS:
            served.judge(run, track, 'kept')
        assert after('/b') == expected


def test_a_busy_folder_delays_the_tables_but_not_the_verdict(served):
    with locked(served.folder):
        assert served.judge('/a', 1, 'rejected').status_code == 200
        assert not served.updater.update()
    assert served.updater.update()
    assert rows_of(served.folder / 'a/tracks.csv')[0]['verdict'] == 'rejected'


def test_an_event_of_version_1_can_be_rejected(tmp_path):
    served = Served(shutil.copytree(VERSION_1 / 'batch', tmp_path / 'batch'))
    page = served.client.get('/reef/').data
    event = {'on': 'event', 'span': json.loads(re.search(b'data-span="(.*?)"', page)[1]), 'tracks': []}
    assert served.client.post('/reef/verdicts', json=verdict_on(0, 'rejected', page) | event).status_code == 200
    assert served.updater.update()
    assert [row['events'] for row in rows_of(served.folder / 'summary.csv')] == ['0', '1']


def test_the_command_listens_on_loopback_and_its_verdicts_survive_a_kill_and_a_new_run(tmp_path):
    frames, _ = swimming(present=range(5, 15))
    video, out = write_video(tmp_path / 'dive.mp4', frames), tmp_path / 'out'
    assert uw_seg('run', video, '--method', 'mog2', '--out', out) == 0
    browser = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    for label, ending in (('ling', signal.SIGKILL), (None, signal.SIGTERM)):
        command = [sys.executable, '-m', 'uw_segmentation.cli', 'review', out]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as review:
            try:
                address = review.stdout.readline().split()[-1]
                assert {one.laddr.ip for one in psutil.Process(review.pid).net_connections()} == {'127.0.0.1'}
                if label:
                    request = json.dumps(verdict_on(1, 'kept', browser.open(address).read(), label)).encode()
                    browser.open(
                        urllib.request.Request(f'{address}verdicts', request, {'Content-Type': 'application/json'})
                    )
            finally:
                review.send_signal(ending)
                review.communicate(timeout=60)
    assert (review.returncode, rows_of(out / 'tracks.csv')[0]['label']) == (0, 'ling')

    assert uw_seg('run', video, '--method', 'mog2', '--out', out, '--overwrite', '--working-size', 64) == 0
    assert uw_seg('report', out, '--event-merge-gap', 5) == 0
    assert rows_of(out / 'tracks.csv')[0]['label'] == rows_of(out / 'events.csv')[0]['label'] == 'ling'
