import subprocess
import sys
from pathlib import Path

import uw_segmentation as uw


def test_setup_prints_nothing_into_what_colcon_parses():
    program = (
        'import setuptools; from distutils.core import run_setup; '
        "print(run_setup('setup.py', script_args=(), stop_after='config').get_version())"
    )
    printed = subprocess.check_output([sys.executable, '-c', program], cwd=Path(__file__).parents[1], text=True)
    assert printed == f'{uw.__version__}\n'
