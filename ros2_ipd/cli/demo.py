"""ipd demo"""

import os
import sys
from pathlib import Path

from pydantic import Field

from ros2_ipd.cli.outcome import Outcome, OutcomeOptions
from ros2_ipd.settings.rendering import BUILT_IN

PRIVATE_DOMAINS = range(30, 100)


class Options(OutcomeOptions):
    out: Path | None = Field(None, description="Folder for the results. Default: a new one under ~/.ros/ipd.")
    page_port: int | None = Field(None, ge=1, le=65535, description="Serve the live page on this port of 127.0.0.1.")
    simulator: str = Field(BUILT_IN, description="What renders the twin: builtin, gazebo, or your own MODULE:CLASS.")
    domain: int | None = Field(None, ge=0, le=232, description="ROS_DOMAIN_ID. Default: one that no robot here uses.")


def run(options: Options) -> int:
    from ros2_ipd.nodes.installed import require_ros

    require_ros()
    # The demo publishes on a robot's topics, so it stays on this machine and off the shell's domain.
    free = [number for number in PRIVATE_DOMAINS if str(number) != os.environ.get("ROS_DOMAIN_ID")]
    domain = free[os.getpid() % len(free)] if options.domain is None else options.domain
    os.environ.update(ROS_DOMAIN_ID=str(domain), ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST")
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    for name in (
        "FASTDDS_DEFAULT_PROFILES_FILE",
        "FASTRTPS_DEFAULT_PROFILES_FILE",
        "FASTDDS_BUILTIN_TRANSPORTS",
        "ROS_STATIC_PEERS",
        "ROS_DISCOVERY_SERVER",
    ):
        os.environ.pop(name, None)
    os.environ.setdefault("RCUTILS_CONSOLE_OUTPUT_FORMAT", "{name}: {message}")
    from ros2_ipd.nodes.graph import run_graph
    from ros2_ipd.render.demo import SCENE

    print(
        'Nothing here is a photograph: the "real" side is a second render, with sensor noise.\n'
        f"Starting the nodes on this machine alone, with ROS_DOMAIN_ID={domain}. The first run compiles for a while.",
        file=sys.stderr,
    )
    parameters = options.model_dump(mode="json", include={"out", "page_port", "simulator"}, exclude_none=True) | {
        "scene": SCENE,
        "window": 20,
    }
    return Outcome(options).conclude(*run_graph(parameters, extra=["demo_rover"], gate_limit=options.max_ipd))
