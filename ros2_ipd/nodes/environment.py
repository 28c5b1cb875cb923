"""What must be set before a process joins the ROS graph."""

import os
import sys
from pathlib import Path

from ament_index_python import get_package_share_directory

USERS_TRANSPORTS = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_BUILTIN_TRANSPORTS")
WORKING_FOLDER_PROFILES = ("DEFAULT_FASTDDS_PROFILES.xml", "DEFAULT_FASTRTPS_PROFILES.xml")
BEFORE_FAST_DDS_3 = ("humble", "iron", "jazzy")


def prepare_environment() -> None:
    """Fast DDS's default shared memory is smaller than an image, so enlarge it. The user's own transports win."""
    os.environ.setdefault("AMENT_PREFIX_PATH", sys.prefix)  # the ROS wheels leave it unset
    if any(map(os.environ.get, USERS_TRANSPORTS)) or any(map(os.path.exists, WORKING_FOLDER_PROFILES)):
        return
    discovery_range = os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE")
    local = os.environ.get("ROS_LOCALHOST_ONLY") == "1" or discovery_range in ("LOCALHOST", "OFF")
    profile = Path(
        get_package_share_directory("ros2_ipd"), "config", "fastdds_loopback.xml" if local else "fastdds.xml"
    )
    prefix = "FASTRTPS" if os.environ.get("ROS_DISTRO") in BEFORE_FAST_DDS_3 else "FASTDDS"
    os.environ[f"{prefix}_DEFAULT_PROFILES_FILE"] = str(profile)
