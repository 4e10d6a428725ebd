"""Separate foreground from water in underwater images and video."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .core.motion import CameraMotion as CameraMotion
    from .core.parameters import parameter as parameter
    from .core.parameters import path_parameter as path_parameter
    from .core.result import Object as Object
    from .core.result import Result as Result
    from .core.result import Track as Track
    from .core.types import Segmentation as Segmentation
    from .core.types import Validity as Validity
    from .core.types import WorkingFrame as WorkingFrame
    from .evaluation.labels import read_labels as read_labels
    from .evaluation.scores import BoundaryMatch as BoundaryMatch
    from .evaluation.scores import Confusion as Confusion
    from .imaging.color.corrector import ColorCorrector as ColorCorrector
    from .imaging.drawing import cut_out as cut_out
    from .imaging.drawing import overlay as overlay
    from .media.reading import read as read
    from .media.recording import Frame as Frame
    from .methods.algorithm import Algorithm as Algorithm
    from .methods.settings import PipelineSettings as PipelineSettings
    from .pipeline import Segmenter as Segmenter
    from .pipeline import create as create

__version__ = '0.2.0'

_MODULES = {
    'Algorithm': 'methods.algorithm',
    'BoundaryMatch': 'evaluation.scores',
    'CameraMotion': 'core.motion',
    'ColorCorrector': 'imaging.color.corrector',
    'Confusion': 'evaluation.scores',
    'Frame': 'media.recording',
    'Object': 'core.result',
    'PipelineSettings': 'methods.settings',
    'Result': 'core.result',
    'Segmentation': 'core.types',
    'Segmenter': 'pipeline',
    'Track': 'core.result',
    'Validity': 'core.types',
    'WorkingFrame': 'core.types',
    'create': 'pipeline',
    'cut_out': 'imaging.drawing',
    'overlay': 'imaging.drawing',
    'parameter': 'core.parameters',
    'path_parameter': 'core.parameters',
    'read': 'media.reading',
    'read_labels': 'evaluation.labels',
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    # Numba and OpenCV load on first use, so that launch files and `uw-seg --help` start at once.
    if name not in _MODULES:
        raise AttributeError(f'module {__name__!r} has no attribute {name!r}')
    return getattr(import_module(f'.{_MODULES[name]}', __name__), name)


def __dir__() -> list[str]:
    return [*__all__, '__version__']
