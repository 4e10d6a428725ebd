"""The parameters of the Gaussian Switch Model."""

from dataclasses import dataclass

from ...core.parameters import Parameter, parameter
from ..settings import PipelineSettings
from .spatial.settings import SpatialSettings

_ALPHA_RATE_HZ = 30


@dataclass(frozen=True)
class GsmSettings(SpatialSettings, PipelineSettings):
    working_size: int = 165

    alpha: float = parameter(
        0.992, 'The share of the background Gaussian that is kept each 1/30 s.', minimum=0, maximum=1
    )
    overall_alpha: float = parameter(
        0.57, 'The share of the overall Gaussian that is kept each 1/30 s.', minimum=0, maximum=1
    )
    beta: float = parameter(
        12.0,
        'The threshold on squared distance, in variances. Lower finds fainter things, and more that is not there.',
        minimum=0.1,
        maximum=1000,
    )
    initial_variance: float = parameter(
        0.001, 'The variance of a pixel when first seen, with channels from 0 to 1.', minimum=1e-8, maximum=1
    )
    decision: str = parameter(
        'sum',
        "sum adds the channels' distances, and lets a network weigh them with motion. vote is the published model, "
        'which needs two of the three channels to differ, and takes none of the four parameters below.',
        choices=('sum', 'vote'),
    )
    rest_time: float = parameter(
        10.0, 'How long an animal that rests stays foreground.', unit='s', minimum=0, maximum=3600
    )
    camera_motion: bool = parameter(True, "Follow the camera's motion.")
    lighting: bool = parameter(True, 'Follow lamps and exposure with a smooth gain field.')
    relearn: bool = parameter(
        True, 'Start afresh after a cut, return to a scene that comes back, and sit out a blackout.'
    )

    def learning_rates(self, dt: float) -> tuple[float, float]:
        """The shares of the background and of the overall Gaussian that a frame of `dt` seconds replaces."""
        return 1 - self.alpha ** (dt * _ALPHA_RATE_HZ), 1 - self.overall_alpha ** (dt * _ALPHA_RATE_HZ)

    PRESETS = {
        'paper': {'color': 'none', 'alpha': 0.99, 'overall_alpha': 0.99, 'beta': 6.25, 'decision': 'vote'},
    }
    RETIRED = dict.fromkeys(
        (
            'fast_start',
            'clear_ghosts',
            'blink_feedback',
            'texture',
            'color_prior',
            'small_objects',
            'trim_outline',
            'spatial_feedback',
        ),
        Parameter(True, "gsm's network does that work now, so remove the setting. preset=paper has no network."),
    )
