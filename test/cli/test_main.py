import subprocess
import sys

import pytest
from recorded import uw_seg

from uw_segmentation.cli.main import COMMANDS
from uw_segmentation.cli.printing import say


@pytest.mark.parametrize('words', [[], ['run'], ['evaluate'], ['sweep'], ['fit']])
def test_help_loads_no_heavy_library(words):
    command = [sys.executable, '-X', 'importtime', '-m', 'uw_segmentation.cli', *words, '--help']
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.split('|')[-1].strip() for line in done.stderr.splitlines()}
    assert 'argparse' in loaded
    assert not loaded & {'numpy', 'cv2', 'numba', 'av', 'rclpy', 'matplotlib', 'onnxruntime', 'torch'}


@pytest.mark.parametrize('command', COMMANDS)
def test_every_command_has_help(command, capsys):
    with pytest.raises(SystemExit, match='0'):
        uw_seg(command, '--help')
    assert f'usage: uw-seg {command}' in capsys.readouterr().out


@pytest.mark.parametrize(
    ('words', 'message'),
    [
        (['--method', 'gms'], "Did you mean 'gsm'"),
        (['--stride', '0'], 'stride accepts a whole number of at least 1'),
        (['--event-threshold', '5'], 'event_threshold accepts a number from 0 to 1'),
        (['--method', 'otsu', '--judge', 'paper'], "Unknown otsu parameter 'judge'"),
        (['--ignore-mask', 'absent.png'], 'ignore_mask'),
        (['--params-file', 'absent.yaml'], 'absent.yaml cannot be read'),
    ],
)
def test_a_mistake_is_one_clear_line(tmp_path, capsys, words, message):
    assert uw_seg('run', 'demo', '--out', tmp_path / 'out', *words) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not (tmp_path / 'out').exists()


def test_a_file_name_cannot_steer_the_terminal(capsys):
    say('a\x1b[2J\n\udcff魚')
    assert capsys.readouterr().out == 'a\\x1b[2J\\n\\udcff魚\n'
