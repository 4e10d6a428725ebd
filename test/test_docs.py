import re
import runpy
from pathlib import Path

import pytest

import uw_segmentation as uw
from uw_segmentation.media.demo import DemoScene
from uw_segmentation.methods.registry import METHODS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / 'README.md', ROOT / 'CHANGELOG.md', *sorted(ROOT.glob('docs/*.md'))]


def test_the_parameter_page_is_current():
    expected = runpy.run_path(str(ROOT / 'scripts/parameter_page.py'))['page']() + '\n'
    assert (ROOT / 'docs/parameters.md').read_text('utf-8') == expected, 'run scripts/parameter_page.py'


@pytest.mark.parametrize('page', PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r'\]\((?!http)([^)#]*)#?([^)]*)\)', page.read_text('utf-8')):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r'^#+ (.*)', target.read_text('utf-8').lower(), re.MULTILINE)
            assert anchor in [re.sub(r'[^\w -]', '', heading).replace(' ', '-') for heading in headings]


@pytest.mark.parametrize('method', METHODS)
def test_every_metric_is_described(method):
    text, names = (ROOT / 'docs/nodes.md').read_text('utf-8'), uw.create(method).metric_names
    assert [name for name in names if f'`{name}`' not in text and not re.match('top|middle|bottom', name)] == []


def python_blocks(page):
    return re.findall(r'```python\n(.*?)```', (ROOT / 'docs' / page).read_text('utf-8'), re.DOTALL)


def test_the_python_examples_run():
    variables = {}
    for example in python_blocks('python.md'):
        exec(example, variables)
        assert variables['result'].objects
    assert variables['total'].scores()['f1'] > 0.8


@pytest.mark.parametrize(('page', 'file'), [('own_methods.md', 'red_things.py'), ('comparing.md', 'running_mean.py')])
def test_the_example_of_a_method_is_the_file_that_the_tests_run(page, file):
    [example] = python_blocks(page)
    assert example in (ROOT / 'examples' / file).read_text('utf-8')


def test_the_running_mean_finds_the_fish_that_a_fixed_camera_sees(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / 'examples')
    scene, segmenter = DemoScene(320, 180, frame_rate=5, nuisances=()), uw.create('running_mean:RunningMean')
    for index in range(20):
        frame = scene.frame(index)
        mask = segmenter.process(frame.image, index * 10**9 // 5).mask
    assert uw.Confusion.of(mask, frame.moving).scores()['f1'] > 0.6
