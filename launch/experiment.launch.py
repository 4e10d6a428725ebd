"""Replays a recording through a method, writes its scores and exits. `--show-args` lists the arguments."""

from launch.launch_description import LaunchDescription

from uw_segmentation.ros.launch_files.actions import describe_experiment


def generate_launch_description() -> LaunchDescription:
    return describe_experiment()
