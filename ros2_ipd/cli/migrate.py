"""ipd migrate BAG"""

from pathlib import Path

from pydantic import Field
from tyro.conf import Positional

from ros2_ipd.settings.base import Settings


class Options(Settings):
    bag: Positional[Path] = Field(description="A ROS 2 bag of this package's topics, from an earlier release.")
    out: Path = Field(description="A new folder for the copy.")


def run(options: Options) -> int:
    from ros2_ipd.nodes.installed import require_ros

    require_ros()
    from ros2_ipd.nodes.environment import prepare_environment
    from ros2_ipd.nodes.recorded import migrate_bag

    prepare_environment()
    migrated = migrate_bag(options.bag, options.out)
    print(f"Wrote {options.out}, with {migrated} messages of ros2_ipd in their present layout.")
    return 0
