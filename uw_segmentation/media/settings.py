"""The parameters that say how the bytes of a frame become its picture."""

from dataclasses import dataclass

from ..core.parameters import Settings, parameter


@dataclass(frozen=True)
class DecodeSettings(Settings):
    bit_depth: int = parameter(
        0,
        'The bits that a 16-bit image really uses; 0 takes the highest bit of the stream so far, hot pixels aside.',
        unit='bit',
        choices=(0, *range(8, 17)),
    )
    rotate: int = parameter(
        0,
        'Turns each frame clockwise before anything else; 180 serves a camera mounted upside down.',
        unit='°',
        choices=(0, 90, 180, 270),
    )
