"""Runs installed nodes where there is no `ros2 launch`. A `NodePlan` goes in; its running process comes out."""

import contextlib
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from .environment import executable
from .plans import NodePlan


@contextlib.contextmanager
def running(
    plan: NodePlan, namespace: str, log_level: str = 'error', **options: Any
) -> Iterator[subprocess.Popen[Any]]:
    """The node's process, which ends with the block. `options` go to `Popen`."""
    with tempfile.TemporaryDirectory() as scratch:
        parameter_file = Path(scratch, 'parameters.yaml')
        command = [str(executable(plan.executable)), '--ros-args', '--log-level', log_level]
        if plan.parameters:
            parameter_file.write_text(yaml.safe_dump({'/**': {'ros__parameters': plan.parameters}}))
            command += ['--params-file', str(parameter_file)]
        for old, new in ({'__ns': namespace, '__node': plan.name} | plan.remappings).items():
            command += ['--remap', f'{old}:={new}']
        with subprocess.Popen(command, **options) as process:
            try:
                yield process
            finally:
                process.terminate()
