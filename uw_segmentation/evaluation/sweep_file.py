"""A sweep file goes in, and a checked grid of candidates and inputs comes out."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.parameters import Parameter, check_names, retired, without_retired
from ..core.yaml_file import TextLoader, read_yaml
from ..methods.registry import find_method
from ..runs.settings import READING, SegmentationConfig, method_parameters
from .cases import Case, find_cases
from .evaluation import MEASURES

_DEFAULT_MEASURES = ['f1', 'precision', 'recall', 'miou', 'mcc']
MAX_CANDIDATES = 10_000
MAX_JOBS = 50_000
"""Candidates times inputs."""
_PER_PICTURE = Parameter(False, "Keep each picture's scores.", name='per_picture')
_FIGURE = Parameter(0, 'How many pictures the figure of masks shows.', name='figure', minimum=0, maximum=40)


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
    per_picture: bool
    figure: int
    """How many pictures the figure of masks shows. With 0 there is none."""


def read_sweep(path: Path, inputs: Sequence[str] = ()) -> Sweep:
    """`inputs` replace the file's own. Anything wrong raises `ValueError` now, not midway through the sweep."""
    document = read_yaml(path, 'sweep file', TextLoader)
    try:
        content = _mapping(document, 'A sweep file')
        check_names(
            content, ('inputs', 'methods', 'parameters', 'measures', _PER_PICTURE.name, _FIGURE.name), 'section'
        )
        per_picture, figure = (one.coerce(content.get(one.name) or one.default) for one in (_PER_PICTURE, _FIGURE))
        measures = _listed(content.get('measures') or _DEFAULT_MEASURES)
        check_names(map(str, measures), MEASURES, 'measure')
        candidates = _candidates(content, path.parent)
        entries, base = (inputs, Path()) if inputs else (_listed(content.get('inputs') or []), path.parent)
        cases = [case for entry in entries for case in _cases(entry, base)]
        if not cases or not candidates:
            raise ValueError('A sweep needs at least one entry under inputs and one under methods.')
        if (jobs := len(candidates) * len(cases)) > MAX_JOBS:
            raise ValueError(f'Its candidates and inputs make {jobs:,} jobs, above the limit of {MAX_JOBS:,}.')
        _check_values(candidates, [reading for _, reading in cases])
    except ValueError as error:
        raise ValueError(f'{path}: {error}') from error
    return Sweep(candidates, cases, list(dict.fromkeys(measures)), per_picture, figure)


def _candidates(content: dict[str, Any], base: Path) -> list[Candidate]:
    grids = list(_grids(content))
    if (count := sum(math.prod(map(len, axes.values())) for _, axes in grids)) > MAX_CANDIDATES:
        raise ValueError(f'Its lists of values make {count:,} candidates, above the limit of {MAX_CANDIDATES:,}.')
    candidates: dict[object, Candidate] = {}
    for method, axes in grids:
        known = method_parameters(method) | READING
        parsed = [[_parsed(known[name], value, base) for value in values] for name, values in axes.items()]
        for combination in itertools.product(*parsed):
            values = dict(zip(axes, combination, strict=True))
            candidates.setdefault((method, frozenset(values.items())), Candidate(method, values))
    return list(candidates.values())


def _grids(content: dict[str, Any]) -> Iterator[tuple[str, dict[str, list[Any]]]]:
    """Each method that the file lists, with the values to try for each of its parameters."""
    shared = _mapping(content.get('parameters') or {}, 'parameters')
    accepted: set[str] = set()
    for entry in _listed(content.get('methods') or []):
        own = _entry(entry, 'method')
        for method in map(str, _listed(own.pop('method'))):
            group, known = find_method(method).settings, method_parameters(method) | READING
            check_names(without_retired(group, own), known, f'{method} parameter')
            accepted.update(known, retired(group))
            given = without_retired(group, shared | own)
            axes = {name: _listed(values) for name, values in given.items() if name in known}
            if empty := [name for name, values in axes.items() if not values]:
                raise ValueError(f'{empty[0]} has an empty list of values.')
            yield method, axes
    check_names(shared if accepted else (), sorted(accepted))


def _parsed(declaration: Parameter, text: object, base: Path) -> Any:
    """A value in its parameter's type. A path starts from `base`."""
    path = declaration.path(text)
    return declaration.coerce(text) if path is None else str((base / path).absolute())


def _check_values(candidates: list[Candidate], readings: list[dict[str, Any]]) -> None:
    for reading in {repr(reading): reading for reading in readings}.values():
        for candidate in candidates:
            SegmentationConfig.from_parameters(candidate.method, reading | candidate.values)
    for candidate in candidates:
        SegmentationConfig.of(candidate.method, readings[0] | candidate.values)


def _cases(entry: object, base: Path) -> Iterator[tuple[Case, dict[str, Any]]]:
    values = _entry(entry, 'input')
    check_names(values, ['input', 'truth', 'truth_topic', *READING], 'name in an input')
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
