"""Sorts out what the user chose for our nodes. Launch arguments and parameter files go in; checked values come out.

A value is either *addressed* to us, and then a wrong one is an error, or merely *around*: an argument of the including
file, or a parameter for every node. That may be meant for someone else, so it counts only if it suits us.
"""

import contextlib
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...core.parameter_file import NodeValues, NothingForNode, is_for_ros, read_node_values
from ...core.parameters import (
    Parameter,
    Settings,
    check_names,
    declared,
    is_misspelling,
    resolve,
    retired,
    without_foreign,
    without_retired,
)
from ...methods.registry import find_method, node_name

SIM_TIME = Parameter(False, 'Use the time on /clock.', name='use_sim_time')
RESPAWN = Parameter(False, 'Start a node again if it ends. An experiment fails instead.', name='respawn')

_DEFAULT_METHOD = 'gsm'
# In another launch file these are the robot's own, and any value would seem to suit us.
_NEVER_INHERITED = ('name', 'frame_id')
_WORD = '[A-Za-z_][A-Za-z0-9_]*'

Arguments = Mapping[str, str]
"""Launch arguments by name. An empty one overrides nothing."""


@dataclass(frozen=True)
class Parent:
    """What was in force where another launch file included ours."""

    arguments: Arguments = field(default_factory=dict)
    namespace: str = ''
    """The namespace that it pushed."""
    parameters: Sequence[tuple[str, Any] | str] = ()
    """A name and value from each `SetParameter`, and a path from each `SetParametersFromFile`."""


class Choices:
    """Ask for each argument and each node's parameters, and then call `check_unused`."""

    def __init__(self, arguments: Arguments, parent: Parent | None = None) -> None:
        self.notes: dict[str, None] = {}
        """What the user should know, in order, each sentence once."""
        self._passed, self._is_included, self._parent = arguments, parent is not None, parent or Parent()
        self._asked: set[str] = set()
        self.namespace = self._namespace()
        self.own_name = self.argument('name', _check_node_name)
        """Empty, unless the user named the segmentation node."""
        self._file = self.argument('params_file', self._check_file)
        self._file_was_used, self._why_unused = False, ''
        method = self.argument('method', find_method)
        self._section = node_name(method or _DEFAULT_METHOD)
        self.method = method or self._method_in_parameters()
        self.name = self.own_name or node_name(self.method)

    def argument(self, name: str, check: Callable[[str], object] = str) -> str:
        """The argument's text, or nothing. `check` raises `ValueError` for a text that does not suit us."""
        self._asked.add(name)
        addressed = name in self._passed
        inherited = '' if name in _NEVER_INHERITED else self._parent.arguments.get(name, '')
        text = self._passed.get(name, inherited)
        if not text or not self._suits(name, text, check, addressed):
            return ''
        if not addressed:
            self.note(f'Taking {name} from the including launch file.')
        return text

    def arguments(self, parameters: Mapping[str, Parameter]) -> dict[str, Any]:
        """The value of each of those parameters that was given as an argument."""
        texts = {
            name: self.argument(name, self._check_of(one, name in self._passed)) for name, one in parameters.items()
        }
        return {name: parameters[name].coerce(text) for name, text in texts.items() if text}

    def parameters(self, group: type[Settings], node: str) -> dict[str, Any]:
        """What the user chose for a node, from all sources, with the parameters that ROS itself reads."""
        ours = declared(group) | {SIM_TIME.name: SIM_TIME}
        gone = retired(group)
        chosen: dict[str, Any] = {}
        for source in self._sources(node):
            for_ros = {name: value for name, value in source.values.items() if is_for_ros(name) and name not in ours}
            known = without_foreign([*ours, *gone, 'method'], source.values, source.addressed)
            if node == self.name and (foreign := source.values.keys() - {*known, *for_ros}):
                self.note(f'Leaving {", ".join(sorted(foreign))} to the other nodes.')
            chosen |= for_ros
            for name, value in known.items():
                addressed = self._is_addressed(name, source)
                if name in gone:
                    chosen[name] = value
                elif name in ours and self._suits(name, value, self._check_of(ours[name], addressed), addressed):
                    chosen[name] = ours[name].coerce(value)
        self._asked.update(gone)
        chosen |= self.arguments(ours) | {name: text for name, text in self._passed.items() if name in gone}
        chosen = without_retired(group, chosen)
        resolve(group, own_values(group, chosen))  # values may be wrong only together
        return chosen

    def check_unused(self, known: Collection[str] = ()) -> None:
        """Account for the arguments and the file that nothing has asked for. `known` are those of other set-ups."""
        names = sorted({*known, *self._asked})
        for name in (name for name, text in self._passed.items() if text and name not in self._asked):
            if not self._is_included or (name not in names and is_misspelling(name, names)):
                check_names([name], names, 'launch argument')
                raise ValueError(f'The launch argument {name!r} does not apply to {self.method} with this input.')
            self.note(f'Ignoring the launch argument {name!r}, which does not apply here.')
        for name in self._parent.arguments.keys() - {*names, *self._passed}:
            if is_misspelling(name, names):
                self.note(f'Ignoring the launch argument {name!r}, which is spelled almost like one of ours.')
        if self._why_unused and not self._file_was_used:
            if not self._is_included:
                raise NothingForNode(self._why_unused)
            self.note(self._why_unused)

    def note(self, sentence: str) -> None:
        self.notes[sentence] = None

    def _suits(self, name: str, value: Any, check: Callable[[Any], object], addressed: bool) -> bool:
        try:
            check(value)
        except ValueError as error:
            if addressed:
                raise
            self.note(f'Leaving {name} to the other nodes: {error}')
            return False
        return True

    def _is_addressed(self, name: str, source: NodeValues) -> bool:
        """Without a parent, the file was chosen for our nodes alone."""
        return name in source.addressed or not self._is_included

    @staticmethod
    def _check_of(parameter: Parameter, addressed: bool) -> Callable[[Any], object]:
        def check_with_file(value: Any) -> None:
            # Any text passes for a path, such as the `model` of a robot.
            if (path := parameter.path(parameter.coerce(value))) and not path.exists():
                raise ValueError(f'{path} does not exist.')

        return parameter.coerce if addressed else check_with_file

    def _namespace(self) -> str:
        pushed = self._parent.namespace
        # A parent that pushes a namespace has placed us, usually by its own argument of this name.
        own = (
            self.argument('namespace', _check_namespace) if 'namespace' in self._passed or not pushed.strip('/') else ''
        )
        outer, inner = ([word for word in text.split('/') if word] for text in (pushed, own))
        if own.startswith('/'):
            outer = []
        repeated = max(count for count in range(len(inner) + 1) if outer[len(outer) - count :] == inner[:count])
        return '/' + '/'.join(outer + inner[repeated:])

    def _check_file(self, path: str) -> None:
        with contextlib.suppress(NothingForNode):
            read_node_values(path, _DEFAULT_METHOD, self.namespace)

    def _method_in_parameters(self) -> str:
        method = _DEFAULT_METHOD
        self.name = self.own_name or self._section
        for source in self._sources(self.name):
            named = str(source.values.get('method', method))
            if self._suits('method', named, find_method, self._is_addressed('method', source)):
                method = named
        return method

    def _sources(self, node: str) -> Iterator[NodeValues]:
        """From the weakest to the strongest."""
        for entry in self._parent.parameters:
            if isinstance(entry, tuple):
                yield NodeValues(dict([entry]))
            else:
                with contextlib.suppress(NothingForNode):
                    yield read_node_values(entry, node, self.namespace)
        if self._file:
            yield self._from_file(node)

    def _from_file(self, node: str) -> NodeValues:
        # A file written for the method still serves a node with another name.
        for section in (self.own_name or self._section, self._section) if node == self.name else (node,):
            try:
                found = read_node_values(self._file, section, self.namespace)
            except NothingForNode as error:
                self._why_unused = self._why_unused or str(error)
            else:
                self._file_was_used = True
                return NodeValues() if found.is_bare and node != self.name else found
        return NodeValues()


def own_values(group: type[Settings], parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a node's parameters that `group` declares."""
    names = declared(group)
    return {name: value for name, value in parameters.items() if name in names}


def check_topic(text: str) -> None:
    _check_words(text, f'(~?/)?{_WORD}(/{_WORD})*', 'topic')


def _check_namespace(text: str) -> None:
    _check_words(text, f'/?({_WORD}(/{_WORD})*/?)?', 'namespace')


def _check_node_name(text: str) -> None:
    _check_words(text, _WORD, 'node name')


def _check_words(text: str, pattern: str, what: str) -> None:
    if not re.fullmatch(pattern, text):
        raise ValueError(f'{text!r} is no {what}. ROS takes words of letters, digits and _ that start with no digit.')
