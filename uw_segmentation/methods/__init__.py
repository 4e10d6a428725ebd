"""The segmentation methods. Each sees arrays and its own settings: no ROS, no files, no printing."""
