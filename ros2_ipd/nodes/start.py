"""`start.py NODE`: make this process one of the package's nodes."""

import runpy
import sys

from ros2_ipd.process import spare_overheads


def start(node: str) -> None:
    spare_overheads()
    runpy.run_module(f"ros2_ipd.nodes.{node}", run_name="__main__")


if __name__ == "__main__":
    start(sys.argv.pop(1))
