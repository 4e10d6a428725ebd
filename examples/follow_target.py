"""Turns a vehicle towards the target. A segmentation node's `~/bearing` goes in; a yaw rate on `cmd_vel` comes out.

    python3 follow_target.py --ros-args -r bearing:=/gsm/bearing

It is for an upright camera that looks ahead. For any other, first turn the bearing into the vehicle's frame with tf2.
"""

import contextlib
import math

import rclpy
from builtin_interfaces.msg import Time
from geometry_msgs.msg import TwistStamped, Vector3Stamped
from rclpy.duration import Duration
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node

GAIN = 2.0  # radians a second, for each radian by which the target is off
FASTEST_TURN = 0.5  # radians a second
PATIENCE = Duration(seconds=0.5)


class FollowTarget(Node):
    def __init__(self) -> None:
        super().__init__('follow_target')
        self.last_seen = None
        self.commands = self.create_publisher(TwistStamped, 'cmd_vel', 1)
        self.create_subscription(Vector3Stamped, 'bearing', self.steer, 1)
        self.create_timer(0.1, self.stop_if_unseen)

    def steer(self, bearing: Vector3Stamped) -> None:
        self.last_seen = self.get_clock().now()
        azimuth = math.atan2(bearing.vector.x, bearing.vector.z)  # positive to the right, and yaw to the left
        self.turn(min(max(-GAIN * azimuth, -FASTEST_TURN), FASTEST_TURN), bearing.header.stamp)

    def stop_if_unseen(self) -> None:
        """The bearing is silent while the target is hidden, and when the camera or its node fails."""
        now = self.get_clock().now()
        if self.last_seen is not None and now - self.last_seen > PATIENCE:
            self.last_seen = None
            self.turn(0.0, now.to_msg())

    def turn(self, rate: float, stamp: Time) -> None:
        command = TwistStamped()
        command.header.stamp, command.header.frame_id, command.twist.angular.z = stamp, 'base_link', rate
        self.commands.publish(command)


if __name__ == '__main__':
    rclpy.init()
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(FollowTarget())
