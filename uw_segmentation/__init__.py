"""Separate foreground from water in underwater images and video."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .imaging.drawing import cut_out, overlay
    from .imaging.regions import Object
    from .pipeline import ColorCorrector, Result, Segmenter, create

__version__ = '0.1.0'
__all__ = ['ColorCorrector', 'Object', 'Result', 'Segmenter', 'create', 'cut_out', 'overlay']

_HOMES = {'Object': 'imaging.regions', 'cut_out': 'imaging.drawing', 'overlay': 'imaging.drawing'}


def __getattr__(name: str) -> Any:
    # Numba and OpenCV load on first use, so that launch files and `uw-seg --help` start at once.
    if name not in __all__:
        raise AttributeError(f'module {__name__!r} has no attribute {name!r}')
    return getattr(import_module(f'.{_HOMES.get(name, "pipeline")}', __name__), name)
