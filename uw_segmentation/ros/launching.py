"""The body of both launch files. Launch arguments go in; the actions that start the planned nodes come out."""

import difflib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction, Shutdown
from launch.launch_context import LaunchContext
from launch.launch_description import LaunchDescription
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue
from launch_ros.utilities import prefix_namespace

from ..core.parameters import check_names
from .installation import PACKAGE
from .plans import Arguments, Experiment, NodePlan, method_arguments, plan_segmentation

Starter = Callable[[Arguments, str], list[Any]]

_TYPO_SIMILARITY = 0.8


def describe(launch_file: str, descriptions: dict[str, str], start: Starter) -> LaunchDescription:
    def on_launch(context: LaunchContext) -> list[Any]:
        given = context.launch_configurations
        arguments = {name: given[name] for name in descriptions}
        namespace = prefix_namespace(given.get('ros_namespace'), arguments['namespace'] or None) or ''
        arguments |= {name: given.get(name, '') for name in method_arguments(arguments, namespace)}
        # Launch itself ignores an argument that it does not know. Under another file, that may be its argument.
        unknown = [name for name in given if name not in arguments and not name.startswith('launch-')]
        if Path(launch_file).name in (Path(word).name for word in sys.argv):
            check_names(unknown, arguments, 'launch argument')
        hints = [
            LogInfo(msg=f'Ignoring the launch argument {name!r}. Did you mean {nearest!r}?')
            for name in unknown
            for nearest in difflib.get_close_matches(name, arguments, n=1, cutoff=_TYPO_SIMILARITY)
        ]
        return hints + start(arguments, namespace)

    declarations = [
        DeclareLaunchArgument(name, default_value='', description=text) for name, text in descriptions.items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=on_launch)])


def start_segmentation(arguments: Arguments, namespace: str) -> list[Any]:
    return [_node(plan, arguments) for plan in plan_segmentation(arguments, namespace)]


def start_experiment(arguments: Arguments, namespace: str) -> list[Any]:
    experiment = Experiment(arguments, namespace)
    experiment.prepare()

    def on_exit(event: Any, context: LaunchContext) -> list[Any]:
        if context.is_shutdown:
            return []
        # An exception is the one thing that makes launch exit with a failure.
        if event.returncode or event.action is not replay:
            raise RuntimeError(f'The experiment failed: {event.process_name} ended with status {event.returncode}.')
        summary = experiment.finish()
        scores = ', '.join(f'{name} {value:.4g}' for name, value in summary['scores'].items())
        text = f'{summary["scored_frames"]} frames scored: {scores}. Written to {experiment.out}'
        return [LogInfo(msg=text), Shutdown(reason='The experiment is over.')]

    replay = _node(experiment.replay, arguments, on_exit)
    return [_node(experiment.segmenter, arguments, on_exit), _node(experiment.evaluation, arguments, on_exit), replay]


def _node(plan: NodePlan, arguments: Arguments, on_exit: Any = None) -> Node:
    # Without a type, launch would read a path such as "yes" or "2024" as YAML.
    parameters = {name: ParameterValue(value, value_type=type(value)) for name, value in plan.parameters.items()}
    return Node(
        package=PACKAGE,
        executable=plan.executable,
        name=plan.name,
        namespace=arguments['namespace'] or None,
        parameters=[parameters],
        remappings=list(plan.remappings.items()),
        output='screen',
        on_exit=on_exit,
    )
