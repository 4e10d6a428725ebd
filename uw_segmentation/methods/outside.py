"""Loads a method from outside the package. `module:Class` goes in; a subclass that checks every answer comes out.

The kernels that follow a method do not check bounds, so a mask of the wrong size must never reach them.
"""

import dataclasses
import functools
import inspect
import math
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from ..core.motion import CameraMotion
from ..core.parameters import declared
from ..core.types import Segmentation, Validity, WorkingFrame
from .algorithm import Algorithm
from .settings import PipelineSettings


def load_outside(name: str, reference: str) -> type[Algorithm[Any]]:
    """The class that `reference` points to. Errors call it `name`, as the user did."""
    try:
        algorithm = _imported(reference)
    except Exception as error:  # importing runs the user's code, which may raise anything
        raise ValueError(f'The method {name} cannot be loaded: {type(error).__name__}: {error}') from error
    if problem := _class_problem(algorithm):
        raise ValueError(f'The method {name} {problem}.')

    class Checked(algorithm):  # type: ignore[misc, valid-type]
        def segment(self, frame: WorkingFrame) -> Segmentation:
            found = super().segment(frame)
            if problem := _answer_problem(self, found, frame):
                raise ValueError(f'The method {name} {problem}.')
            return dataclasses.replace(
                found,
                mask=np.ascontiguousarray((found.mask != 0) * np.uint8(255)),
                metrics={key: _plain_number(found.metrics[key]) for key in self.METRICS},
            )

    return Checked


def _imported(reference: str) -> Any:
    module, _, attributes = (part.strip() for part in reference.partition(':'))
    if find_spec(module.partition('.')[0]) is None:
        # Python searches the working folder for `python -m`, but not for an installed command. Last, it hides nothing.
        sys.path.append(str(Path.cwd()))
    return functools.reduce(getattr, attributes.split('.'), import_module(module))


def _class_problem(algorithm: Any) -> str:
    if not (isinstance(algorithm, type) and issubclass(algorithm, Algorithm)):
        return 'must be a subclass of uw_segmentation.Algorithm'
    if inspect.isabstract(algorithm):
        return f'must define {", ".join(sorted(algorithm.__abstractmethods__))}'
    if isinstance(algorithm.METRICS, str) or isinstance(algorithm.RELEARN, str):
        return 'must give METRICS and RELEARN as tuples of names'
    settings = algorithm.SETTINGS
    if not (isinstance(settings, type) and issubclass(settings, PipelineSettings)):
        return 'must have a subclass of uw_segmentation.PipelineSettings as its SETTINGS'
    # Python would ignore either mistake, and leave the parameter out or at its old default.
    annotated, parameters = inspect.get_annotations(settings), declared(settings)
    for name, value in vars(settings).items():
        if name in parameters or isinstance(value, dataclasses.Field):
            if name not in annotated:
                return f'must give {settings.__name__}.{name} a type annotation'
            if '__dataclass_fields__' not in vars(settings):
                return f'must put @dataclass(frozen=True) before {settings.__name__}'
    return ''


def _answer_problem(algorithm: Algorithm[Any], found: Any, frame: WorkingFrame) -> str:
    if not isinstance(found, Segmentation):
        return f'must return a Segmentation, not {type(found).__name__}'
    mask, shape = found.mask, frame.raw.shape[:2]
    if not isinstance(mask, np.ndarray):
        return f'must give its mask as a NumPy array, not {type(mask).__name__}'
    # A mask of floats is probably a confidence, and nearly all of that would count as foreground.
    if mask.shape != shape or mask.dtype.kind not in 'biu':
        return f'must give a mask of booleans or integers of shape {shape}, not {mask.dtype} of shape {mask.shape}'
    if set(found.metrics) != set(algorithm.METRICS):
        return f'declares the METRICS {list(algorithm.METRICS)}, but gave {list(found.metrics)}'
    for key, value in found.metrics.items():
        if not isinstance(value, int | float | np.number | np.bool_) or not math.isfinite(value):
            return f'must give a finite number for the metric {key!r}, not {value!r}'
    if not isinstance(found.validity, Validity):
        return f'must give a Validity as its validity, not {found.validity!r}'
    if not isinstance(found.camera_motion, CameraMotion if algorithm.FOLLOWS_CAMERA else type(None)):
        return 'must give a CameraMotion for every frame if it sets FOLLOWS_CAMERA, and otherwise for none'
    return ''


def _plain_number(value: Any) -> float:
    """NumPy's scalars and booleans would be written as `np.float32(0.5)` or `True`, or not at all."""
    return float(value) if isinstance(value, float | np.floating) else int(value)
