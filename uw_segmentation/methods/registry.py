"""Finds a method. Its name goes in; its parameters and a way to build it come out.

A name is one of `METHODS`, an entry point of another package, or `module:Class`. Importing this loads no algorithm,
and the installed packages are searched only for a name that is not ours.
"""

import functools
import re
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any

from ..core.parameters import check_names
from .baselines.settings import BaselineSettings, CannySettings, ConventionalKmeansSettings, StillBaselineSettings
from .gsm.settings import GsmSettings
from .kmeans.settings import KmeansSettings
from .network.settings import NetworkSettings
from .settings import PipelineSettings

if TYPE_CHECKING:
    from .algorithm import Algorithm

ENTRY_POINT_GROUP = 'uw_segmentation.methods'


@dataclass(frozen=True)
class Method:
    settings: type[PipelineSettings]
    load: 'Callable[[], type[Algorithm[Any]]]'
    """Imports the algorithm, and returns its class."""
    needs_video: bool
    finds_animals: bool = False

    @property
    def ignores_ground(self) -> bool:
        return self.needs_video or self.finds_animals

    def build(self, settings: PipelineSettings) -> 'Algorithm[Any]':
        return self.load()(settings)


def _ours(module: str, class_name: str) -> 'Callable[[], type[Algorithm[Any]]]':
    return lambda: getattr(import_module(module, __package__), class_name)


METHODS = {
    'gsm': Method(GsmSettings, _ours('.gsm.method', 'Gsm'), needs_video=True),
    'kmeans': Method(KmeansSettings, _ours('.kmeans.method', 'ImprovedKmeans'), needs_video=False),
    'network': Method(NetworkSettings, _ours('.network.method', 'Network'), needs_video=False, finds_animals=True),
    'conventional_kmeans': Method(
        ConventionalKmeansSettings, _ours('.baselines.still', 'ConventionalKmeans'), needs_video=False
    ),
    'otsu': Method(StillBaselineSettings, _ours('.baselines.still', 'Otsu'), needs_video=False),
    'canny': Method(CannySettings, _ours('.baselines.still', 'Canny'), needs_video=False),
    'mog2': Method(BaselineSettings, _ours('.baselines.video', 'Mog2'), needs_video=True),
    'knn': Method(BaselineSettings, _ours('.baselines.video', 'Knn'), needs_video=True),
}
"""The package's own methods."""


def method_names() -> list[str]:
    """Our methods, then those of other installed packages. None is imported."""
    return list(METHODS | _entry_points())


@functools.cache
def find_method(name: str) -> Method:
    """An unknown name, or a class that is no usable method, raises `ValueError`."""
    if name in METHODS:
        return METHODS[name]
    reference = str(name)
    if ':' not in reference:
        check_names([name], method_names(), 'method')
        reference = _entry_points()[name]
    from .outside import load_outside

    algorithm = load_outside(name, reference)
    return Method(algorithm.SETTINGS, lambda: algorithm, algorithm.NEEDS_VIDEO, algorithm.FINDS_ANIMALS)


def node_name(method: str) -> str:
    """The name of the method's node, and of its section in a parameter file. `lab.fish:RedFish` gives `red_fish`."""
    words = re.sub('(?<=[a-z0-9])(?=[A-Z])', '_', method.rpartition(':')[2])
    return re.sub('^(?=[0-9])|[^a-z0-9]+', '_', words.lower())


def _entry_points() -> dict[str, str]:
    from importlib.metadata import entry_points

    return {entry.name: entry.value for entry in entry_points(group=ENTRY_POINT_GROUP)}
