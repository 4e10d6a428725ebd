"""The one reader of users' YAML: a path goes in, and plain values or a one-line `ValueError` come out.

A file of a few lines can nest until the stack overflows, or repeat itself through aliases until memory runs out. Both
are refused while the file is parsed, before any value is built.
"""

import io
import itertools
import os
from pathlib import Path
from typing import Any

import yaml

MAX_BYTES = 1 << 20
MAX_DEPTH = 32
MAX_VALUES = 50_000
"""Names and values alike, with each alias counted as all that it stands for."""
# YAML reads 1:2:3 as a number in base 60, in a time that grows with the square of its length.
_MAX_NUMBER_LENGTH = 1000
_NUMBER_TAGS = ('tag:yaml.org,2002:int', 'tag:yaml.org,2002:float')


class _Limits(yaml.composer.Composer):
    """Measures the document as it would be with its aliases written out."""

    _depth = _values = 0

    def compose_document(self) -> Any:
        self._extents: dict[int, tuple[int, int]] = {}
        """The number of values and of levels in each finished node, by its identity."""
        return super().compose_document()

    def compose_node(self, parent: Any, index: Any) -> Any:
        self._depth += 1
        self._check(levels=0)
        values_before = self._values
        node: Any = super().compose_node(parent, index)
        self._depth -= 1
        if id(node) not in self._extents:
            self._extents[id(node)] = self._measure(node)
        values, levels = self._extents[id(node)]
        self._values = values_before + values
        self._check(levels)
        return node

    def _measure(self, node: yaml.Node) -> tuple[int, int]:
        if node.end_mark is None:
            raise ValueError('it has an alias that contains itself.')
        if isinstance(node, yaml.ScalarNode):
            if node.tag in _NUMBER_TAGS and len(node.value) > _MAX_NUMBER_LENGTH:
                raise ValueError(f'it has a number of more than {_MAX_NUMBER_LENGTH:,} digits.')
            return 1, 1
        children = itertools.chain(*node.value) if isinstance(node, yaml.MappingNode) else node.value
        extents = [self._extents[id(child)] for child in children]
        return 1 + sum(values for values, _ in extents), 1 + max((levels for _, levels in extents), default=0)

    def _check(self, levels: int) -> None:
        if self._depth + levels > MAX_DEPTH:
            raise ValueError(f'it is nested deeper than the limit of {MAX_DEPTH} levels.')
        if self._values > MAX_VALUES:
            raise ValueError(f'with its aliases written out, it holds more than the limit of {MAX_VALUES:,} values.')


class RosLoader(_Limits, yaml.SafeLoader):
    """Gives typed values. As in ROS, a section that is repeated adds to the first one, and takes its place in order."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        sections: dict[str, yaml.MappingNode] = {}
        for position, (name, value) in enumerate(node.value):
            if isinstance(name, yaml.ScalarNode) and isinstance(value, yaml.MappingNode) and name.value != '<<':
                earlier = sections[name.value].value if name.value in sections else []
                sections[name.value] = yaml.MappingNode(value.tag, earlier + value.value)
                node.value[position] = name, sections[name.value]
        return super().construct_mapping(node, deep)


class TextLoader(_Limits, yaml.BaseLoader):
    """Keeps every value as text, for its parameter to parse, and refuses a name that would silently replace another."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen = set()
        for name, _ in node.value:
            if str(name.value) in seen:
                raise ValueError(f'Line {name.start_mark.line + 1} repeats {name.value!r}.')
            seen.add(str(name.value))
        return super().construct_mapping(node, deep)


def read_yaml(path: str | os.PathLike[str], what: str, loader: type[RosLoader | TextLoader] = RosLoader) -> Any:
    """The content of a file. `what` names its kind in errors, such as 'parameter file'."""
    try:
        with Path(path).expanduser().open('rb') as file:
            content = io.BytesIO(file.read(MAX_BYTES + 1))
        if len(content.getvalue()) > MAX_BYTES:
            raise ValueError(f'it is larger than the limit of {MAX_BYTES >> 20} MiB.')
        content.name = Path(path).name  # PyYAML's errors quote it
        return yaml.load(content, loader)
    except OSError as error:
        raise ValueError(f'The {what} {path} cannot be read: {error.strerror}.') from error
    except yaml.YAMLError as error:
        cause = ' '.join(str(error).split()) + _invisible_cause(content.getvalue())
        raise ValueError(f'The {what} {path} is not YAML: {cause}') from error
    except (ValueError, OverflowError) as error:
        raise ValueError(f'The {what} {path} cannot be used: {error}') from error


def _invisible_cause(content: bytes) -> str:
    """Text copied from a web page may hold no-break spaces, which look like any other in the line that is blamed."""
    before, found, _ = content.partition('\N{NO-BREAK SPACE}'.encode())
    line = before.count(b'\n') + 1
    return f'. Line {line} has a no-break space: type a plain one in its place.' if found else ''
