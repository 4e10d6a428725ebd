"""The parameters of `kmeans`, and those of the paper's judge, which `conventional_kmeans` shares."""

from dataclasses import dataclass

from ...core.parameters import parameter, path_parameter
from ..settings import PipelineSettings


@dataclass(frozen=True)
class PaperJudgeSettings(PipelineSettings):
    """The three tests that a grey level must pass to be water, under the paper's judge."""

    water_hue: float = parameter(240.0, "Paper judge: the water's hue.", unit='°', minimum=0, maximum=360)
    min_hue_membership: float = parameter(
        0.7, "Paper judge: water's mean nearness to water_hue exceeds this (λ).", minimum=0, maximum=1
    )
    max_roughness: float = parameter(10.0, "Paper judge: water's SMD2 is below this (σ).", minimum=0)
    min_eccentricity: float = parameter(
        0.25,
        "Paper judge: water's mean distance from the centre exceeds this share of the diagonal (δ).",
        minimum=0,
        maximum=0.5,
    )


@dataclass(frozen=True)
class KmeansSettings(PaperJudgeSettings):
    judge: str = path_parameter(
        'fitted',
        'What tells water from foreground: fitted (the judge in the package), paper, or a file from uw-seg fit.',
        keywords=('fitted', 'paper'),
    )
    histogram_radius: int = parameter(
        7,
        'The blur of the grey histogram, whose peaks set K. Less gives more levels.',
        unit='grey values',
        minimum=0,
        maximum=127,
    )
    threshold: float = parameter(
        0.55, 'Fitted judge: the probability above which a pixel is foreground.', minimum=0.02, maximum=0.98
    )
    steadiness: float = parameter(
        0.5,
        'Fitted judge: how long a verdict lingers where the picture stays the same; 0 judges each frame alone.',
        unit='s',
        minimum=0,
    )

    PRESETS = {'paper': {'judge': 'paper'}}
