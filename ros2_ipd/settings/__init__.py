"""Every setting, once: these classes give the flags, the ROS parameters and the launch arguments
their names, defaults and help."""
