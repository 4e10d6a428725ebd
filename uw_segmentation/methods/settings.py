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
    min_area: int = parameter(
        0,
        'Smaller regions of the mask are no objects, and smaller animals no tracks. 0 scales with the frame: '
        'at 640×360 an object needs 16 and a track 46, and at 1080p nine times that.',
        unit='px²',
        minimum=0,
    )
    track_score: float = parameter(
        0.76, "The score, which is the method's mean confidence, that confirms a track.", minimum=0, maximum=1
    )
    track_patience: float = parameter(1.5, 'How long a hidden animal keeps its id.', unit='s', minimum=0, maximum=60)

    PRESETS = {'paper': {'working_size': 0}}
