"""Subscriptions that are read only when needed. One goes in; its next message comes out.

Waking rclpy's executor costs more than most callbacks do. A topic of which only the newest message matters, such as
`/clock` at 1 kHz, is therefore kept out of the executor's sight.
"""

from typing import Any

from rclpy.callback_groups import CallbackGroup
from rclpy.exceptions import InvalidHandle


class Unspun(CallbackGroup):
    """An executor neither waits for nor runs the members of this group."""

    def can_execute(self, entity: object) -> bool:
        return False

    def beginning_execution(self, entity: object) -> bool:
        return False

    def ending_execution(self, entity: object) -> None:
        pass


def poll(subscription: Any) -> None:
    """Give the waiting message of an `Unspun` subscription to its callback. Any thread may call this."""
    try:
        with subscription.handle:
            taken = subscription.handle.take_message(subscription.msg_type, subscription.raw)
    except InvalidHandle:  # it has been destroyed
        return
    if taken is not None:
        subscription.callback(taken[0])
