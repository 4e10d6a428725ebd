"""Segments a camera topic, live video or a recording. `--show-args` lists the arguments."""

from launch.launch_description import LaunchDescription

from uw_segmentation.ros.launch_files.actions import describe_segmentation


def generate_launch_description() -> LaunchDescription:
    return describe_segmentation()
