"""The body of both launch files. Launch arguments go in; the actions that start and stop the planned nodes come out."""

import atexit
import contextlib
from collections.abc import Callable, Collection
from typing import Any

from launch.actions import (
    DeclareLaunchArgument,
    EmitEvent,
    GroupAction,
    LogInfo,
    OpaqueFunction,
    TimerAction,
    UnsetLaunchConfiguration,
)
from launch.events import matches_action
from launch.events.process import ShutdownProcess
from launch.launch_context import LaunchContext
from launch.launch_description import LaunchDescription
from launch_ros.actions import Node

from ...media.live.address import without_password
from ..environment import ENDS_WITH_INPUT
from ..installation import PACKAGE
from ..plans import Experiment, NodePlan, plan_segmentation
from ..processes import parameter_file
from .arguments import experiment_arguments, segmentation_arguments
from .choices import RESPAWN, Arguments, Choices, Parent
from .include import SHARED_PARAMETERS, ScopedDescription

_RESPAWN_DELAY_S = 1.0

# A node reads its parameter file each time that it starts.
_parameter_files = contextlib.ExitStack()
atexit.register(_parameter_files.close)

Ending = Callable[[NodePlan, int], str]
"""Takes the first node that ended, and its exit status. Returns a line for the log, or raises `ValueError`."""


def describe_segmentation() -> LaunchDescription:
    return _describe(segmentation_arguments(), _start_segmentation)


def describe_experiment() -> LaunchDescription:
    return _describe(experiment_arguments(), _start_experiment)


def _describe(descriptions: dict[str, str], start: Callable[[Choices, Collection[str]], Any]) -> LaunchDescription:
    def on_launch(arguments: Arguments, parent: Parent | None) -> list[Any]:
        def hidden(text: str) -> str:
            for value in (*arguments.values(), *(parent.arguments.values() if parent else ())):
                text = text.replace(value, without_password(value))
            return text

        try:
            choices = Choices(arguments, parent)
            nodes = start(choices, descriptions)
        except (ValueError, OSError) as error:
            return [_abort(hidden(str(error)))]
        return [*(LogInfo(msg=f'{choices.name}: {hidden(note)}') for note in choices.notes), nodes]

    declarations = (
        DeclareLaunchArgument(name, default_value='', description=text) for name, text in descriptions.items()
    )
    return ScopedDescription(declarations, on_launch)


def _abort(reason: str) -> TimerAction:
    """Raised at once, the error would make launch forget the processes that it has started, and leave them running."""

    def fail(_context: LaunchContext) -> None:
        raise ValueError(reason)

    return TimerAction(period=0.0, actions=[OpaqueFunction(function=fail)])


def _start_segmentation(choices: Choices, known: Collection[str]) -> GroupAction:
    def ending(plan: NodePlan, status: int) -> str:
        if status:
            raise ValueError(f'{plan.name} ended with status {status}.')
        return f'{plan.name} has ended.'

    plans = plan_segmentation(choices)
    respawn = choices.arguments({RESPAWN.name: RESPAWN}).get(RESPAWN.name)
    choices.check_unused(known)
    return _team(plans, choices.namespace, None if respawn else ending)


def _start_experiment(choices: Choices, known: Collection[str]) -> GroupAction:
    def ending(plan: NodePlan, status: int) -> str:
        if status or plan is not experiment.replay:
            raise ValueError(f'The experiment failed: {plan.name} ended with status {status}.')
        summary = experiment.finish()
        scores = ', '.join(f'{name} {value:.4g}' for name, value in summary['scores'].items())
        return f'{summary["scored_frames"]} frames scored: {scores}. Written to {experiment.out}'

    experiment = Experiment(choices)
    if choices.arguments({RESPAWN.name: RESPAWN}).get(RESPAWN.name):
        choices.note('Ignoring respawn: a node that starts afresh would spoil the scores.')
    choices.check_unused(known)
    experiment.prepare()
    return _team([experiment.segmenter, experiment.evaluation, experiment.replay], choices.namespace, ending)


def _team(plans: list[NodePlan], namespace: str, ending: Ending | None) -> GroupAction:
    """Nodes that end together, while those of other files run on. With no `ending`, each starts again instead."""
    running: dict[Node, NodePlan] = {}

    def on_exit(event: Any, context: LaunchContext) -> list[Any]:
        if ending is None or context.is_shutdown or event.action not in running:
            return []
        plan = running.pop(event.action)
        actions = [EmitEvent(event=ShutdownProcess(process_matcher=matches_action(node))) for node in running]
        running.clear()
        try:
            return [LogInfo(msg=ending(plan, event.returncode)), *actions]
        except (ValueError, OSError) as error:
            # Launch logs this and will exit with a failure. An exception would also stop everyone else's nodes.
            context.asyncio_loop.call_exception_handler({'message': str(error)})
            return actions

    for plan in plans:
        node = Node(
            package=PACKAGE,
            executable=plan.executable,
            name=plan.name,
            namespace=namespace,
            parameters=[_parameter_files.enter_context(parameter_file(plan))],
            remappings=list(plan.remappings.items()),
            additional_env={ENDS_WITH_INPUT: '1'},
            output='screen',
            respawn=ending is None,
            respawn_delay=_RESPAWN_DELAY_S,
            on_exit=on_exit,
        )
        running[node] = plan
    # The plans already hold those shared parameters that suit our nodes.
    return GroupAction([UnsetLaunchConfiguration(SHARED_PARAMETERS), *running])
