"""Finds what pip or colcon installed. The name of a node or of a file in `config` goes in; its path comes out."""

import os
import sys
from pathlib import Path

PACKAGE = 'uw_segmentation'


def executable(name: str) -> Path:
    if (prefix := _prefix()) is None:
        raise ValueError(f'{name} is not installed. In the source folder, run: pip install ".[ros]"')
    return prefix / 'lib' / PACKAGE / name


def config_file(name: str) -> Path:
    """Code that runs from a clone takes the clone's file, since an installed copy may be older."""
    in_clone, prefix = Path(__file__).parents[2] / 'config' / name, _prefix()
    return in_clone if prefix is None or in_clone.exists() else prefix / 'share' / PACKAGE / 'config' / name


def _prefix() -> Path | None:
    """What pip or colcon installed into. An editable installation keeps the code elsewhere."""
    sourced = filter(None, os.environ.get('AMENT_PREFIX_PATH', '').split(os.pathsep))
    candidates = (*Path(__file__).parents, *map(Path, sourced), Path(sys.prefix))
    return next((prefix for prefix in candidates if (prefix / 'share' / PACKAGE / 'package.xml').exists()), None)
