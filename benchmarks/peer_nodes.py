"""What our nodes are timed against: `python -m benchmarks.peer_nodes echo|mog2 --ros-args ...`."""

import array
import contextlib
import signal
import sys

import cv2
import numpy as np
import rclpy
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import Image

from uw_segmentation.ros.environment import prepare_for_ros


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    prepare_for_ros()  # the same transport and allocator as ours
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node(sys.argv[1])
    publisher = node.create_publisher(Image, '~/mask', 10)
    subtractor, empty = cv2.createBackgroundSubtractorMOG2(), Image(encoding='mono8')

    def echo(frame: Image) -> None:
        if (empty.height, empty.width) != (frame.height, frame.width):
            empty.height, empty.width, empty.step = frame.height, frame.width, frame.width
            empty.data = array.array('B', bytes(frame.height * frame.width))
        empty.header = frame.header
        publisher.publish(empty)

    def mog2(frame: Image) -> None:
        mask = subtractor.apply(np.frombuffer(frame.data, np.uint8).reshape(frame.height, frame.width, 3))
        message = Image(header=frame.header, height=frame.height, width=frame.width, encoding='mono8', step=frame.width)
        message.data = array.array('B', mask.tobytes())  # as cv_bridge does
        publisher.publish(message)

    node.create_subscription(Image, 'image_raw', {'echo': echo, 'mog2': mog2}[sys.argv[1]], 10)
    node.create_timer(0.5, lambda: None)  # lets Python notice a signal
    with contextlib.suppress(KeyboardInterrupt):
        rclpy.spin(node)
    node.destroy_node()


if __name__ == '__main__':
    main()
