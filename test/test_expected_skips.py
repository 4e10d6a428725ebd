"""`--expected-skip`, with which CI notices tests that have silently stopped running."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

FILES = {
    'test_module.py': 'import pytest\npytest.importorskip("absent", reason="needs a module: install it")',
    'test_functions.py': """import pytest
def test_passes(): pass
def test_skips_itself(): pytest.skip("needs a program")
@pytest.mark.skipif(True, reason="needs a platform")
def test_is_marked(): pass
""",
}
REASONS = ('needs a module', 'needs a program', 'needs a platform')


def run_pytest(folder, expected):
    shutil.copy(Path(__file__).with_name('conftest.py'), folder)
    for name, text in FILES.items():
        (folder / name).write_text(text)
    options = [f'--expected-skip={reason}' for reason in expected]
    return subprocess.run([sys.executable, '-m', 'pytest', '-q', *options], cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize('expected', [(), REASONS], ids=['no list', 'all listed'])
def test_skips_pass(tmp_path, expected):
    done = run_pytest(tmp_path, expected)
    assert done.returncode == 0
    assert '1 passed, 3 skipped' in done.stdout


@pytest.mark.parametrize('unlisted', REASONS)
def test_an_unlisted_skip_fails_the_run_and_is_named(tmp_path, unlisted):
    done = run_pytest(tmp_path, set(REASONS) - {unlisted})
    assert done.returncode == 1
    [line] = [line for line in done.stdout.splitlines() if line.startswith('UNEXPECTED SKIP')]
    assert unlisted in line
