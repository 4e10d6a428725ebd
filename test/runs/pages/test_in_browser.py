"""The pages in Chromium, which starts once and can reach nothing but files and this computer."""

import contextlib
import os
import shutil
import threading

import numpy as np
import pytest
from recorded import uw_seg, write_video
from stored_runs import outcome_of, stored_run, swim, with_pages

from uw_segmentation.runs.pages.index import write_index
from uw_segmentation.runs.review.server import LOOPBACK, listen
from uw_segmentation.runs.review.sitting import Sitting
from uw_segmentation.runs.review.updating import Updater
from uw_segmentation.runs.review.verdicts import read_verdicts

webdriver = pytest.importorskip('selenium.webdriver', reason='needs Chromium, ChromeDriver and Selenium')
Keys = webdriver.Keys

MARKUP = '<img src=x onerror=alert(1)>'
PATIENCE_S = 60
# A frame's brightness in its top rows tells its number.
SHOWN_FRAME = """
const video = document.querySelector('video'), pen = new OffscreenCanvas(1, 1).getContext('2d');
pen.drawImage(video, 4, 2, 4, 2, 0, 0, 1, 1);
return (pen.getImageData(0, 0, 1, 1).data[1] - 20) / 3;"""
# Playing is noted instead of done, so that the video stays on the frame that the page chose.
HOLD_VIDEOS = 'HTMLMediaElement.prototype.play = async function () { window.played = true; }; window.played = false;'


@pytest.fixture(scope='module')
def browser(tmp_path_factory):
    program, driver = shutil.which('chromium') or shutil.which('chromium-browser'), shutil.which('chromedriver')
    if not (program and driver):
        pytest.skip('needs Chromium, ChromeDriver and Selenium')
    flags = ['--headless', '--disable-gpu', '--disable-quic', '--no-first-run', '--disable-background-networking']
    flags += ['--disable-sync', '--disable-component-update', '--allow-file-access-from-files']
    flags += [f'--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {LOOPBACK}', '--window-size=1200,900']
    flags += ['--no-sandbox'] * (hasattr(os, 'geteuid') and os.geteuid() == 0)
    options = webdriver.ChromeOptions()
    options.binary_location = program
    options.arguments.extend([*flags, f'--user-data-dir={tmp_path_factory.mktemp("profile")}'])
    options.set_capability('goog:loggingPrefs', {'browser': 'SEVERE'})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield browser


@pytest.fixture
def page(browser):
    yield Page(browser)
    assert [entry for entry in browser.get_log('browser') if entry['source'] != 'network'] == []


class Page:
    def __init__(self, browser):
        self.browser, self.open, self.run = browser, browser.get, browser.execute_script

    def __getitem__(self, selector):
        return self.browser.find_element('css selector', selector)

    def until(self, condition):
        from selenium.webdriver.support.wait import WebDriverWait

        WebDriverWait(self.browser, PATIENCE_S, 0.05).until(lambda _: self.run(f'return {condition}'))

    def press(self, *keys):
        webdriver.ActionChains(self.browser).send_keys(*keys).perform()

    def plays_frame(self, action, number):
        self.run(HOLD_VIDEOS)
        action()
        self.until('played && !video.seeking && video.readyState > 1')
        # On a busy computer the picture follows some time after the seek.
        self.until(f'Math.abs((() => {{{SHOWN_FRAME}}})() - {number}) <= 1.5')
        self.press(Keys.ESCAPE)
        return True

    def click_timeline(self, share):
        plot = self['.plot']
        self.run('arguments[0].scrollIntoView({block: "center"})', plot)
        offset = round((share - 0.5) * plot.size['width'])
        webdriver.ActionChains(self.browser).move_to_element_with_offset(plot, offset, 0).click().perform()


@pytest.mark.parametrize('source', ['recording', '--clips', '--overlay'])
def test_a_click_plays_that_moment_also_after_a_late_start(page, tmp_path, source):
    frames = np.full((70, 72, 96, 3), (110, 90, 40), np.uint8)
    for number, frame in enumerate(frames):
        frame[:8, :16] = 20 + 3 * number
        if 45 <= number < 58:
            frame[30:46, 5 * number - 220 : 5 * number - 204] = (40, 200, 250)
    video, out = tmp_path / 'dive #1.mkv', tmp_path / 'out'
    write_video(video, list(frames), times_ms=range(60_000, 67_000, 100))  # as if cut from a longer one
    mask = tmp_path / 'corner.pgm'
    mask.write_bytes(b'P5 96 72 255\n' + bytes([255] * 96 * 12 + [0] * 96 * 60))
    options = ['--method', 'mog2', '--start', 2, '--ignore-mask', mask, '--color', 'none']
    assert uw_seg('run', video, '--out', out, *options, *[source] * (source != 'recording')) == 0
    if source != 'recording':
        video.unlink()

    page.open((out / 'report.html').as_uri())
    event_frame = 10 * float(page['#event-1'].get_attribute('data-start'))
    assert 45 <= event_frame <= 48
    assert page.plays_frame(page['#event-1'].click, event_frame - 10)
    assert page.plays_frame(lambda: page.click_timeline(0.7), 55)


def test_pictures_enlarge_and_both_pages_fit_a_phone(page, tmp_path):
    tracks = {1: swim(10, 40), 2: swim(20, 50, top=60), 3: swim(70, 90)}
    runs = [stored_run(tmp_path / f'{MARKUP}{n}', dict([*tracks.items()][:n]), content=str(n)) for n in (1, 3)]
    write_index(tmp_path / 'index.html', map(outcome_of, map(with_pages, runs)))
    phone = {'width': 360, 'height': 740, 'deviceScaleFactor': 1, 'mobile': False}
    page.browser.execute_cdp_cmd('Emulation.setDeviceMetricsOverride', phone)
    fits = 'return document.documentElement.scrollWidth <= innerWidth'
    try:
        page.open((tmp_path / 'index.html').as_uri())
        assert page.run(fits) and page['#recordings tbody a'].text == f'{MARKUP}3'
        page['#recordings th button'].click()
        assert page['#recordings tbody a'].text == f'{MARKUP}1'
        page['#all-events input'].send_keys('0:07')
        assert page['#all-events output'].text == 'Showing 1 of 1'
        page['#all-events tbody tr:not([hidden]) a'].click()
        page.until('document.getElementById("remark")?.textContent')
        assert page['#viewer h2'].text == 'Event 2' and 'No video' in page['#remark'].text
        page['#close'].click()
        assert page.run(fits)
    finally:
        page.browser.execute_cdp_cmd('Emulation.clearDeviceMetricsOverride', {})
    page['#event-1 .enlarge'].click()
    assert page['#still img'].size['width'] > 3 * page['#event-1 img'].size['width']
    assert page['#caption'].text == 'Picture: 0:02.5 · dive.mp4'


@contextlib.contextmanager
def reviewing(folder):
    updater = Updater(folder, print)
    server = listen(Sitting(folder, ['cod']), updater, 0)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        yield f'http://{LOOPBACK}:{server.port}/'
    finally:
        server.shutdown()
        server.server_close()
        updater.update()


def test_keys_review_animals_and_events(page, tmp_path):
    tracks = {id: swim(10, 40, top=14 * id) for id in range(1, 6)} | {6: swim(70, 90)}
    run = stored_run(tmp_path, tracks)
    with reviewing(tmp_path) as address:
        page.open(address)
        page.press('k', 'x', '1', 'l', MARKUP, Keys.ENTER, 'x', 'u')
        page.until('byId("tally").textContent === "4 of 6 reviewed · all saved" && current.id === "animal-5"')
        page.press(Keys.ENTER, Keys.RIGHT, 'e', 'x')
        page.until('byId("maxn").textContent === "4" && byId("event-count").textContent === "1"')
        assert page['#viewer .verdict'].text == '✕ rejected'
        assert page['#animal-4 .verdict'].get_attribute('textContent') == f'✓ kept · {MARKUP}'
    verdicts = read_verdicts(run)
    expected = [('kept', ''), ('rejected', ''), ('kept', 'cod'), ('kept', MARKUP), ('', ''), ('rejected', '')]
    assert [verdicts.of_track(track) for track in tracks] == expected

    page.press('k')
    page.until('byId("failure").textContent.startsWith("NOT SAVED")')
    assert page['#viewer .verdict'].text == '✕ rejected'
