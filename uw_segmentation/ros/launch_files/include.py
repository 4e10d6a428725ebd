"""Makes an include of our launch files behave as if it were in a group. The launch context goes in; the arguments
passed to us, and what the including file had set, come out.

Launch writes an include's arguments among the including file's own variables, and leaves them there. Afterwards
nothing tells the two kinds apart, and one camera's arguments would reach the next camera.
"""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from launch.actions import GroupAction, IncludeLaunchDescription, OpaqueFunction
from launch.launch_context import LaunchContext
from launch.launch_description import LaunchDescription
from launch.utilities import normalize_to_list_of_substitutions, perform_substitutions

from .choices import Arguments, Parent

SHARED_PARAMETERS = 'global_params'
"""Where launch_ros keeps what `SetParameter` and `SetParametersFromFile` gave."""
_PUSHED_NAMESPACE = 'ros_namespace'
_READ_BY_LAUNCH = ('launch-prefix', 'launch-prefix-filter', 'emulate_tty', 'sigterm_timeout', 'sigkill_timeout')

Starter = Callable[[Arguments, Parent | None], list[Any]]


@dataclass(frozen=True)
class _Include:
    passed: list[str] = field(default_factory=list)
    variables_before: dict[str, Any] = field(default_factory=dict)
    is_command_line: bool = False
    """`ros2 launch` runs a file by including it."""


class ScopedDescription(LaunchDescription):  # type: ignore[misc]  # launch is not always installed
    """Calls `start` with the arguments and the parent, and leaves the parent's variables as they were."""

    def __init__(self, declarations: Iterable[Any], start: Starter) -> None:
        super().__init__([GroupAction(list(declarations)), OpaqueFunction(function=self._on_launch)])
        self._start, self._include = start, _Include()

    def get_launch_arguments_with_include_launch_description_actions(self, *arguments: Any, **options: Any) -> Any:
        # An include asks for this just before it sets its arguments. Launch offers no other way to see that moment.
        caller = inspect.stack(0)[1].frame.f_locals
        include, context = caller.get('self'), caller.get('context')
        if isinstance(include, IncludeLaunchDescription) and context is not None:
            names = (normalize_to_list_of_substitutions(name) for name, _ in include.launch_arguments)
            outermost = getattr(context.get_locals_as_dict().get('event'), 'launch_description', None)
            self._include = _Include(
                [perform_substitutions(context, name) for name in names],
                dict(context.launch_configurations),
                outermost is not None and outermost.entities == [include],
            )
        return super().get_launch_arguments_with_include_launch_description_actions(*arguments, **options)

    def _on_launch(self, context: LaunchContext) -> list[Any]:
        include, variables = self._include, context.launch_configurations
        passed = {name: variables[name] for name in include.passed if name not in _READ_BY_LAUNCH}
        if include.is_command_line:
            return self._start(passed, None)
        for name in passed:
            variables.pop(name)
            if name in include.variables_before:
                variables[name] = include.variables_before[name]
        texts = {name: value for name, value in variables.items() if isinstance(value, str)}
        parent = Parent(texts, variables.get(_PUSHED_NAMESPACE) or '', variables.get(SHARED_PARAMETERS) or ())
        return self._start(passed, parent)
