"""Keep a replay out of a graph that is already running."""

from collections.abc import Collection
from typing import NamedTuple

from ros2_ipd.errors import IpdError
from ros2_ipd.settings.nodes import PlayerSettings
from ros2_ipd.settings.scoring import DEFAULT_TOPICS, SIDES

CLAIM = "ipd/claim"  # each launch offers this topic, and never publishes on it, so that another can tell it is there
OUTPUTS = (CLAIM, "ipd/run", "ipd/replay", "ipd/status")
DIAGNOSTICS = "/diagnostics"
SHARED_TOPICS = (
    "Something else has begun to use {topic}, so the replay ends here. Run it again with resume: it then keeps apart."
)


class Placement(NamedTuple):
    namespace: str
    remappings: tuple[tuple[str, str], ...] = ()
    note: str = ""


def replay_namespace(graph_id: str) -> str:
    return f"replay_{graph_id}"


def place_replay(settings: PlayerSettings, namespace: str, published: Collection[str]) -> Placement:
    """Where to run it, given the topics that others have `published`."""
    base = f"/{namespace.strip('/')}".rstrip("/")
    external_simulator = settings.lock_step and not settings.scene
    sides = ["real"] if external_simulator else SIDES
    inputs = [f"{side}/{name}" for side in sides for name in DEFAULT_TOPICS.values()]
    simulated = [settings.live_topic("sim", part) for part in DEFAULT_TOPICS] if settings.scene else []
    depth = ["depth/bundle", "depth/image", "depth/image_raw", "depth/camera_info"] if settings.depth else []
    own = [name if name.startswith("/") else f"{base}/{name}" for name in (*inputs, *simulated, *depth, *OUTPUTS)]
    taken = [topic for topic in own if topic in published]
    if taken and external_simulator:
        raise IpdError(
            f"Something else publishes {taken[0]}, and a replay in lock step would mix with it. "
            "Give the replay and your simulator another namespace, or another ROS_DOMAIN_ID."
        )
    private_diagnostics = (DIAGNOSTICS, "ipd/diagnostics")
    if taken:
        aside = f"{base}/{replay_namespace(settings.graph_id)}"
        absolute = [(name, name.lstrip("/")) for name in simulated if name.startswith("/")]
        note = f"Something else publishes {taken[0]}, so this replay runs under {aside}."
        return Placement(aside, (private_diagnostics, *absolute), note)
    if DIAGNOSTICS in published:
        note = f"Something else publishes {DIAGNOSTICS}, so this replay's are on {base}/ipd/diagnostics."
        return Placement(namespace, (private_diagnostics,), note)
    return Placement(namespace)
