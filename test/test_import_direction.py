"""Imports point inward: a layer uses only those before it."""

import ast
from importlib.util import resolve_name
from pathlib import Path

import pytest

import uw_segmentation

ROOT = Path(uw_segmentation.__file__).parent
LAYERS = ('core', 'imaging', 'methods', 'tracking', 'pipeline', 'media', 'runs', 'evaluation', 'training', 'ros', 'cli')
SOURCES = sorted(path.relative_to(ROOT) for path in ROOT.rglob('*.py') if path != ROOT / '__init__.py')


def imports(source):
    package = '.'.join(('uw_segmentation', *source.parent.parts))
    for node in ast.walk(ast.parse((ROOT / source).read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split('.') for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name('.' * node.level + (node.module or ''), package)
            yield from ([*module.split('.'), alias.name] for alias in node.names)


@pytest.mark.parametrize('source', SOURCES, ids=str)
def test_imports_point_inward(source):
    part = Path(source.parts[0]).stem
    for package, *inner in imports(source):
        if package in ('rclpy', 'launch', 'launch_ros') or package.endswith(('_msgs', '_srvs')):
            assert part == 'ros'
        elif package in ('av', 'rosbags', 'mcap'):
            assert part in ('media', 'runs', 'training')
        elif package == 'uw_segmentation' and inner[0] != '__version__':
            assert LAYERS.index(inner[0]) <= LAYERS.index(part), inner
