"""Replays a recording through a method, writes its scores and exits. `--show-args` lists the arguments."""

from launch.launch_description import LaunchDescription

from uw_segmentation.ros.launching import describe, start_experiment
from uw_segmentation.ros.plans import experiment_arguments


def generate_launch_description() -> LaunchDescription:
    return describe(__file__, experiment_arguments(), start_experiment)
