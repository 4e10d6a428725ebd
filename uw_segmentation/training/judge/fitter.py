"""Fits `kmeans` for `uw-seg fit`: examples go in, and a judge file comes out."""

from collections.abc import Sequence
from pathlib import Path

from ...methods.kmeans import judge_file
from ...methods.kmeans.view import view_size
from ..examples import Example
from ..fitter import Fitter
from ..settings import FitSettings


class JudgeFitter(Fitter):
    PARAMETER = 'judge'
    SHIPPED = judge_file.SHIPPED
    FINDS_GROUND = True

    def __init__(self, settings: FitSettings) -> None:
        super().__init__(settings)
        judge = judge_file.load_judge(str(self.baseline), 'start accepts fitted, random')
        self._start = None if settings.start == 'random' else judge.networks.weights

    def size(self, height: int, width: int) -> tuple[int, int]:
        return view_size(height, width)

    def fit(self, examples: Sequence[Example], out: Path) -> None:
        from .fitting import fit

        judge_file.save_judge(out, fit(examples, self._start, self.settings), self.settings.notes)
