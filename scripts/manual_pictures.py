"""Make the manual's pictures from the built-in scene, by the manual's own commands: python scripts/manual_pictures.py

It needs the extras ros and test, Chromium and ChromeDriver.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait

from uw_segmentation.core.types import Image

ROOT = Path(__file__).parents[1]
UW_SEG = [sys.executable, '-m', 'uw_segmentation.cli']
PANEL_WIDTH, PANEL_HEIGHT = 640, 360
JPEG_QUALITY = 75
PATIENCE_S = 60


def save(name: str, picture: Image, width: int) -> None:
    scale = min(1, width / picture.shape[1])
    small = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    options = [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY, cv2.IMWRITE_JPEG_OPTIMIZE, 1]
    (ROOT / 'docs/pictures' / name).write_bytes(cv2.imencode('.jpg', small, options)[1])


def demo(work: Path) -> None:
    subprocess.run([*UW_SEG, 'demo', '--out', work / 'demo.png'], check=True)
    sheet = cv2.imread(str(work / 'demo.png'))
    # The sheet has a row for each method, of input, mask and overlay. The README has more room across than down.
    columns = [np.vstack(np.hsplit(row, 3)[:0:-1]) for row in np.vsplit(sheet, len(sheet) // PANEL_HEIGHT)]
    save('demo.jpg', np.hstack(columns), 1200)
    save('overlay.jpg', sheet[:PANEL_HEIGHT, -PANEL_WIDTH:], PANEL_WIDTH)


def comparison(work: Path) -> None:
    subprocess.run([*UW_SEG, 'sweep', 'compare.yaml', '--out', work / 'sweep'], cwd=ROOT / 'examples', check=True)
    save('masks.jpg', cv2.imread(str(work / 'sweep/masks.png')), 1400)


@contextmanager
def chromium() -> Iterator[webdriver.Chrome]:
    options = webdriver.ChromeOptions()
    options.arguments.extend(['--headless', '--disable-background-networking', '--window-size=1100,900'])
    if os.geteuid() == 0:
        options.add_argument('--no-sandbox')
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which('chromedriver'))) as browser:
        yield browser


def screenshot(browser: webdriver.Chrome) -> Image:
    return cv2.imdecode(np.frombuffer(browser.get_screenshot_as_png(), np.uint8), cv2.IMREAD_COLOR)


def pages(work: Path) -> None:
    results = work / 'results'
    subprocess.run([*UW_SEG, 'run', 'demo_travel', '--out', results], check=True)
    review = [*UW_SEG, 'review', results, '--labels', 'cod', 'wrasse', 'crab']
    with chromium() as browser, subprocess.Popen(review, stdout=subprocess.PIPE, text=True) as server:
        try:
            browser.get((results / 'report.html').as_uri())
            save('report.jpg', screenshot(browser), 900)
            browser.get(server.stdout.readline().split()[-1])
            webdriver.ActionChains(browser).send_keys('1', '2', 'k').perform()
            WebDriverWait(browser, PATIENCE_S).until(lambda _: 'by label' in browser.page_source.lower())
            save('review.jpg', screenshot(browser), 900)
        finally:
            server.terminate()
            server.communicate()


if __name__ == '__main__':
    with tempfile.TemporaryDirectory() as folder:
        for make in (demo, comparison, pages):
            make(Path(folder))
