"""Declares the parameters of colour correction, which every method also takes."""

from dataclasses import dataclass

from ...core.parameters import Settings, parameter
from ...core.settings import StreamSettings


@dataclass(frozen=True)
class ColorSettings(Settings):
    color: str = parameter(
        'auto', 'Colour correction: none, paper (cast reduction and CLAHE) or auto.', choices=('none', 'paper', 'auto')
    )
    color_max_gain: float = parameter(
        3.0, 'color=auto: the most by which contrast, and noise with it, is raised.', minimum=1, maximum=16
    )
    color_smoothing: float = parameter(
        1.0, 'color=auto: the time constant with which gains follow the scene; 0 follows at once.', unit='s', minimum=0
    )
    cast_threshold: float = parameter(1.5, 'color=paper: the cast is reduced above this cast factor.', minimum=0)
    blue_kept: float = parameter(0.5, "color=paper: the share of such a cast's blue that stays.", minimum=0, maximum=1)
    clahe_limit: float = parameter(2.0, "color=paper: CLAHE's contrast limit.", minimum=0.01, maximum=256)
    clahe_tiles: int = parameter(8, "color=paper: CLAHE's tiles along each side.", minimum=1, maximum=64)

    PRESETS = {'paper': {'color': 'paper'}}


@dataclass(frozen=True)
class CorrectorSettings(ColorSettings, StreamSettings):
    """The parameters of `ColorCorrector`."""
