"""Reads ROS 2 parameter files, with or without ROS: a path and a node's name go in, and its values come out."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from .yaml_file import read_yaml

_SECTION = 'ros__parameters'
_WILDCARDS = {'*': '/[^/]+', '**': '(/[^/]+)*'}


class NothingForNode(ValueError):
    """The file is sound, but all its sections are for other nodes."""


@dataclass(frozen=True)
class NodeValues:
    """What a file gives to one node, unchecked. Nested names are joined with dots, as in ROS."""

    values: dict[str, Any] = field(default_factory=dict)
    addressed: frozenset[str] = frozenset()
    """The names in sections that name the node, but for ROS's own. Any other may be meant for another node."""
    is_bare: bool = False
    """Whether the file has no sections, only `name: value` lines."""


def is_for_ros(name: str) -> bool:
    """Whether ROS itself reads the parameter, in any node."""
    return name in ('use_sim_time', 'start_type_description_service') or name.startswith('qos_overrides.')


def read_node_values(path: str | os.PathLike[str], node_name: str, namespace: str | None = None) -> NodeValues:
    """As in rclpy, the sections that match the node apply in the file's order: a later one wins, wildcard or not.

    With no `namespace`, as outside ROS, the node may be in any. A file of bare `name: value` lines is addressed to
    whichever node reads it. Where ROS would silently use nothing of a file, this raises `ValueError`.
    """
    content = read_yaml(path, 'parameter file')
    if content is None:
        return NodeValues()
    if not isinstance(content, dict):
        raise ValueError(f'The parameter file {path} must hold "name: value" lines, with a space after the colon.')
    if is_bare := not any(isinstance(value, dict) for value in content.values()):
        content = {f'/**/{node_name}': {_SECTION: content}}

    # ROS joins sections only if their names are spelled alike: `gsm` and `/gsm` each keep their place.
    by_spelling: dict[str, dict[str, Any]] = {}
    for spelling, values in _sections(content, '', path):
        by_spelling.setdefault(spelling, {}).update(_flattened(values))
    sections = [(_joined('', spelling), values) for spelling, values in by_spelling.items()]
    chosen = _patterns_for(list(dict(sections)), node_name, namespace, path)
    sections = [(pattern, values) for pattern, values in sections if pattern in chosen]
    named = [values for pattern, values in sections if pattern.rpartition('/')[2] not in _WILDCARDS]
    return NodeValues(
        {name: value for _, values in sections for name, value in values.items()},
        frozenset(name for values in named for name in values if not is_for_ros(name)),
        is_bare,
    )


def _patterns_for(patterns: list[str], node_name: str, namespace: str | None, path: object) -> list[str]:
    full_name = _joined(namespace or '', node_name)
    chosen = [pattern for pattern in patterns if _matches(pattern, full_name)]
    if namespace is None and not any(pattern.endswith(full_name) for pattern in chosen):
        elsewhere = [pattern for pattern in patterns if pattern.endswith(full_name)]
        if len(elsewhere) > 1:
            raise ValueError(f'The parameter file {path} is for several cameras, {" and ".join(elsewhere)}: keep one.')
        chosen += elsewhere
    if not chosen:
        raise NothingForNode(
            f'The parameter file {path} has nothing for the node {full_name}, only for {", ".join(patterns)}. '
            f'A section named /**/{node_name} applies in every namespace.'
        )
    return chosen


def _flattened(values: dict[Any, Any], prefix: str = '') -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        if isinstance(value, dict):
            yield from _flattened(value, f'{prefix}{name}.')
        else:
            yield f'{prefix}{name}', value


def _sections(tree: dict[Any, Any], parents: str, path: object) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each section's name, joined from the keys above it, with its values."""
    for key, value in tree.items():
        if key == _SECTION and isinstance(value, dict | None):
            yield parents or '/**', value or {}
        elif isinstance(value, dict):
            yield from _sections(value, f'{parents.rstrip("/")}/{key}' if parents else str(key), path)
        else:
            raise ValueError(
                f'In the parameter file {path}, {key!r} must be a "name: value" line indented under '
                f'"{_SECTION}:" (with two underscores).'
            )


def _joined(namespace: str, name: str) -> str:
    return re.sub('/+', '/', f'/{namespace}/{name}').rstrip('/')


def _matches(pattern: str, full_name: str) -> bool:
    parts = (_WILDCARDS.get(part, '/' + re.escape(part)) for part in pattern.split('/')[1:])
    return re.fullmatch(''.join(parts), full_name) is not None
