"""The parameters of the spatial models."""

from dataclasses import dataclass

from ....core.parameters import Settings, parameter


@dataclass(frozen=True)
class SpatialSettings(Settings):
    spatial: str = parameter('n2cut', 'The spatial model that refines the labels.', choices=('none', 'n2cut', 'mrf'))
    n2cut_sweeps: int = parameter(
        4, 'Most passes of N²Cut over the outline, each of which moves it a pixel or so.', minimum=1, maximum=100
    )
    mrf_window: int = parameter(3, "The side of the MRF's square windows.", unit='working px', minimum=2, maximum=9)
    mrf_penalty: int = parameter(
        70,
        'The cost of a window with mixed labels, where a pixel at twice its threshold has an evidence of 16.',
        minimum=0,
        maximum=127,
    )
    mrf_iterations: int = parameter(2, 'Passes of belief propagation.', minimum=1, maximum=100)

    PRESETS = {'paper': {'spatial': 'n2cut', 'mrf_iterations': 4}}
