"""What every node has: a steady clock, a way to stop, and parameters. ROS's values go in; `Settings` come out."""

import math
import sys
import threading
import traceback
from collections.abc import Callable, Mapping
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor, SetParametersResult
from rclpy.clock import Clock, ClockType  # type: ignore[attr-defined]  # Humble has it nowhere else
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter as RosParameter
from rclpy.publisher import PublisherEventCallbacks  # type: ignore[attr-defined]  # moved after Humble
from rclpy.qos import QoSPolicyKind
from rclpy.qos_overriding_options import QoSOverridingOptions
from rclpy.time_source import CLOCK_TOPIC
from rclpy.timer import Timer

from ...core.parameter_file import is_for_ros
from ...core.parameters import Parameter, SettingsT, declared, resolve, without_foreign, without_retired
from ..messages import header_at, status_message
from .overrides import addressed_names, typed_texts
from .polling import Unspun, poll

TICK_S = 0.1
LOG_INTERVAL_S = 5.0
"""A warning that could come with every frame is logged only this often."""

_DIAGNOSTICS_DEPTH = 10


class Stopped(Exception):
    """Ctrl-C or a termination signal arrived."""


class BaseNode(Node):
    """A subclass does all its work in `run`, so that the node is destroyed properly whatever goes wrong."""

    _stop_requested = False
    _clock_subscription: Any = None
    _diagnostics: Any = None

    def __init__(self, name: str) -> None:
        # The option lets a misspelt name in a live change reach our own check.
        super().__init__(name, allow_undeclared_parameters=True)
        self.default_name = name
        # rclpy's public way to these would declare them, and so publish other nodes' values, and passwords, as ours.
        overrides = self._parameter_overrides.items()
        self.given: dict[str, Any] = {name: each.value for name, each in overrides if not is_for_ros(name)}
        """The values that the user chose. A preset supplies only the others."""
        self._own_executor = SingleThreadedExecutor()
        self._own_executor.add_node(self)
        self._syncing = self._thread_failed = False
        # A signal handler runs only once Python does.
        self._ticker = self.every(TICK_S, self.tick)

    @staticmethod
    def request_stop() -> None:
        BaseNode._stop_requested = True

    def run(self) -> None:
        """Work until done, or until `Stopped`."""
        raise NotImplementedError

    def tick(self) -> None:
        """Called every `TICK_S`."""

    def shown(self, name: str, value: Any) -> Any:
        """What other nodes get to see of a parameter's value."""
        return value

    def every(self, seconds: float, callback: Callable[[], None]) -> Timer:
        """Simulated time may stand still, so this goes by the steady clock."""
        return self.create_timer(seconds, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def spin_once(self, timeout_s: float | None = None) -> None:
        if self._stop_requested:
            raise Stopped
        if self._thread_failed:
            raise ValueError('Processing stopped on the error above.')
        self._own_executor.spin_once(timeout_s)

    def in_thread(self, work: Callable[[], None]) -> threading.Thread:
        """Start a thread whose failure ends the node."""

        def watched() -> None:
            try:
                work()
            except BaseException:
                traceback.print_exc()
                self._thread_failed = True

        thread = threading.Thread(target=watched, daemon=True)
        thread.start()
        return thread

    def now_ns(self) -> int:
        """ROS time. Simulated time advances in `get_clock()` only through this."""
        if self._clock_subscription is not None:
            poll(self._clock_subscription)
        return int(self.get_clock().now().nanoseconds)

    def create_subscription(self, msg_type: Any, topic: str, *arguments: Any, **options: Any) -> Any:
        """As rclpy's, which also subscribes to `/clock` through this."""
        if topic != CLOCK_TOPIC:
            return super().create_subscription(msg_type, topic, *arguments, **options)
        options['callback_group'] = Unspun()
        self._clock_subscription = super().create_subscription(msg_type, topic, *arguments, **options)
        return self._clock_subscription

    def publisher(self, kind: Any, topic: str, depth: int) -> Any:
        """A reliable publisher, unless the user's `qos_overrides` say otherwise."""
        prefix = f'qos_overrides.{self.resolve_topic_name(topic)}.publisher.'
        overridden = [
            policy
            for policy in QoSPolicyKind.__members__.values()
            if prefix + policy.name.lower() in self._parameter_overrides
        ]
        return self.create_publisher(
            kind,
            topic,
            depth,
            qos_overriding_options=QoSOverridingOptions(policy_kinds=overridden) if overridden else None,
            # The executor would check the stock handlers around every frame. A mismatched subscriber warns by itself.
            event_callbacks=PublisherEventCallbacks(use_default_callbacks=False),
        )

    def diagnose(self, level: bytes, text: str, values: Mapping[str, float], hardware_id: str) -> None:
        """Publish the node's status on `/diagnostics`."""
        if self._diagnostics is None:
            self._diagnostics = self.publisher(DiagnosticArray, '/diagnostics', _DIAGNOSTICS_DEPTH)
        message = status_message(header_at(self.now_ns(), ''), self.resolve_topic_name('~')[1:], values, text, level)
        message.status[0].hardware_id = hardware_id
        self._diagnostics.publish(message)

    def declare_settings(self, group: type[SettingsT], apply: Callable[[SettingsT], None] | None = None) -> SettingsT:
        """Declare the parameters of `group`. They change live through `apply`, or are read-only without it."""
        self.given = self._meant_for_us(without_retired(group, self.given), declared(group))
        settings = resolve(group, self.given)
        for name, declaration in declared(group).items():
            self.redeclare(name, getattr(settings, name), _descriptor(declaration, read_only=apply is None))

        def sync_parameters() -> None:
            # A new preset moves other values too, and `3` is stored as 3.0. Neither can be set inside `on_set`.
            values = [(name, self.shown(name, value)) for name, value in vars(resolve(group, self.given)).items()]
            stale = [(name, value) for name, value in values if repr(self.get_parameter(name).value) != repr(value)]
            self._syncing = True
            self.set_parameters([RosParameter(name, value=value) for name, value in stale])
            self._syncing = False

        def on_set(parameters: list['RosParameter[Any]']) -> SetParametersResult:
            changes = {parameter.name: parameter.value for parameter in parameters if not is_for_ros(parameter.name)}
            changes = without_retired(group, changes)
            if changes and not self._syncing:
                try:
                    changed = resolve(group, self.given, changes)
                    if apply is not None:
                        apply(changed)
                except ValueError as error:
                    self.get_logger().warning(f'Rejected: {error}')
                    return SetParametersResult(successful=False, reason=str(error))
                self.given |= changes
                after_set.trigger()
            return SetParametersResult(successful=True)

        after_set = self.create_guard_condition(sync_parameters)
        self.add_on_set_parameters_callback(on_set)
        return settings

    def redeclare(self, name: str, value: Any, descriptor: ParameterDescriptor) -> None:
        if self.has_parameter(name):
            self.undeclare_parameter(name)
        self.declare_parameter(name, self.shown(name, value), descriptor, ignore_override=True)

    def _meant_for_us(self, given: dict[str, Any], known: Mapping[str, Parameter]) -> dict[str, Any]:
        """Drop what a bring-up gives to all its nodes. An unknown name that is meant for this one raises."""
        ours = without_foreign(known, given, addressed_names(sys.argv, self.get_name(), self.get_namespace()))
        for name, text in typed_texts(sys.argv, self.get_name()).items():
            if name in ours and isinstance(known[name].default, str) and not isinstance(ours[name], str):
                ours[name] = text
        if foreign := [name for name in given if name not in ours]:
            self.get_logger().info(f'Ignoring parameters that this node does not have: {", ".join(foreign)}.')
        return ours


def _descriptor(declaration: Parameter, read_only: bool) -> ParameterDescriptor:
    # With static types ROS would refuse `3` for a float, and `1e-3` where YAML read it as text.
    descriptor = ParameterDescriptor(
        description=declaration.help + (f' In {declaration.unit}.' if declaration.unit else ''),
        additional_constraints=declaration.accepts,
        read_only=read_only,
        dynamic_typing=True,
    )
    low, high = declaration.minimum, declaration.maximum
    if math.isfinite(low) and math.isfinite(high):
        if isinstance(declaration.default, float):
            descriptor.floating_point_range = [FloatingPointRange(from_value=float(low), to_value=float(high))]
        else:
            descriptor.integer_range = [IntegerRange(from_value=int(low), to_value=int(high))]
    return descriptor
