"""Segments a camera topic. `--show-args` lists the arguments."""

from launch.launch_description import LaunchDescription

from uw_segmentation.ros.launching import describe, start_segmentation
from uw_segmentation.ros.plans import segmentation_arguments


def generate_launch_description() -> LaunchDescription:
    return describe(__file__, segmentation_arguments(), start_segmentation)
