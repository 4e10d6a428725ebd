"""A run's sensor readings and an offset go in, and each quantity's value at that time comes out."""

from collections.abc import Mapping

import numpy as np

from .tables import Readings

# A vehicle can dive or turn a long way in more time than this, so an older reading says nothing.
_FRESH_S = 5.0
# Between 359° and 1° lies 0°, not 180°. For each angle, its lowest value.
_ANGLES = {'heading_deg': 0.0, 'longitude_deg': -180.0}
_TURN_DEG = 360.0


def readings_at(sensors: Mapping[str, Readings], offset_s: float) -> dict[str, float]:
    """Between two fresh readings a value is interpolated. A quantity with none is left out."""
    values = {}
    for name, readings in sensors.items():
        after = int(np.searchsorted(readings.offset_s, offset_s))
        times_s, near = (column[max(0, after - 1) : after + 1] for column in readings)
        fresh = abs(times_s - offset_s) <= _FRESH_S
        if not fresh.any():
            continue
        if name in _ANGLES:
            angle = np.interp(offset_s, times_s[fresh], np.unwrap(near[fresh], period=_TURN_DEG))
            values[name] = float((angle - _ANGLES[name]) % _TURN_DEG + _ANGLES[name])
        else:
            values[name] = float(np.interp(offset_s, times_s[fresh], near[fresh]))
    return values
