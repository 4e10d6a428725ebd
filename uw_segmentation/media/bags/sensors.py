"""Reads a bag's sensors alongside its camera. Their messages go in, and a few readings a second come out."""

import json
import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from rosbags.typesys import Stores, TypesysError, get_types_from_idl, get_types_from_msg, get_typestore

from ..settings import SensorSettings
from ..source import SECOND_NS, Reading
from .bag import Bag
from .messages import MALFORMED, known_types
from .sensor_choice import Sensor, choose_sensors
from .storage import Buffer, Topic

NOTE_START = 'Sensors: '
# An inertial unit publishes hundreds of messages a second. Those between two that are read cost next to nothing.
_LEAST_STEP_NS = SECOND_NS // 5
_IDL_SEPARATOR = '=' * 80 + '\n'


class Sensors:
    """One that the user named and that cannot be read raises `ValueError`. Others are then passed by."""

    def __init__(self, bag: Bag, topics: list[Topic], settings: SensorSettings) -> None:
        self._by_topic: dict[str, list[Sensor]] = defaultdict(list)
        self._deserialisers: dict[str, Callable[[Buffer], Any]] = {}
        self._next_ns: dict[str, int] = defaultdict(int)
        self._measured: dict[str, Sensor] = {}
        named = {choice.quantity for choice in settings.choices}
        for sensor in choose_sensors(topics, settings.choices):
            try:
                self._add(bag, sensor, is_checked=sensor.quantity in named)
            except ValueError:
                if sensor.quantity in named:
                    raise

    @property
    def topics(self) -> list[str]:
        return list(self._by_topic)

    def readings(self, topic: str, received_ns: int, data: Buffer) -> Iterator[Reading]:
        """A damaged message gives none."""
        if received_ns < self._next_ns[topic]:
            return
        try:
            message = self._deserialisers[topic](data)
            values = [(sensor, float(sensor.read(message))) for sensor in self._by_topic[topic]]
        except (*MALFORMED, RecursionError, OverflowError):
            return
        self._next_ns[topic] = received_ns + _LEAST_STEP_NS
        for sensor, value in values:
            if math.isfinite(value):
                self._measured[sensor.quantity] = sensor
                yield Reading(received_ns, sensor.quantity, value)

    def note(self) -> str:
        """A sentence on where the readings so far came from. Empty if there were none."""
        quantities = defaultdict(list)
        for quantity, sensor in sorted(self._measured.items()):
            quantities[f'{sensor.topic.name}, {sensor.remark}'.removesuffix(', ')].append(quantity)
        parts = [f'{", ".join(names)} from {source}' for source, names in quantities.items()]
        return f'{NOTE_START}{"; ".join(parts)}.' if parts else ''

    def _add(self, bag: Bag, sensor: Sensor, is_checked: bool) -> None:
        name = sensor.topic.name
        self._deserialisers[name] = self._deserialisers.get(name) or _deserialiser(bag, sensor.topic)
        if is_checked and (data := bag.first_messages([name]).get(name)):
            try:
                float(sensor.read(self._deserialisers[name](data)))
            except MALFORMED as error:
                raise ValueError(f'{name} gives no number for {sensor.quantity}: {error}.') from None
        self._by_topic[name].append(sensor)


def _deserialiser(bag: Bag, topic: Topic) -> Callable[[Buffer], Any]:
    if topic.serialization == 'json':
        return lambda data: json.loads(bytes(data))
    if topic.serialization not in ('cdr', 'ros1'):
        raise ValueError(f'{topic.name} is serialised as {topic.serialization}, not as one of cdr, ros1, json.')
    release = Stores.ROS1_NOETIC if topic.serialization == 'ros1' else Stores.ROS2_HUMBLE
    types = known_types(release)
    kind = topic.type.replace('example_interfaces/', 'std_msgs/')  # their numbers are laid out alike
    if kind not in types.types:
        types = get_typestore(Stores.EMPTY)  # the bag's own definitions may differ from those of any release
        try:
            types.register(_parsed(bag.definition(topic), kind))
            types.get_msgdef(kind)
        except (TypesysError, KeyError):
            raise ValueError(
                f'The bag does not say how a {kind} is laid out, so {topic.name} cannot be read.'
            ) from None
    return partial(types.deserialize_ros1 if topic.serialization == 'ros1' else types.deserialize_cdr, typename=kind)


def _parsed(definition: str, kind: str) -> dict[str, Any]:
    if not definition.startswith(f'{_IDL_SEPARATOR}IDL: '):
        return get_types_from_msg(definition, kind) if definition else {}
    files = (part.partition('\n')[2] for part in definition.split(_IDL_SEPARATOR)[1:])
    return {name: fields for file in files for name, fields in get_types_from_idl(file).items()}
