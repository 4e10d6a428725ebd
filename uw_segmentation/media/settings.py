"""The parameters that say how the bytes of a frame become its picture, and which of a bag's sensors are read."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from ..core.parameters import Settings, parameter

_SENSOR = re.compile(
    r'(?P<quantity>[A-Za-z]\w*)\s*=\s*(?P<topic>[^:*=\s]+)(:(?P<field>[\w.]+))?(\s*\*\s*(?P<factor>-?\d*\.?\d+(e-?\d\d?)?))?'
)
_QUANTITIES = ('depth_m', 'temperature_c', 'heading_deg', 'latitude_deg', 'longitude_deg')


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


class SensorChoice(NamedTuple):
    quantity: str
    topic: str
    field: str
    factor: float


@dataclass(frozen=True)
class SensorSettings(Settings):
    sensors: str = parameter(
        '',
        "A bag's readings to add to those that are found unasked, as NAME=TOPIC[:FIELD][*FACTOR] with commas between.",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        _ = self.choices

    @property
    def choices(self) -> list[SensorChoice]:
        choices = []
        for text in filter(None, map(str.strip, self.sensors.split(','))):
            if not (parts := _SENSOR.fullmatch(text)):
                raise ValueError(
                    f'sensors accepts NAME=TOPIC[:FIELD][*FACTOR], such as depth_m=/bar30:depth, not {text!r}.'
                )
            # `depth` means `depth_m`, and so on.
            quantity = next(
                (name for name in _QUANTITIES if name.startswith(f'{parts["quantity"]}_')), parts['quantity']
            )
            choices.append(SensorChoice(quantity, parts['topic'], parts['field'] or '', float(parts['factor'] or 1)))
        return choices
