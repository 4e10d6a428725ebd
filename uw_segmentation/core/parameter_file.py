"""Reads ROS 2 parameter files, with or without ROS: a path and a node's name go in, and its values come out."""

import os
import re
from collections.abc import Iterator
from typing import Any

from .yaml_file import read_yaml

_SECTION = 'ros__parameters'


def read_parameter_file(path: str | os.PathLike[str], node_name: str, namespace: str | None = None) -> dict[str, Any]:
    """The values that the file gives to a node, unchecked.

    As in rclpy, the sections that match the node apply in the file's order, so a later one wins even if it has a
    wildcard. With no `namespace`, as outside ROS, the node may be in any. A file of bare `name: value` lines applies to
    every node. Where ROS would silently use nothing of a file, this raises `ValueError`.
    """
    content = read_yaml(path, 'parameter file')
    if content is None:
        return {}
    if not isinstance(content, dict):
        raise ValueError(f'The parameter file {path} must hold "name: value" lines, with a space after the colon.')
    if not any(isinstance(value, dict) for value in content.values()):
        return content

    # ROS joins sections only if their names are spelled alike: `gsm` and `/gsm` each keep their place.
    by_spelling: dict[str, dict[str, Any]] = {}
    for spelling, values in _sections(content, '', path):
        by_spelling.setdefault(spelling, {}).update(values)
    sections = [(_joined('', spelling), values) for spelling, values in by_spelling.items()]
    patterns = list(dict(sections))

    full_name = _joined(namespace or '', node_name)
    chosen = [pattern for pattern in patterns if _matches(pattern, full_name)]
    if namespace is None and not any(pattern.endswith(full_name) for pattern in chosen):
        elsewhere = [pattern for pattern in patterns if pattern.endswith(full_name)]
        if len(elsewhere) > 1:
            raise ValueError(f'The parameter file {path} is for several cameras, {" and ".join(elsewhere)}: keep one.')
        chosen += elsewhere
    if not chosen:
        raise ValueError(
            f'The parameter file {path} has nothing for the node {full_name}, only for {", ".join(patterns)}. '
            f'A section named /**/{node_name} applies in every namespace.'
        )
    return {name: value for pattern, values in sections if pattern in chosen for name, value in values.items()}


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
    wildcards = {'*': '/[^/]+', '**': '(/[^/]+)*'}
    parts = (wildcards.get(part, '/' + re.escape(part)) for part in pattern.split('/')[1:])
    return re.fullmatch(''.join(parts), full_name) is not None
