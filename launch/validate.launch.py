"""Score a simulator's camera against the real one, live or from a recording."""

from ros2_ipd.nodes.launching import describe_launch
from ros2_ipd.settings.nodes import LiveSettings


def generate_launch_description():
    return describe_launch(LiveSettings, "validate.yaml")
