"""The parameters of the Gaussian Switch Model."""

from dataclasses import dataclass

from ...core.parameters import parameter
from ..settings import PipelineSettings
from .spatial.settings import SpatialSettings


@dataclass(frozen=True)
class GsmSettings(SpatialSettings, PipelineSettings):
    working_size: int = 213

    alpha: float = parameter(
        0.992, 'The share of the background Gaussian that is kept each 1/30 s.', minimum=0, maximum=1
    )
    overall_alpha: float = parameter(
        0.57, 'The share of the overall Gaussian that is kept each 1/30 s.', minimum=0, maximum=1
    )
    beta: float = parameter(
        12.0, 'The threshold on squared distance, in variances. Lower finds fainter things.', minimum=0.1, maximum=1000
    )
    initial_variance: float = parameter(
        0.001, 'The variance of a pixel when first seen, with channels from 0 to 1.', minimum=1e-8, maximum=1
    )
    decision: str = parameter(
        'sum',
        "vote needs two of the three channels to differ, and is blind to grey; sum adds the channels' distances.",
        choices=('sum', 'vote'),
    )
    rest_time: float = parameter(
        10.0,
        "How long an animal that rests stays foreground. 0 is the paper's switch, channel by channel and at once.",
        unit='s',
        minimum=0,
        maximum=3600,
    )
    camera_motion: bool = parameter(True, "Follow the camera's motion.")
    lighting: bool = parameter(True, 'Follow lamps and exposure with a smooth gain field.')
    fast_start: bool = parameter(True, 'Learn newly seen ground quickly.')
    clear_ghosts: bool = parameter(True, 'Absorb at once a still region whose outline is in the model, not the frame.')
    blink_feedback: bool = parameter(True, 'Ask for more evidence where labels blink: caustics, plants, marine snow.')
    texture: bool = parameter(True, 'Keep ground whose pattern is unchanged as background, whatever its colour does.')
    color_prior: bool = parameter(True, 'Favour colours that were foreground a moment ago.')
    small_objects: bool = parameter(
        True, 'Keep clear objects down to 1.5% of the width, which a spatial model would erase.'
    )
    trim_outline: bool = parameter(True, 'Drop outline pixels that an object only grazes.')
    spatial_feedback: bool = parameter(
        True, "Learn from the refined mask, keeping clear of its rim, instead of from each pixel's own label."
    )
    relearn: bool = parameter(True, 'Start afresh after a cut or lost tracking, and sit out a blackout.')

    @property
    def pixelwise(self) -> bool:
        """Whether each pixel is compared and learned on its own, as in the paper."""
        return (
            self.decision == 'vote'
            and not self.rest_time
            and not (self.camera_motion or self.lighting or self.fast_start or self.spatial_feedback)
        )

    PRESETS = {
        'paper': {
            'color': 'none',
            'alpha': 0.99,
            'overall_alpha': 0.99,
            'beta': 6.25,
            'decision': 'vote',
            'rest_time': 0,
            'camera_motion': False,
            'lighting': False,
            'fast_start': False,
            'clear_ghosts': False,
            'blink_feedback': False,
            'texture': False,
            'color_prior': False,
            'small_objects': False,
            'trim_outline': False,
            'spatial_feedback': False,
            'relearn': False,
        },
        'pi': {'working_size': 160},
    }
