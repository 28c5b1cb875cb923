"""Publish bundled depth, rendered from a scene or folded from another simulator's depth."""

from ros2_ipd.nodes.launching import describe_launch
from ros2_ipd.settings.nodes import DepthSettings


def generate_launch_description():
    return describe_launch(DepthSettings, "depth.yaml", only="bundled_depth")
