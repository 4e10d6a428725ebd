"""Runs installed nodes, also without `ros2 launch`. A `NodePlan` goes in; its parameter file or process comes out."""

import contextlib
import os
import subprocess
import tempfile
from collections.abc import Iterator
from typing import Any

import yaml

from .environment import ENDS_WITH_INPUT
from .installation import executable
from .plans import NodePlan


class _QuotingDumper(yaml.SafeDumper):
    """Quotes all text. PyYAML would leave `008` and `1e3` bare, which ROS reads as numbers."""


_QuotingDumper.add_representer(str, lambda dumper, text: dumper.represent_scalar('tag:yaml.org,2002:str', text, '"'))


@contextlib.contextmanager
def parameter_file(plan: NodePlan) -> Iterator[str]:
    """The path of a file with the node's parameters. They may hold a password, so only this user can read it."""
    sections = {f'/**/{plan.name}': {'ros__parameters': plan.parameters}}
    with tempfile.NamedTemporaryFile('w', encoding='utf-8', prefix=f'{plan.name}_', suffix='.yaml') as file:
        yaml.dump(sections, file, _QuotingDumper)
        file.flush()
        yield file.name


@contextlib.contextmanager
def running(
    plan: NodePlan, namespace: str, log_level: str = 'error', **options: Any
) -> Iterator[subprocess.Popen[Any]]:
    """The node's process, which ends with the block, or with this process. `options` go to `Popen`."""
    environment = {**options.pop('env', os.environ), ENDS_WITH_INPUT: '1'}
    with parameter_file(plan) as path:
        command = [str(executable(plan.executable)), '--ros-args', '--log-level', log_level, '--params-file', path]
        for old, new in ({'__ns': namespace, '__node': plan.name} | plan.remappings).items():
            command += ['--remap', f'{old}:={new}']
        with subprocess.Popen(command, stdin=subprocess.PIPE, env=environment, **options) as process:
            try:
                yield process
            finally:
                process.terminate()
