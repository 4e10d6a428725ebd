"""What every node has: a steady clock, a way to stop, and parameters. ROS's values go in; `Settings` come out."""

import math
from collections.abc import Callable
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor, SetParametersResult
from rclpy.clock import Clock, ClockType  # type: ignore[attr-defined]  # Humble has it nowhere else
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter as RosParameter

from ...core.parameters import Parameter, SettingsT, declared, resolve, without_retired

TICK_S = 0.1
LOG_INTERVAL_S = 5.0
"""A warning that could come with every frame is logged only this often."""


class Stopped(Exception):
    """Ctrl-C or a termination signal arrived."""


class BaseNode(Node):
    """A subclass does all its work in `run`, so that the node is destroyed properly whatever goes wrong."""

    _stop_requested = False

    def __init__(self, name: str) -> None:
        # Both options let a misspelt name reach our own check, at the start and later on.
        super().__init__(name, allow_undeclared_parameters=True, automatically_declare_parameters_from_overrides=True)
        self.default_name = name
        self.given = {
            name: parameter.value for name, parameter in self.get_parameters_by_prefix('').items() if _is_ours(name)
        }
        """The values that the user chose. A preset supplies only the others."""
        self._own_executor = SingleThreadedExecutor()
        self._own_executor.add_node(self)
        self._syncing = False
        # A signal handler runs only once Python does.
        self.every(TICK_S, self.tick)

    @staticmethod
    def request_stop() -> None:
        BaseNode._stop_requested = True

    def run(self) -> None:
        """Work until done, or until `Stopped`."""
        raise NotImplementedError

    def tick(self) -> None:
        """Called every `TICK_S`."""

    def every(self, seconds: float, callback: Callable[[], None]) -> None:
        """Simulated time may stand still, so this goes by the steady clock."""
        self.create_timer(seconds, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def spin_once(self, timeout_s: float | None = None) -> None:
        if self._stop_requested:
            raise Stopped
        self._own_executor.spin_once(timeout_s)

    def declare_settings(self, group: type[SettingsT], apply: Callable[[SettingsT], None] | None = None) -> SettingsT:
        """Declare the parameters of `group`. They change live through `apply`, or are read-only without it."""
        self.given = without_retired(group, self.given)
        settings = resolve(group, self.given)
        for name, declaration in declared(group).items():
            self.redeclare(name, getattr(settings, name), _descriptor(declaration, read_only=apply is None))

        def sync_parameters() -> None:
            # A new preset moves other values too, and `3` is stored as 3.0. Neither can be set inside `on_set`.
            values = vars(resolve(group, self.given)).items()
            stale = [(name, value) for name, value in values if repr(self.get_parameter(name).value) != repr(value)]
            self._syncing = True
            self.set_parameters([RosParameter(name, value=value) for name, value in stale])
            self._syncing = False

        def on_set(parameters: list['RosParameter[Any]']) -> SetParametersResult:
            changes = {parameter.name: parameter.value for parameter in parameters if _is_ours(parameter.name)}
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
        self.declare_parameter(name, value, descriptor, ignore_override=True)


def _is_ours(name: str) -> bool:
    return name not in ('use_sim_time', 'start_type_description_service') and not name.startswith('qos_overrides.')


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
