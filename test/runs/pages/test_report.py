import re
import shutil
from html import unescape

import pytest
from recorded import uw_seg
from stored_runs import VERSION_1, stored_run, swim, with_pages

from uw_segmentation.runs.pages import cards
from uw_segmentation.runs.pages.wording import duration_text, percent_text, time_text
from uw_segmentation.runs.review.verdicts import read_verdicts

TIME = r'\d:\d\d\b'


def page_of(run):
    return (with_pages(run).folder / 'report.html').read_text('utf-8')


def text_of(page):
    """What is shown, without the folded details."""
    shown = re.sub(r'<(style|script|details|template)\b.*?</\1>', '', page, flags=re.DOTALL)
    return ' '.join(unescape(re.sub('<[^>]*>', ' ', shown)).split())


def card(page, id):
    return re.search(f'<figure class="card" id="{id}".*?</figure>', page, re.DOTALL)[0]


def test_a_caption_has_the_pictures_own_time_and_chapter(tmp_path):
    run = stored_run(tmp_path, {1: swim(3, 95), 2: swim(70, 90, top=50)}, files={0: 'GH01.MP4', 50: 'GH02.MP4'})
    event = text_of(card(page_of(run), 'event-1'))
    assert 'From 0:00.3 for 9.3 s · MaxN 2' in event
    assert 'Picture: 0:08.0 · GH02.MP4 at 0:03.0' in event


def test_every_event_has_a_card_and_the_fullest_is_embedded_first(tmp_path, monkeypatch):
    tracks = {number + 1: swim(50 * number, 50 * number + 30) for number in range(20)}
    run = stored_run(tmp_path, tracks | {21: swim(1000, 1004), 22: swim(1000, 1004, top=50)}, 1010)
    monkeypatch.setattr(cards, '_EMBEDDED_EVENT_BYTES', run.frame_pictures[1002].stat().st_size)
    page = page_of(run)
    assert 'src="data:image/jpeg' in card(page, 'event-21')
    assert all(f'src="pictures/frame_{50 * n + 15}.jpg"' in card(page, f'event-{n + 1}') for n in range(20))


def test_a_black_recording_does_not_pass_for_empty_water(tmp_path):
    text = text_of(page_of(stored_run(tmp_path, {}, invalid=dict.fromkeys(range(3, 100), 'blacked out'))))
    assert '97% of this recording was not judged, because the picture was blacked out.' in text
    assert 'No animal was seen in the 3% that was judged.' in text
    assert 'The picture was blacked out 9.7 s 0:00.3 to 0:10.0' in text


def test_what_is_missing_is_stated(tmp_path):
    gaps = [{'cause': 'missing chapter', 'after_frame': 49, 'duration_s': None}]
    gaps += [{'cause': 'lost ending', 'after_frame': 99, 'duration_s': 10}]
    text = text_of(page_of(stored_run(tmp_path, {1: swim(40, 60)}, gaps=gaps)))
    assert 'missing chapter unknown 0:05.0' in text
    assert 'lost ending 10 s 0:10.0 to 0:20.0' in text
    assert 'Judged 50% of 20 s, and more is missing' in text


@pytest.mark.parametrize('independent', [True, False])
def test_photographs_get_no_invented_times(tmp_path, independent):
    photographs = {'kind': 'images', 'stamps': 'frame_rate', 'independent': independent}
    files = {number: f'reef_{number}.jpg' for number in range(12)}
    run = stored_run(tmp_path, {1: swim(4, 8)}, 12, files=files, invalid={2: 'bad frame'}, **photographs)
    text = text_of(page_of(run))
    assert not re.search(rf'{TIME}|\d s\b', text)
    assert all(part in text for part in ('reef_6.jpg', 'of 12 photographs', '1 photograph no. 3', 'by number'))


def test_each_label_has_its_own_maxn_and_the_rejected_are_left_out(tmp_path):
    run = stored_run(tmp_path, {id: swim(10 * id, 10 * id + 25, top=15 * id) for id in (1, 2, 3, 4)})
    for track, verdict in {1: ('kept', 'cod'), 2: ('rejected',), 3: ('kept', 'cod'), 4: ('kept', 'ling')}.items():
        read_verdicts(run).judge_animal(track, *verdict)
    page = page_of(run)
    assert 'cod 2 2 0:03.0 · dive.mp4 ling 1 1 0:04.0' in text_of(page)
    assert 'id="animal-2"' not in page


def test_version_1_keeps_its_pictures_after_its_page_is_replaced(tmp_path):
    folder = shutil.copytree(VERSION_1 / 'single', tmp_path / 'reef')
    picture = re.search('data:image/jpeg[^"]*', (folder / 'report.html').read_text('utf-8'))[0]
    for _ in range(2):
        assert uw_seg('report', folder) == 0
        event = card((folder / 'report.html').read_text('utf-8'), 'event-1')
        assert picture in event
        assert 'up to 1 object Picture: 0:00.6 · reef.mp4' in text_of(event)


def test_a_damaged_picture_costs_only_itself(tmp_path):
    run = stored_run(tmp_path, {1: swim(10, 30)})
    run.frame_pictures[20].write_bytes(b'')
    assert 'MaxN 1' in text_of(card(page_of(run), 'event-1'))


def test_rounding_misleads_nobody():
    assert [time_text(seconds) for seconds in (59.96, 3599.96)] == ['1:00.0', '1:00:00.0']
    assert [duration_text(s) for s in (0.03, 59.96, 61, 3599.6)] == ['under 0.1 s', '1 min', '1 min 1 s', '1 h']
    assert [percent_text(share) for share in (0, 0.001, 0.999, 1)] == ['0%', '<1%', '>99%', '100%']


def test_a_close_up_with_two_animals_marks_its_own(tmp_path):
    page = page_of(stored_run(tmp_path, {1: swim(10, 30, size=(40, 30)), 2: swim(10, 30, left=20, size=(8, 8))}))
    closeups = [card(page, f'animal-{id}').partition('<figcaption')[0] for id in (1, 2)]
    assert [re.findall('<rect[^>]*>', one) for one in closeups] == [['<rect x="0" y="0" width="40" height="30"/>'], []]
