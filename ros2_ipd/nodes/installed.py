"""Say why the nodes cannot start, before an import fails with a traceback."""

import sys
from importlib.util import find_spec
from pathlib import Path

from ros2_ipd.errors import IpdError


def require_ros() -> None:
    """Raise unless rclpy and the messages are there, and from one ROS."""
    rclpy = find_spec("rclpy")
    if rclpy is None:
        raise IpdError(
            "This command needs ROS 2. pip installs it on x86-64 Linux with Python 3.10 to 3.14; "
            "elsewhere, build with colcon."
        )
    if find_spec("ros_wheels_bootstrapper") and not Path(rclpy.origin or "").is_relative_to(sys.prefix):
        raise IpdError(
            f"This environment has its own ROS, and the shell has sourced another ({rclpy.origin}). "
            "Use a shell that has not, or build the package with colcon."
        )
    for package, advice in (
        ("ros2_ipd.msg", "Install the package, and leave its source folder."),
        ("vision_msgs", "Run rosdep."),
        ("tf2_msgs", "Run rosdep."),
    ):
        if find_spec(package) is None:
            raise IpdError(f"The {package} messages are missing. {advice}")
