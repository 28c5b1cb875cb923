"""Time each feature beside its baseline: `python bench/run.py [PART...]`. Run nothing else meanwhile."""

import os
import platform
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from ros2_ipd.cores import CORES

PARTS = (
    "pairing",
    "detection",
    "scoring",
    "unpaired",
    "report",
    "scaling",
    "rendering",
    "depth",
    "live",
    "gazebo",
    "tuning",
    "soak",
)
ROOT = Path(__file__).resolve().parents[1]


def main(parts: list[str]) -> None:
    if not set(parts) <= set(PARTS):
        sys.exit(f"The parts are {', '.join(PARTS)}.")
    sys.path.append(str(ROOT / "test"))  # its generators and oracles
    os.environ.update(ROS_DOMAIN_ID=str(30 + os.getpid() % 70), ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST")
    os.environ["FASTDDS_DEFAULT_PROFILES_FILE"] = str(ROOT / "config/fastdds_loopback.xml")
    os.environ["PATH"] += f"{os.pathsep}{ROOT / '.gazebo/bin'}"
    print(f"{CORES} cores, {platform.machine()}, Python {platform.python_version()}\n")
    print("| what | ros2_ipd | baseline | ratio |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(ROS_HOME=scratch, XDG_CACHE_HOME=scratch)  # leaves the user's detections alone
        import_module("ros2_ipd.telemetry").stay_offline()
        for part in parts:
            import_module(f"time_{part}").run(Path(scratch))


if __name__ == "__main__":
    main(sys.argv[1:] or list(PARTS))
