"""The lifecycle of a managed node. Transitions go in; calls that build, start, stop and free the node come out."""

import ctypes
import gc
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from lifecycle_msgs.srv import ChangeState
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.lifecycle import LifecycleNodeMixin, TransitionCallbackReturn

from ...core.clock import SECOND_NS
from .base import TICK_S, BaseNode

# A node that is not active wakes only to notice Ctrl-C.
_RESTING_TICK_S = 0.5


class ManagedNode(LifecycleNodeMixin, BaseNode):
    """`build` and `start` put on their stack what undoes them. Their publishers, services and timers go unasked."""

    def __init__(self, name: str) -> None:
        BaseNode.__init__(self, name)
        LifecycleNodeMixin.__init__(self)
        self.configured = self.active = False
        self._unbuild, self._stop = ExitStack(), ExitStack()
        self._last_error: Exception | None = None
        self._set_active(False)
        [service] = [each for each in self.services if each.srv_type is ChangeState]
        service.callback = _refusing_impossible_transitions(service.callback)

    def build(self, undo: ExitStack) -> None:
        """Configure: make what takes time or memory. `ValueError` and `OSError` leave the node unconfigured."""
        raise NotImplementedError

    def start(self, undo: ExitStack) -> None:
        """Activate: subscribe, and start threads and timers."""
        raise NotImplementedError

    def manage(self, autostart: bool) -> None:
        """Serve transitions and callbacks until `Stopped`. A node that cannot start by itself raises the reason."""
        try:
            for transition in (self.trigger_configure, self.trigger_activate) if autostart else ():
                transition()
                if self._last_error:
                    raise self._last_error
            while True:
                self.spin_once()
        finally:
            self._stop.close()  # so that no frame is published while the node is being destroyed

    def on_configure(self, state: object) -> TransitionCallbackReturn:
        self.configured = self._attempt(self.build, self._unbuild)
        return TransitionCallbackReturn.SUCCESS if self.configured else TransitionCallbackReturn.FAILURE

    def on_activate(self, state: object) -> TransitionCallbackReturn:
        self._set_active(self._attempt(self.start, self._stop))
        return TransitionCallbackReturn.SUCCESS if self.active else TransitionCallbackReturn.FAILURE

    def on_deactivate(self, state: object) -> TransitionCallbackReturn:
        self._set_active(False)
        self._stop.close()
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: object) -> TransitionCallbackReturn:
        self.configured = False
        self._unbuild.close()
        return_free_memory()
        return TransitionCallbackReturn.SUCCESS

    def on_shutdown(self, state: object) -> TransitionCallbackReturn:
        self.on_deactivate(state)
        return self.on_cleanup(state)

    on_error = on_shutdown

    def _attempt(self, step: Callable[[ExitStack], None], undo: ExitStack) -> bool:
        """Return whether the step worked. If not, it is undone. rclpy would swallow its error without a word."""
        before, made = self._entities(), undo.enter_context(ExitStack())
        self._last_error = None
        try:
            step(undo)
        except Exception as error:
            self._last_error = error
            self.get_logger().error(str(error))
        for entity, destroy in self._entities().items():
            if entity not in before:
                made.callback(destroy, entity)
        if self._last_error:
            undo.close()
        return self._last_error is None

    def _entities(self) -> dict[Any, Callable[[Any], object]]:
        """All that the node has made, each with the method that destroys it."""
        kinds: list[tuple[Any, Callable[[Any], object]]] = [
            (self.publishers, self.destroy_publisher),
            (self.subscriptions, self.destroy_subscription),
            (self.services, self.destroy_service),
            (self.timers, self.destroy_timer),
        ]
        return {entity: destroy for entities, destroy in kinds for entity in entities}

    def _set_active(self, active: bool) -> None:
        self.active = active
        self._ticker.timer_period_ns = round((TICK_S if active else _RESTING_TICK_S) * SECOND_NS)
        self._ticker.reset()


def _refusing_impossible_transitions(change_state: Any) -> Any:
    """On Humble and Jazzy, a request for one would end the node."""

    def guarded(request: ChangeState.Request, response: ChangeState.Response) -> ChangeState.Response:
        try:
            return change_state(request, response)
        except rclpy_implementation.RCLError:
            response.success = False
            return response

    return guarded


def return_free_memory() -> None:
    """Also hide what is left from the collector, which would otherwise walk all of Numba and lose a frame or two."""
    gc.unfreeze()
    gc.collect()
    gc.freeze()
    if trim := getattr(ctypes.CDLL(None), 'malloc_trim', None):  # glibc keeps freed memory otherwise
        trim(0)
