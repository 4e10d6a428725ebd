"""The parameters of anything that processes a stream of frames."""

from dataclasses import dataclass

from .parameters import Settings, parameter


@dataclass(frozen=True)
class StreamSettings(Settings):
    """The parameters that segmenters and colour correctors share."""

    preset: str = parameter(
        'default',
        'A named set of values: paper is the published algorithm, pi suits a Raspberry Pi class computer.',
        choices=('default', 'paper', 'pi'),
    )
    threads: int = parameter(0, 'Most cores to use; 0 is all. Results do not depend on it.', minimum=0)
    frame_rate: float = parameter(
        30.0, 'The rate assumed where stamps are missing or equal.', unit='Hz', minimum=0.001, maximum=10000
    )
    max_gap: float = parameter(
        3.0,
        'A longer pause between stamps starts afresh, unless the camera often pauses that long.',
        unit='s',
        minimum=0.001,
    )

    PRESETS = {'pi': {'threads': 1}}
