import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pytest
from recorded import messages, swimming, uw_seg, write_mcap

from uw_segmentation.media.demo import DemoScene
from uw_segmentation.media.recording import Frame
from uw_segmentation.pipeline import Result
from uw_segmentation.runs.events import Event
from uw_segmentation.runs.pages.report import Report
from uw_segmentation.runs.pages.timeline import Timeline

MARKUP = '<img src=x onerror=alert(1)>&amp;'
PROBE = """<iframe src="report.html"></iframe><video src="overlay.mp4" muted></video><pre></pre><script>
onload = () => {
  const page = frames[0].document, video = document.querySelector('video');
  document.querySelector('pre').textContent = encodeURIComponent(JSON.stringify({
    text: page.body.innerText, widths: [...page.images].map(image => image.naturalWidth),
    blind: page.querySelector('#blind').getBoundingClientRect().width / page.querySelector('svg').clientWidth,
    overflow: page.documentElement.scrollWidth > frames[0].innerWidth,
    requests: frames[0].performance.getEntriesByType('resource').length,
    video: [video.videoWidth, video.duration, video.readyState >= video.HAVE_CURRENT_DATA]}));
};</script>"""


@pytest.fixture(scope='module')
def run(tmp_path_factory):
    """Four seconds, of which the last is blacked out."""
    root, (frames, _) = tmp_path_factory.mktemp('report'), swimming(present=range(10, 20))
    bag = write_mcap(root / 'dive.mcap', messages(frames[:30] + [0 * frames[0]] * 10, topic=f'/{MARKUP}'))
    assert uw_seg('run', bag, '--method', 'mog2', '--overlay', '--out', root / 'out') == 0
    return root / 'out'


def test_the_report_and_the_overlay_work_in_a_browser(run, tmp_path):
    browser = shutil.which('chromium') or shutil.which('chromium-browser') or shutil.which('google-chrome')
    if not browser:
        pytest.skip('needs Chromium on PATH')
    (run / 'probe.html').write_text(PROBE)
    flags = ['--headless', '--disable-gpu', '--no-first-run', '--disable-background-networking', '--disable-sync']
    flags += ['--disable-component-update', '--host-resolver-rules=MAP * ~NOTFOUND', '--allow-file-access-from-files']
    flags += ['--no-sandbox'] * (hasattr(os, 'geteuid') and os.geteuid() == 0)
    command = [browser, *flags, f'--user-data-dir={tmp_path}', '--dump-dom', (run / 'probe.html').as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    seen = json.loads(unquote(re.search('<pre>(.*?)</pre>', dom)[1]))
    assert all(text in seen['text'] for text in (MARKUP, 'Stage timings', 'upsample', 'event_threshold'))
    assert (seen['widths'], seen['overflow'], seen['requests']) == ([96], False, 0)
    assert seen['blind'] > 0.95  # from the first frame, which is being learned, to the last
    assert seen['video'] == [96, pytest.approx(4, abs=0.11), True]


def test_a_blind_camera_does_not_look_like_clear_water():
    timeline = Timeline()
    for index in range(3000):
        if not 2000 <= index < 2500:
            timeline.add(index / 10, 0.1, None if 1000 <= index < 1500 else 0.0)
    seen = [timeline.columns[int(seconds / timeline.column_s)].seen for seconds in (50, 120, 170, 220, 270)]
    assert seen == [True, False, True, False, True]


def test_the_report_of_a_ten_hour_dive_stays_small(run, tmp_path):
    drawn, report = DemoScene(400, 225).frame(0), Report()
    result = Result(drawn.moving, {'object_count': 5}, {}, np.zeros((0, 7)))
    for second in range(36_000):
        report.timeline.add(second, 1, None if second % 97 == 0 else second % 13 / 100)
        if second % 20 == 0:
            frame = Frame(second, 0, drawn.image, '', second, Path('dive.mp4'), second, None, '')
            report.add_event(Event(frame, frame, result, second + 5, second + 5, 0.1, second // 20 + 1))
    record = json.loads((run / 'run.json').read_bytes())
    record['result']['events'] = 1800
    report.write(tmp_path / 'report.html', 'dive', record)
    page = (tmp_path / 'report.html').read_text('utf-8')
    assert len(page) < 2_000_000
    assert page.count('<figure') == 400
    assert 'of 1800' in page
