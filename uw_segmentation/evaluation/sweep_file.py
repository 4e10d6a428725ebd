"""Reads a sweep file into a grid."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from ..core.parameters import check_names, declared
from ..media.selection import Selection
from ..media.settings import DecodeSettings
from ..methods.registry import find_method
from ..runs.settings import SegmentationConfig
from .cases import Case, find_cases
from .evaluation import MEASURES

_DEFAULT_MEASURES = ['f1', 'precision', 'recall', 'miou', 'mcc']
_READING = declared(Selection) | declared(DecodeSettings)


@dataclass(frozen=True)
class Candidate:
    method: str
    values: dict[str, Any]
    """The parameters that the file sets."""

    @property
    def label(self) -> str:
        texts = {name: Path(value).name if isinstance(value, str) else value for name, value in self.values.items()}
        return ' '.join([self.method, *(f'{name}={text}' for name, text in texts.items())])


@dataclass(frozen=True)
class Sweep:
    candidates: list[Candidate]
    cases: list[tuple[Case, dict[str, Any]]]
    """Each with its parameters of reading."""
    measures: list[str]
    """The first one ranks."""


class _Loader(yaml.BaseLoader):  # type: ignore[misc, unused-ignore]
    """Keeps every value as text, for its parameter to parse, and refuses a name that would silently replace another."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        names = [str(name.value) for name, _ in node.value]
        for position, name in enumerate(names):
            if name in names[:position]:
                raise ValueError(f'Line {node.value[position][0].start_mark.line + 1} repeats {name!r}.')
        return super().construct_mapping(node, deep)


def read_sweep(path: Path, inputs: Sequence[str] = ()) -> Sweep:
    """`inputs` replace the file's own. Anything wrong raises `ValueError` now, not midway through the sweep."""
    try:
        with path.open('rb') as file:
            content = _mapping(yaml.load(file, _Loader), 'A sweep file')
        check_names(content, ('inputs', 'methods', 'parameters', 'measures'), 'section')
        measures = _listed(content.get('measures') or _DEFAULT_MEASURES)
        check_names(map(str, measures), MEASURES, 'measure')
        candidates = _candidates(content, path.parent)
        entries, base = (inputs, Path()) if inputs else (_listed(content.get('inputs') or []), path.parent)
        cases = [case for entry in entries for case in _cases(entry, base)]
        if not cases or not candidates:
            raise ValueError('A sweep needs at least one entry under inputs and one under methods.')
        for candidate, (_, reading) in itertools.product(candidates, cases):
            SegmentationConfig.of(candidate.method, reading | candidate.values)
    except yaml.YAMLError as error:
        raise ValueError(f'{path} is not YAML: {" ".join(str(error).split())}') from error
    except ValueError as error:
        raise ValueError(f'{path}: {error}') from error
    return Sweep(candidates, cases, list(dict.fromkeys(measures)))


def _candidates(content: dict[str, Any], base: Path) -> list[Candidate]:
    shared = _mapping(content.get('parameters') or {}, 'parameters')
    candidates: list[Candidate] = []
    accepted: set[str] = set()
    for entry in _listed(content.get('methods') or []):
        own = _entry(entry, 'method')
        for method in _listed(own.pop('method')):
            known = declared(find_method(str(method)).settings) | _READING
            check_names(own, known, f'{method} parameter')
            accepted.update(known)
            for values in _grid({name: value for name, value in shared.items() if name in known} | own):
                values = {name: known[name].coerce(value) for name, value in values.items()}
                files = {name: base / value for name, value in values.items() if known[name].accepts == 'text'}
                values |= {name: str(file.absolute()) for name, file in files.items() if file.is_file()}
                if Candidate(method, values) not in candidates:
                    candidates.append(Candidate(method, values))
    check_names(shared if candidates else (), sorted(accepted))
    return candidates


def _grid(choices: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    for name, values in choices.items():
        if values == []:
            raise ValueError(f'{name} has an empty list of values.')
    for combination in itertools.product(*map(_listed, choices.values())):
        yield dict(zip(choices, combination, strict=True))


def _cases(entry: object, base: Path) -> Iterator[tuple[Case, dict[str, Any]]]:
    values = _entry(entry, 'input')
    check_names(values, ['input', 'truth', 'truth_topic', *_READING], 'name in an input')
    paths = [values.pop(name, '') for name in ('input', 'truth', 'truth_topic')]
    if not all(isinstance(path, str) for path in paths):
        raise ValueError(f'An entry of inputs takes one input and one truth, not {entry}.')
    input, truth, truth_topic = paths
    return ((case, values) for case in find_cases(input, truth, truth_topic, base))


def _entry(entry: object, key: str) -> dict[str, Any]:
    """A bare name is short for a mapping with only `key`."""
    values = {key: entry} if isinstance(entry, str) else dict(_mapping(entry, f'An entry of {key}s'))
    if not values.get(key):
        raise ValueError(f'An entry of {key}s needs "{key}: ...", which {entry!r} lacks.')
    return values


def _mapping(value: object, what: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError(f'{what} must hold "name: value" lines, with a space after the colon.')
    return value


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
