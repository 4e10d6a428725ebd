"""The only code that imports ROS: the nodes, their messages, and what the launch files start."""
