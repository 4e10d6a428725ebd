"""Declares the parameters that every method shares. A method's own settings derive from these."""

from dataclasses import dataclass

from ..core.parameters import parameter, path_parameter
from ..imaging.color.settings import CorrectorSettings


@dataclass(frozen=True)
class PipelineSettings(CorrectorSettings):
    """What every segmentation method takes."""

    working_size: int = parameter(
        320,
        'Frames shrink by the whole factor that brings their longer side nearest to this; 0 keeps full resolution.',
        unit='px',
        minimum=0,
    )
    ignore_mask: str = path_parameter(
        '', 'An image file, white where nothing counts as foreground: a gripper, the frame, a text overlay.'
    )
    min_area: int = parameter(16, 'Smaller regions of the mask are not listed as objects.', unit='px²', minimum=1)

    PRESETS = {'paper': {'working_size': 0}}
