"""Reads ROS 2 parameter files, with or without ROS."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

_SECTION = 'ros__parameters'


def read_parameter_file(path: str | os.PathLike[str], node_name: str, namespace: str | None = None) -> dict[str, Any]:
    """The values that the file gives to a node, unchecked.

    A section that names the node overrides one with a wildcard. With no `namespace`, as outside ROS, the node may
    be in any. A file of bare `name: value` lines applies to every node. Where ROS would silently use nothing of a
    file, this raises `ValueError`.
    """
    try:
        with Path(path).expanduser().open('rb') as file:
            content = yaml.safe_load(file)
    except OSError as error:
        raise ValueError(f'The parameter file {path} cannot be read: {error.strerror}.') from error
    except yaml.YAMLError as error:
        raise ValueError(f'The parameter file {path} is not YAML: {" ".join(str(error).split())}') from error
    if content is None:
        return {}
    if not isinstance(content, dict):
        raise ValueError(f'The parameter file {path} must hold "name: value" lines, with a space after the colon.')
    if not any(isinstance(value, dict) for value in content.values()):
        return content

    sections = list(_sections(content, '', path))
    full_name = _joined(namespace or '', node_name)
    chosen = [section for section in sections if _matches(section[0], full_name)]
    if namespace is None and not any(pattern.endswith(full_name) for pattern, _ in chosen):
        elsewhere = [section for section in sections if section[0].endswith(full_name)]
        if len(names := dict(elsewhere)) > 1:
            raise ValueError(f'The parameter file {path} is for several cameras, {" and ".join(names)}: keep one.')
        chosen += elsewhere
    if not chosen:
        raise ValueError(
            f'The parameter file {path} has nothing for the node {full_name}, only for {", ".join(dict(sections))}. '
            f'A section named /**/{node_name} applies in every namespace.'
        )
    chosen.sort(key=lambda section: ('*' not in section[0], section[0].endswith(node_name)))
    return {name: value for _, values in chosen for name, value in values.items()}


def _sections(tree: dict[Any, Any], pattern: str, path: object) -> Iterator[tuple[str, dict[str, Any]]]:
    for key, value in tree.items():
        if key == _SECTION and isinstance(value, dict | None):
            yield pattern or '/**', value or {}
        elif isinstance(value, dict):
            yield from _sections(value, _joined(pattern, str(key)), path)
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
