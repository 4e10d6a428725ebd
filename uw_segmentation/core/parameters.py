"""How a parameter is declared and checked. Names with values in any form go in; typed `Settings` come out.

A parameter is one field of a frozen `Settings` dataclass. ROS descriptors, launch arguments,
command-line options and the reference table all derive from `declared()`.
"""

import dataclasses
import difflib
import functools
import math
import numbers
import os
import reprlib
import warnings
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, TypeVar, cast

_BOOLEANS = {'true': True, 'yes': True, 'on': True, '1': True, 'false': False, 'no': False, 'off': False, '0': False}
LARGEST_WHOLE_NUMBER = 2**31 - 1
"""The limit of a whole-number parameter that states none. It fits every kernel, library and ROS parameter."""

# A wrong value is quoted in one short line, however large it is.
_QUOTER = reprlib.Repr()
_QUOTER.maxlevel, _QUOTER.maxstring, _QUOTER.maxother = 2, 200, 200
_WARNINGS_SHOWN: dict[Any, Any] = {}
# Shorter words are too often one letter apart: beta and zeta.
_SHORTEST_MISSPELLABLE = 5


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
    is_path: bool = False
    keywords: tuple[str, ...] = ()
    """The values of a path parameter that are no paths."""
    is_list: bool = False

    @property
    def accepts(self) -> str:
        """The accepted values, in words."""
        if self.choices:
            return 'one of ' + ', '.join(map(str, self.choices))
        if isinstance(self.default, bool):
            return 'true or false'
        if self.is_path:
            return f'{", ".join(self.keywords)} or a path' if self.keywords else 'a path'
        if self.is_list:
            return 'one value, or several with commas between'
        if isinstance(self.default, str):
            return 'text'
        return self._range_in_words(self.minimum, self.maximum)

    def coerce(self, value: object) -> Any:
        """Return `value` in this parameter's type. Text is parsed, as launch files and YAML give it."""
        accepts = self.accepts
        try:
            converted = self._convert(value)
            if not self.choices or converted in self.choices:
                return converted
        except OverflowError:
            accepts = accepts if self.choices else self._range_in_words(*self._limits())
        except (KeyError, ValueError):
            pass
        is_number_for_text = isinstance(self.default, str) and not self.choices and isinstance(value, numbers.Real)
        advice = ' In YAML, text that looks like a number needs quotes.' if is_number_for_text else ''
        raise ValueError(f'{self.name} accepts {accepts}, not {_QUOTER.repr(value)}.{advice}')

    def path(self, value: object) -> Path | None:
        """The file or folder that `value` names, which need not exist. None for a keyword, or an empty value."""
        if not self.is_path or (text := self.coerce(value)) in ('', *self.keywords):
            return None
        return Path(os.path.expanduser(text))  # noqa: PTH111  # Path.expanduser raises for a name such as ~draft.png

    def _convert(self, value: object) -> Any:
        if self.is_list:
            items: Any = [value] if isinstance(value, str | Mapping) or not isinstance(value, Iterable) else list(value)
            if all(isinstance(item, str | numbers.Real) and not isinstance(item, bool) for item in items):
                return ','.join(part for item in items for part in list_items(str(item)))
            raise ValueError
        if isinstance(self.default, str):
            if isinstance(value, os.PathLike):
                text = os.fspath(value)
                return f'./{text}' if text in self.keywords else text  # a Path drops the ./ that tells them apart
            if isinstance(value, str):
                return value
        elif isinstance(self.default, bool):
            if not isinstance(value, list | dict):  # as text, one from YAML can be of any size
                return _BOOLEANS[str(value).strip().lower()]
        elif isinstance(value, (str, numbers.Real)) and not isinstance(value, bool):
            number = float(value)
            converted = type(self.default)(number)
            if math.isfinite(number) and converted == number and self.minimum <= number <= self.maximum:
                low, high = self._limits()
                if not low <= number <= high:
                    raise OverflowError
                return converted
        raise ValueError

    def _limits(self) -> tuple[float, float]:
        """The stated limits, with those of whole numbers where none is stated."""
        widest = LARGEST_WHOLE_NUMBER if isinstance(self.default, int) else math.inf
        return (
            self.minimum if math.isfinite(self.minimum) else -widest,
            self.maximum if math.isfinite(self.maximum) else widest,
        )

    def _range_in_words(self, low: float, high: float) -> str:
        kind = 'a whole number' if isinstance(self.default, int) else 'a number'
        if math.isfinite(low):
            return f'{kind} from {low:.10g} to {high:.10g}' if math.isfinite(high) else f'{kind} of at least {low:.10g}'
        return f'{kind} of at most {high:.10g}' if math.isfinite(high) else kind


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


def path_parameter(default: str, help: str, *, keywords: tuple[str, ...] = ()) -> Any:
    """Declare a field that names a file, unless it is empty or one of `keywords`. Its value is text."""
    declaration = Parameter(default, help, is_path=True, keywords=keywords)
    return dataclasses.field(default=default, metadata={'parameter': declaration})


def list_parameter(default: str, help: str) -> Any:
    """Declare a field that takes a number, a word or a list of them. Its value is text, which `list_items` splits."""
    return dataclasses.field(default=default, metadata={'parameter': Parameter(default, help, is_list=True)})


def list_items(text: str) -> list[str]:
    """The items of `1,2`, `[1, 2]` or `['fish', 'diver']`."""
    return [item for part in text.strip(' []()').split(',') if (item := part.strip(' \'"'))]


@dataclass(frozen=True)
class Settings:
    """A checked group of parameters. Groups combine by inheritance.

    A subclass changes an inherited default by restating the field with a plain value.
    """

    PRESETS: ClassVar[dict[str, dict[str, Any]]] = {}
    """The group's own part of each preset."""
    RETIRED: ClassVar[dict[str, Parameter]] = {}
    """Names that are ignored with a warning, each as `Parameter(its last default, the advice on upgrading)`."""

    def __post_init__(self) -> None:
        for name, declaration in declared(type(self)).items():
            object.__setattr__(self, name, declaration.coerce(getattr(self, name)))


SettingsT = TypeVar('SettingsT', bound=Settings)


def declared(group: type[Settings]) -> dict[str, Parameter]:
    """Every parameter of `group`, by name, with the default that it has there."""
    return dict(_declared(cast(type, group)))


@functools.cache
def _declared(group: type[Settings]) -> dict[str, Parameter]:
    found: dict[str, Parameter] = {}
    for base in reversed(group.__mro__):
        for field in dataclasses.fields(base) if dataclasses.is_dataclass(base) else ():
            declaration = field.metadata.get('parameter') or found.get(field.name)
            if declaration is None:
                raise ValueError(f'{base.__name__}.{field.name} must be declared with parameter(default, help).')
            found[field.name] = dataclasses.replace(declaration, name=field.name)
    return {f.name: dataclasses.replace(found[f.name], default=f.default) for f in dataclasses.fields(group)}


def retired(group: type[Settings]) -> dict[str, Parameter]:
    """The names that `group` once had. The `help` of each is the advice on upgrading."""
    return {
        name: dataclasses.replace(declaration, name=name)
        for base in reversed(group.__mro__)
        for name, declaration in vars(base).get('RETIRED', {}).items()
    }


def without_retired(group: type[Settings], values: Mapping[str, Any]) -> dict[str, Any]:
    """`values` without the retired names of `group`. One `FutureWarning` names all that were dropped."""
    dropped = {name: declaration for name, declaration in retired(group).items() if name in values}
    if dropped:
        advice = ' '.join(dict.fromkeys(declaration.help for declaration in dropped.values()))
        message = f'Retired, and ignored: {", ".join(dropped)}. {advice}'
        # The name usually comes from a file or an option, so no line of Python is worth showing with it.
        warnings.warn_explicit(message, FutureWarning, 'uw_segmentation', 0, registry=_WARNINGS_SHOWN)
    return {name: value for name, value in values.items() if name not in dropped}


def named_paths(settings: Settings) -> dict[str, Path]:
    """The files that the path parameters of `settings` name, by parameter."""
    paths = {name: one.path(getattr(settings, name)) for name, one in declared(type(settings)).items()}
    return {name: path for name, path in paths.items() if path is not None}


def check_names(given: Iterable[str], known: Iterable[str], what: str = 'parameter') -> None:
    """Raise `ValueError` for the first unknown name, with the nearest known one."""
    known = list(known)
    for name in given:
        if name not in known:
            nearest = difflib.get_close_matches(str(name), known, n=1)
            hint = f' Did you mean {nearest[0]!r}?' if nearest else ''
            raise ValueError(f'Unknown {what} {name!r}.{hint} Accepted: {", ".join(known)}.')


def is_misspelling(name: str, known: Iterable[str]) -> bool:
    """Whether `name` is one slip of the keyboard away from a known name.

    This is narrow on purpose, since other nodes have names such as `max_range` and, in camera drivers, `framerate`.
    """
    return any(
        len(right) >= _SHORTEST_MISSPELLABLE
        and name.replace('_', '') != right.replace('_', '')
        and _one_slip_apart(name, right)
        for right in known
    )


def _one_slip_apart(first: str, second: str) -> bool:
    """Whether one letter is wrong, missing or added, or two neighbours are swapped."""
    while first and first[0] == second[:1]:
        first, second = first[1:], second[1:]
    swapped = first[:2][::-1] + first[2:]
    return first[1:] in (second, second[1:]) or second in (swapped, second[:1] + first)


def without_foreign(known: Iterable[str], values: Mapping[str, Any], addressed: Container[str] = ()) -> dict[str, Any]:
    """Those of `values` that have a known name. The others are taken to be meant for other nodes.

    An unknown name raises `ValueError` if it is a misspelling, or among those `addressed` to our node by its name.
    """
    known = list(known)
    check_names([name for name in values if name in addressed or is_misspelling(name, known)], known)
    return {name: value for name, value in values.items() if name in known}


def resolve(group: type[SettingsT], *layers: Mapping[str, Any]) -> SettingsT:
    """Build settings from defaults, then the chosen preset, then each layer in turn."""
    given = without_retired(group, {name: value for layer in layers for name, value in layer.items()})
    parameters = declared(group)
    check_names(given, parameters)
    from_preset: dict[str, Any] = {}
    if 'preset' in given:
        preset = parameters['preset'].coerce(given['preset'])
        for base in reversed(group.__mro__):
            from_preset |= vars(base).get('PRESETS', {}).get(preset, {})
    return group(**from_preset | given)


def differences(old: Settings, new: Settings) -> dict[str, Any]:
    """The values of `new` for those parameters of `old` where the two differ."""
    return {name: getattr(new, name) for name, value in vars(old).items() if getattr(new, name, value) != value}


def revised(current: SettingsT, wanted: Settings | None, named: Mapping[str, Any]) -> SettingsT:
    """`current`, changed where `wanted` differs from it, and then by `named`.

    A value that merely follows the current preset follows a new one.
    """
    group, preset = type(current), {'preset': vars(current)['preset']}
    chosen = differences(resolve(group, preset), current)
    return resolve(group, preset, chosen, differences(current, wanted or current), named)
