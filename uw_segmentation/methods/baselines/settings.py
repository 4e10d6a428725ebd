"""The parameters of the baselines."""

from dataclasses import dataclass

from ...core.parameters import parameter
from ..kmeans.settings import PaperJudgeSettings
from ..settings import PipelineSettings


@dataclass(frozen=True)
class BaselineSettings(PipelineSettings):
    color: str = 'none'
    working_size: int = 0

    PRESETS = {'paper': {'color': 'none'}}


@dataclass(frozen=True)
class StillBaselineSettings(BaselineSettings):
    """Under `preset=paper`, Chen's rivals see the picture that his method sees."""

    PRESETS = {'paper': {'color': 'paper'}}


@dataclass(frozen=True)
class CannySettings(StillBaselineSettings):
    canny_low: float = parameter(20.0, 'An edge continues while its gradient is above this.', minimum=0)
    canny_high: float = parameter(60.0, 'An edge starts where the gradient is above this.', minimum=0)
    closing: float = parameter(
        0.04, "Gaps between edges are closed up to this share of the frame's longer side.", minimum=0, maximum=0.5
    )


@dataclass(frozen=True)
class ConventionalKmeansSettings(StillBaselineSettings, PaperJudgeSettings):
    k: int = parameter(4, 'The number of grey levels.', minimum=1, maximum=256)
    seed: int = parameter(0, 'Seeds the random choice of starting centroids.', minimum=0, maximum=2**32 - 1)
