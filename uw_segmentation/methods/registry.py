"""The methods by name. Importing this loads no algorithm."""

from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any

from ..core.parameters import check_names
from .baselines.settings import BaselineSettings, CannySettings, ConventionalKmeansSettings
from .gsm.settings import GsmSettings
from .kmeans.settings import KmeansSettings
from .settings import PipelineSettings

if TYPE_CHECKING:
    from .algorithm import Algorithm


@dataclass(frozen=True)
class Method:
    settings: type[PipelineSettings]
    module: str
    class_name: str
    needs_video: bool

    def build(self, settings: PipelineSettings) -> 'Algorithm[Any]':
        algorithm: Algorithm[Any] = getattr(import_module(self.module, __package__), self.class_name)(settings)
        return algorithm


METHODS = {
    'gsm': Method(GsmSettings, '.gsm.method', 'Gsm', needs_video=True),
    'kmeans': Method(KmeansSettings, '.kmeans.method', 'ImprovedKmeans', needs_video=False),
    'conventional_kmeans': Method(
        ConventionalKmeansSettings, '.baselines.still', 'ConventionalKmeans', needs_video=False
    ),
    'otsu': Method(BaselineSettings, '.baselines.still', 'Otsu', needs_video=False),
    'canny': Method(CannySettings, '.baselines.still', 'Canny', needs_video=False),
    'mog2': Method(BaselineSettings, '.baselines.video', 'Mog2', needs_video=True),
    'knn': Method(BaselineSettings, '.baselines.video', 'Knn', needs_video=True),
}


def find_method(name: str) -> Method:
    check_names([name], METHODS, 'method')
    return METHODS[name]
