"""A launch's own node: it shows others that the namespace is in use, and looks at who else is there."""

import time
import uuid
from collections.abc import Mapping
from typing import Any

import rclpy
from std_msgs.msg import Empty

from ros2_ipd.live.placement import CLAIM, Placement, place_replay
from ros2_ipd.nodes.environment import prepare_environment
from ros2_ipd.settings.nodes import PlayerSettings

SHORTEST_LOOK, LONGEST_LOOK = 1.0, 5.0  # seconds for discovery
POLL, QUIET_POLLS = 0.05, 4  # seconds, and how many in a row must show no new topic


class Claim:
    """Make it early, so that discovery runs beside the start-up. Close it when the nodes have ended."""

    def __init__(self, namespace: str) -> None:
        prepare_environment()
        self.graph_id = uuid.uuid4().hex[:8]
        self._namespace, self._made_at = namespace, time.monotonic()
        self._context = rclpy.Context()
        self._context.init(args=[])
        self._node = rclpy.create_node(
            f"_ipd_launch_{self.graph_id}",  # the underscore hides it from `ros2 node list`
            namespace=namespace,
            context=self._context,
            enable_rosout=False,
            start_parameter_services=False,
        )
        self._claim = self._node.create_publisher(Empty, CLAIM, 1)

    def place(self, nodes: Mapping[str, Mapping[str, Any]]) -> Placement:
        """Where to start `nodes`, which are given by name with their parameters."""
        if "player" not in nodes:
            return Placement(self._namespace)
        parameters = {name: value for name, value in nodes["player"].items() if name in PlayerSettings.model_fields}
        return place_replay(PlayerSettings(**parameters), self._namespace, self._discover())

    def close(self) -> None:
        self._node.destroy_node()
        self._context.shutdown()

    def _discover(self) -> set[str]:
        """The topics that others publish."""
        published, quiet, started = self._published(), 0, time.monotonic()
        while quiet < QUIET_POLLS or time.monotonic() - self._made_at < SHORTEST_LOOK:
            if time.monotonic() - started > LONGEST_LOOK:
                break
            time.sleep(POLL)
            before, published = published, self._published()
            quiet = quiet + 1 if published == before else 0
        return published

    def _published(self) -> set[str]:
        own = {self._claim.topic_name: 1}
        topics = (name for name, _ in self._node.get_topic_names_and_types())
        return {name for name in topics if self._node.count_publishers(name) > own.get(name, 0)}
