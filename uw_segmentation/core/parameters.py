"""How a parameter is declared, coerced and checked.

A parameter is one field of a frozen `Settings` dataclass. ROS descriptors, launch arguments,
command-line options and the reference table all derive from `declared()`.
"""

import dataclasses
import difflib
import math
import numbers
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

_BOOLEANS = {'true': True, 'yes': True, 'on': True, '1': True, 'false': False, 'no': False, 'off': False, '0': False}


@dataclass(frozen=True)
class Parameter:
    """What one parameter means and accepts. Its type is its default's."""

    default: Any
    help: str
    unit: str = ''
    minimum: float = -math.inf
    maximum: float = math.inf
    choices: tuple[Any, ...] = ()
    name: str = ''

    @property
    def accepts(self) -> str:
        """The accepted values, in words."""
        if self.choices:
            return 'one of ' + ', '.join(map(str, self.choices))
        if isinstance(self.default, bool):
            return 'true or false'
        if isinstance(self.default, str):
            return 'text'
        kind = 'a whole number' if isinstance(self.default, int) else 'a number'
        if self.maximum < math.inf:
            return f'{kind} from {self.minimum:g} to {self.maximum:g}'
        return f'{kind} of at least {self.minimum:g}' if self.minimum > -math.inf else kind

    def coerce(self, value: object) -> Any:
        """Return `value` in this parameter's type. Text is parsed, as launch files and YAML give it."""
        try:
            converted = self._convert(value)
            if not self.choices or converted in self.choices:
                return converted
        except (KeyError, ValueError, OverflowError):
            pass
        raise ValueError(f'{self.name} accepts {self.accepts}, not {value!r}.')

    def _convert(self, value: object) -> Any:
        if isinstance(self.default, bool):
            return _BOOLEANS[str(value).strip().lower()]
        if isinstance(self.default, str):
            if isinstance(value, (str, os.PathLike)):
                return os.fspath(value)
        elif isinstance(value, (str, numbers.Real)) and not isinstance(value, bool):
            number = float(value)
            converted = type(self.default)(number)
            if math.isfinite(number) and converted == number and self.minimum <= number <= self.maximum:
                return converted
        raise ValueError


def parameter(
    default: Any,
    help: str,
    *,
    unit: str = '',
    minimum: float = -math.inf,
    maximum: float = math.inf,
    choices: tuple[Any, ...] = (),
) -> Any:
    """Declare a field of a `Settings` dataclass."""
    declaration = Parameter(default, help, unit, minimum, maximum, choices)
    return dataclasses.field(default=default, metadata={'parameter': declaration})


@dataclass(frozen=True)
class Settings:
    """A checked group of parameters. Groups combine by inheritance.

    A subclass changes an inherited default by restating the field with a plain value. `PRESETS`
    holds a group's own part of each preset.
    """

    PRESETS: ClassVar[dict[str, dict[str, Any]]] = {}

    def __post_init__(self) -> None:
        for name, declaration in declared(type(self)).items():
            object.__setattr__(self, name, declaration.coerce(getattr(self, name)))


SettingsT = TypeVar('SettingsT', bound=Settings)


def declared(group: type[Settings]) -> dict[str, Parameter]:
    """Every parameter of `group`, by name, with the default that it has there."""
    found: dict[str, Parameter] = {}
    for base in reversed(group.__mro__[:-1]):
        for field in dataclasses.fields(base):
            declaration = field.metadata.get('parameter') or found[field.name]
            found[field.name] = dataclasses.replace(declaration, name=field.name)
    return {f.name: dataclasses.replace(found[f.name], default=f.default) for f in dataclasses.fields(group)}


def check_names(given: Iterable[str], known: Iterable[str], what: str = 'parameter') -> None:
    """Raise `ValueError` for the first unknown name, with the nearest known one."""
    known = list(known)
    for name in given:
        if name not in known:
            nearest = difflib.get_close_matches(str(name), known, n=1)
            hint = f' Did you mean {nearest[0]!r}?' if nearest else ''
            raise ValueError(f'Unknown {what} {name!r}.{hint} Accepted: {", ".join(known)}.')


def resolve(group: type[SettingsT], *layers: Mapping[str, Any]) -> SettingsT:
    """Build settings from defaults, then the chosen preset, then each layer in turn."""
    given = {name: value for layer in layers for name, value in layer.items()}
    parameters = declared(group)
    check_names(given, parameters)
    from_preset: dict[str, Any] = {}
    if 'preset' in given:
        preset = parameters['preset'].coerce(given['preset'])
        for base in reversed(group.__mro__):
            from_preset |= vars(base).get('PRESETS', {}).get(preset, {})
    return group(**from_preset | given)
