"""What a method implements for `uw-seg fit`: examples go in, and a file that the method can run comes out."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from ..pipeline import Segmenter, create
from .examples import Example
from .settings import FitSettings


class Fitter(ABC):
    """A subclass has a line in `FITTERS`. Building it checks `settings.start`, and does not yet load PyTorch."""

    PARAMETER: ClassVar[str]
    """The method's parameter that takes the fitted file."""
    SHIPPED: ClassVar[Path]
    """The file in the package."""
    FINDS_GROUND: ClassVar[bool]
    """Whether the method finds more than animals. If so, what lies outside their boxes need not be background."""

    def __init__(self, settings: FitSettings) -> None:
        self.settings = settings

    @property
    def baseline(self) -> Path:
        """The weights to beat: those that fitting goes on from, or else those in the package."""
        start = self.settings.start
        return self.SHIPPED if start in ('fitted', 'random') else Path(start).expanduser()

    def segmenter(self, weights: Path) -> Segmenter:
        """The method with those weights."""
        return create(self.settings.method, color='none', threads=1, **{self.PARAMETER: weights})

    @abstractmethod
    def size(self, height: int, width: int) -> tuple[int, int]:
        """The width and height at which a picture is kept."""

    @abstractmethod
    def fit(self, examples: Sequence[Example], out: Path) -> None:
        """Train from the start, staying near it, and write the result. Each call begins afresh."""
