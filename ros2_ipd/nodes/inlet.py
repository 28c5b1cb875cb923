"""A subscription that takes its type and reliability from whoever publishes."""

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from ros2_ipd.sources.bags.messages import INFO_TYPES, Topic


class Inlet:
    """Hands over each message as bytes, to be decoded later or never. Call `refresh` now and then.

    A reliable subscriber hears nothing from a best-effort publisher, and a best-effort one loses
    most large images, so neither will do as a default.
    """

    def __init__(
        self, node: Node, name: str, types: Sequence[str], receive: Callable[[Topic, bytes], None], depth: int = 100
    ) -> None:
        self.name: str = node.resolve_topic_name(name)
        self.published = False
        self.wrong_type = ""
        self._node, self._types, self._receive, self._depth = node, types, receive, depth
        self._subscription: Any = None
        self._kind = ("", False, False)
        self.refresh()
        if not self.published:
            self._subscribe(types[0], reliable=True, kept=False)

    def refresh(self) -> None:
        publishers = self._node.get_publishers_info_by_topic(self.name)
        usable = [publisher for publisher in publishers if publisher.topic_type in self._types]
        self.published = bool(usable)
        self.wrong_type = publishers[0].topic_type if publishers and not usable else ""
        if usable:
            reliable = all(publisher.qos_profile.reliability == ReliabilityPolicy.RELIABLE for publisher in usable)
            # A calibration may be sent just once, and kept for late subscribers.
            kept = all(publisher.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL for publisher in usable)
            self._subscribe(usable[0].topic_type, reliable, kept and self._types == INFO_TYPES)

    @property
    def reliability(self) -> str:
        return "reliable" if self._kind[1] else "best_effort"

    def hint(self) -> str:
        """What to do about a topic that nobody publishes."""
        if self.wrong_type:
            return f"{self.name} is a {self.wrong_type}, not a {self._types[0]}."
        graph = self._node.get_topic_names_and_types()
        others = [name for name, types in graph if set(types) & set(self._types) and self._node.count_publishers(name)]
        others = [
            name for name in others if not self._node.count_subscribers(name) and not name.endswith("ipd/overlay")
        ]
        return f"Nobody publishes {self.name}" + (f"; there is {', '.join(others)}." if others else ".")

    def _subscribe(self, kind: str, reliable: bool, kept: bool) -> None:
        if (kind, reliable, kept) == self._kind:
            return
        if self._subscription:
            self._node.destroy_subscription(self._subscription)
        package, _, name = kind.split("/")
        policy = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        durability = DurabilityPolicy.TRANSIENT_LOCAL if kept else DurabilityPolicy.VOLATILE
        topic, self._kind = Topic(self.name, kind), (kind, reliable, kept)
        self._subscription = self._node.create_subscription(
            getattr(import_module(f"{package}.msg"), name),
            self.name,
            lambda data: self._receive(topic, data),
            QoSProfile(depth=self._depth, reliability=policy, durability=durability),
            raw=True,
        )
