"""Tells which topics of a bag measure what. Its topics go in, and a way to read each quantity comes out.

A topic counts by its standard type, or by its name if it holds a bare number. The units are those of REP 103.
"""

import math
import re
from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from typing import Any, NamedTuple

from ..settings import SensorChoice
from .storage import Topic

_NUMBER = re.compile(r'(std_msgs|example_interfaces)/msg/(Float|U?Int)\d+')
_POSES = {
    'nav_msgs/msg/Odometry': 'pose.pose',
    'geometry_msgs/msg/PoseWithCovarianceStamped': 'pose.pose',
    'geometry_msgs/msg/PoseStamped': 'pose',
}
_FIX, _IMU, _PRESSURE, _TEMPERATURE, _RANGE = (
    f'sensor_msgs/msg/{name}' for name in ('NavSatFix', 'Imu', 'FluidPressure', 'Temperature', 'Range')
)
# A topic with one of these words in its name tells what is wanted, or is about something other than the vehicle.
_NOT_MEASURED = {
    *('cmd', 'command', 'desired', 'error', 'goal', 'hold', 'limit', 'max', 'min', 'offset', 'rate', 'ref'),
    *('reference', 'set', 'setpoint', 'target', 'home', 'origin', 'ship', 'topside', 'marker', 'tag', 'initialpose'),
    *('bit', 'queue', 'scale', 'effort', 'pid', 'variance', 'velocity'),
}
# One with one of these measures the inside of the hull.
_NOT_WATER = {
    *('air', 'atm', 'baro', 'battery', 'board', 'cpu', 'enclosure', 'esc', 'gpu', 'housing', 'hull', 'imu', 'inside'),
    *('internal', 'motor', 'static', 'camera'),
}
# A number with one of these at the end of its name tells something else about a sensor, as `depth_status` does.
_ABOUT_A_SENSOR = ('accuracy', 'confidence', 'quality', 'status', 'std', 'stddev', 'valid', 'voltage')
_PREFERRED = {'water', 'external', 'ctd', 'filtered'}
_METRES = {'cm': 0.01, 'mm': 0.001, 'ft': 0.3048, 'feet': 0.3048}
_ATMOSPHERE_PA, _SEA_WATER_PA_PER_M = 101_325, 1025 * 9.80665
# No lake lies high enough for less. Such a sensor gives gauge pressure or another unit, and so no depth.
_LEAST_ABSOLUTE_PA = 50_000
_UNKNOWN_ORIENTATION = -1
_TURN_DEG = 360


class Sensor(NamedTuple):
    quantity: str
    topic: Topic
    read: Callable[[Any], float]
    """Takes a deserialised message. It gives NaN for one that tells nothing."""
    remark: str = ''
    """What was assumed."""


def choose_sensors(topics: Iterable[Topic], choices: Iterable[SensorChoice]) -> list[Sensor]:
    """One for each quantity. A choice that does not fit the bag raises `ValueError`."""
    by_name = {topic.name.lstrip('/'): topic for topic in topics if topic.messages != 0}
    ranked = sorted(
        (rank, not _words(topic) & _PREFERRED, topic.name, place, sensor)
        for topic in by_name.values()
        if not _words(topic) & _NOT_MEASURED
        for place, (rank, sensor) in enumerate(_offers(topic))
    )
    chosen = {sensor.quantity: sensor for *_, sensor in reversed(ranked)}
    for choice in choices:
        if not (topic := by_name.get(choice.topic.lstrip('/'))):
            names = ', '.join(sorted(one.name for one in by_name.values()))
            raise ValueError(f'sensors names {choice.topic}, but the bag has messages only on {names}.')
        chosen[choice.quantity] = _chosen_by_user(topic, choice)
    return [chosen[quantity] for quantity in sorted(chosen)]


def field(path: str, factor: float = 1.0) -> Callable[[Any], Any]:
    """Reads a dotted path of attributes, keys and indices from a message, and scales a number."""

    def step(value: Any, name: str) -> Any:
        if isinstance(value, dict):
            return value[name]
        return value[int(name)] if name.isdecimal() else getattr(value, name)

    def read(message: Any) -> Any:
        value = reduce(step, filter(None, path.split('.')), message)
        return value if factor == 1 else float(value) * factor

    return read


def _chosen_by_user(topic: Topic, choice: SensorChoice) -> Sensor:
    if choice.field or _NUMBER.fullmatch(topic.type):
        return Sensor(choice.quantity, topic, field(choice.field or 'data', choice.factor))
    for _, sensor in _offers(topic, is_named=True):
        if sensor.quantity == choice.quantity:
            return sensor._replace(read=lambda message, read=sensor.read: read(message) * choice.factor)  # type: ignore[misc]
    raise ValueError(f'{topic.name} is a {topic.type}, so name a field: {choice.quantity}={topic.name}:FIELD.')


def _offers(topic: Topic, is_named: bool = False) -> Iterator[tuple[int, Sensor]]:
    """Each quantity that the topic gives, with a rank that is lower the more directly it does."""
    words, kind = _words(topic), topic.type
    is_of_water = is_named or bool(words & _PREFERRED) or not words & _NOT_WATER
    last_words = _words(topic._replace(name=topic.name.removesuffix('/data').rpartition('/')[2]))
    if _NUMBER.fullmatch(kind):
        if topic.name.removesuffix('/data').lower().endswith(_ABOUT_A_SENSOR):
            return
        if last_words & {'temperature', 'temp'}:  # also that of a depth sensor
            if is_of_water and 'compass' not in words:
                yield 1, Sensor('temperature_c', topic, field('data'))
        elif 'depth' in last_words or ('depth' in words and last_words <= {'raw', 'filtered', 'value', 'm', 'sensor'}):
            metres = next((_METRES[word] for word in last_words & _METRES.keys()), 1.0)
            yield 0, Sensor('depth_m', topic, field('data', metres))
        elif last_words & {'heading', 'hdg', 'compass'}:
            degrees = math.degrees(1) if last_words & {'rad', 'radians'} else 1.0
            yield 0, Sensor('heading_deg', topic, field('data', degrees), '' if degrees > 1 else 'taken as degrees')
    elif kind == _TEMPERATURE and is_of_water:
        yield 0, Sensor('temperature_c', topic, field('temperature'))
    elif kind == _PRESSURE and is_of_water:
        yield 2, Sensor('depth_m', topic, _depth_from_pressure, 'as absolute pressure in sea water')
    elif kind == _RANGE and 'depth' in last_words:
        yield 1, Sensor('depth_m', topic, field('range'))
    elif kind == _FIX:
        yield 0, Sensor('latitude_deg', topic, lambda fix: fix.latitude if fix.status.status >= 0 else math.nan)
        yield 0, Sensor('longitude_deg', topic, lambda fix: fix.longitude if fix.status.status >= 0 else math.nan)
    elif kind == _IMU:
        yield 1, Sensor('heading_deg', topic, _heading_from_imu, 'if its x axis is east at no yaw')
    elif kind in _POSES:
        yield from _offers_of_pose(topic, _POSES[kind], 'depth' in words)


def _offers_of_pose(topic: Topic, pose: str, is_depth: bool) -> Iterator[tuple[int, Sensor]]:
    if is_depth:  # the form in which a filter takes a pressure sensor, with z up or down
        height = field(f'{pose}.position.z')
        yield 1, Sensor('depth_m', topic, lambda message: abs(height(message)))
        return
    rank, orientation = list(_POSES).index(topic.type), field(f'{pose}.orientation')
    for axis in 'xyz':
        yield rank, Sensor(f'{axis}_m', topic, field(f'{pose}.position.{axis}'))
    yield (
        2 + rank,
        Sensor(
            'heading_deg', topic, lambda one: _heading(orientation(one), one.header), 'if its x axis is east at no yaw'
        ),
    )


def _words(topic: Topic) -> set[str]:
    return {word.lower() for word in re.findall('[A-Z]?[a-z]+|[A-Z]+', topic.name)}


def _depth_from_pressure(message: Any) -> float:
    pressure_pa: float = message.fluid_pressure
    return (pressure_pa - _ATMOSPHERE_PA) / _SEA_WATER_PA_PER_M if pressure_pa >= _LEAST_ABSOLUTE_PA else math.nan


def _heading_from_imu(imu: Any) -> float:
    return math.nan if imu.orientation_covariance[0] == _UNKNOWN_ORIENTATION else _heading(imu.orientation, imu.header)


def _heading(turn: Any, header: Any) -> float:
    """Clockwise from north. Yaw runs the other way and from east, except in a frame whose name ends in `_ned`."""
    x, y, z, w = turn.x, turn.y, turn.z, turn.w
    if not (x or y or z or w):
        return math.nan
    yaw_deg = math.degrees(math.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z))
    return (yaw_deg if header.frame_id.endswith('_ned') else _TURN_DEG / 4 - yaw_deg) % _TURN_DEG
