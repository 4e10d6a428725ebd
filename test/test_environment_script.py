"""How `scripts/demo` and `scripts/test` choose their Python."""

import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def interpreter(path, version, has_venv=True):
    """Answers the script's two questions as that Python would. Without a version it is a shim that fails."""
    path.parent.mkdir(parents=True, exist_ok=True)
    answers = f'case $2 in *ensurepip) exit {int(not has_venv)};; *) echo {version};; esac' if version else 'exit 127'
    path.write_text(f'#!/bin/sh\n{answers}\n')
    path.chmod(0o755)
    return str(path)


@pytest.fixture
def home(tmp_path):
    """That of a user whose `python3` is too new."""
    home = tmp_path / 'a home'
    interpreter(home / 'bin/python3', '3.15')
    (home / 'bin/dirname').symlink_to(shutil.which('dirname'))
    return home


def run(home, command='find_python', **variables):
    words = [shutil.which('bash'), '-euo', 'pipefail', '-c', f'. "$1"; {command}', 'test', ROOT / 'scripts/environment']
    variables |= {'HOME': str(home), 'PATH': str(home / 'bin')}
    return subprocess.run(words, cwd=home, env=variables, capture_output=True, text=True)


def test_the_newest_supported_python_is_taken_also_from_pyenv(home):
    older = interpreter(home / 'bin/python3.12', '3.12')
    interpreter(home / 'bin/python3.13', '3.13', has_venv=False)
    interpreter(home / 'bin/python3.14', None)
    assert run(home).stdout == f'{older}\n'
    newest = interpreter(home / '.pyenv/versions/3.14.8/bin/python3', '3.14')
    assert run(home).stdout == f'{newest}\n'
    assert run(home, PYTHON=older).stdout == f'{older}\n'


def test_what_is_missing_is_named(home):
    def complaint(**variables):
        done = run(home, **variables)
        assert (done.returncode, done.stdout) == (1, '')
        return done.stderr

    assert 'needs Python 3.10 to 3.14' in complaint()
    assert 'PYTHON names python3, which is not Python 3.10 to 3.14' in complaint(PYTHON='python3')
    interpreter(home / 'bin/python3.12', '3.12', has_venv=False)
    assert 'install python3-venv' in complaint()


def test_the_script_and_the_package_agree_on_the_versions(home):
    newest, *_, oldest = run(home, 'echo "${supported_pythons[@]}"').stdout.split()
    assert f"python_requires='>={oldest},<3.{int(newest[2:]) + 1}'" in (ROOT / 'setup.py').read_text()
    assert (ROOT / '.python-version').read_text().strip() == newest
