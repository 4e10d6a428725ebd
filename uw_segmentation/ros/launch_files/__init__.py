"""What the two launch files do. Only `actions` and `include` import ROS's `launch`."""
