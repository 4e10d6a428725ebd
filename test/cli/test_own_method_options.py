"""A user's method, in a module that only the working folder holds, through `run` and `sweep`."""

import json
import sys
import uuid

import pytest
from mcap.reader import make_reader
from recorded import rows_of, swimming, uw_seg, write_images

FRAMES, TRUTHS = swimming(3, range(3))
SOURCE = """
from dataclasses import dataclass
from uw_segmentation.core.parameters import parameter
from uw_segmentation.core.types import Segmentation
from uw_segmentation.methods.algorithm import Algorithm
from uw_segmentation.methods.settings import PipelineSettings

@dataclass(frozen=True)
class RedSettings(PipelineSettings):
    least_red: int = parameter(255, 'Redder pixels are foreground.')

class RedFish(Algorithm):
    SETTINGS, METRICS = RedSettings, ('reddest',)

    def segment(self, frame):
        red = frame.raw[..., 2]
        return Segmentation(red >= self.settings.least_red, {'reddest': red.max()})
"""


@pytest.fixture
def module(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, 'path', [folder for folder in sys.path if folder])
    for name, count in (('a', 3), ('b', 2)):
        write_images(tmp_path / 'data' / name / 'images', FRAMES[:count])
        write_images(tmp_path / 'data' / name / 'masks', TRUTHS[:count])
    file = tmp_path / f'lab_{uuid.uuid4().hex}.py'
    file.write_text(SOURCE)
    return file


def test_a_batch_runs_it_on_worker_processes_and_notices_an_edit(module, tmp_path, capsys):
    words = ['run', 'data/a/images', 'data/b/images', '--method', f'{module.stem}:RedFish', '--least-red', 200]
    words += ['--mcap', '--jobs', 1, '--out', 'out']
    assert uw_seg(*words) == 0
    run = tmp_path / 'out' / 'a_images'
    assert [(row['reddest'], row['object_count']) for row in rows_of(run / 'frames.csv')] == [('250', '1')] * 3
    with (run / 'results.mcap').open('rb') as bag:
        assert '/red_fish/mask' in [channel.topic for channel in make_reader(bag).get_summary().channels.values()]
    assert uw_seg(*words) == 0
    module.write_text(SOURCE.replace('>=', '>'))
    assert uw_seg(*words) == 1
    assert 'before the method file changed' in capsys.readouterr().err


def test_a_sweep_ranks_it_and_the_winner_runs(module, tmp_path):
    (tmp_path / 'sweep.yaml').write_text(
        f'inputs: data\nmethods:\n- method: {module.stem}:RedFish\n  least_red: [1, 200]'
    )
    assert uw_seg('sweep', 'sweep.yaml', '--jobs', 1) == 0
    best = rows_of(tmp_path / 'sweep_results' / 'ranking.csv')[0]
    assert (best['least_red'], best['f1']) == ('200', '1.0')
    assert uw_seg('run', 'data/a/images', '--params-file', 'sweep_results/best.yaml', '--least-red', 99, '-o', 'o') == 0
    record = json.loads((tmp_path / 'o' / 'run.json').read_bytes())
    assert (record['method'], record['parameters']['least_red']) == (f'{module.stem}:RedFish', 99)


def test_help_lists_its_options(module, capsys):
    with pytest.raises(SystemExit):
        uw_seg('run', '--method', f'{module.stem}:RedFish', '--help')
    assert 'Redder pixels' in capsys.readouterr().out


@pytest.mark.parametrize(
    ('text', 'mistake', 'cause'),
    [
        ('least_red', 'stride', 'name is taken'),
        ('least_red', 'out', 'name is taken'),
        ('reddest', 'source', 'column of frames.csv'),
        ('import dataclass', 'import nothing', 'cannot be loaded'),
    ],
)
def test_a_mistake_in_it_is_named_in_one_line(module, capsys, text, mistake, cause):
    module.write_text(SOURCE.replace(text, mistake))
    assert uw_seg('run', 'data/a/images', '--method', f'{module.stem}:RedFish', '--least-red', 9, '--out', 'out') == 1
    (line,) = capsys.readouterr().err.strip().splitlines()[-1:]
    assert cause in line
