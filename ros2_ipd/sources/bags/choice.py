"""Which of a bag's topics is which."""

import re
from collections.abc import Collection, Mapping
from itertools import takewhile

from ros2_ipd.errors import IpdError
from ros2_ipd.settings.scoring import DEFAULT_TOPICS, Side, TopicSettings
from ros2_ipd.sources.bags.messages import TYPES, Topic

SIMULATED = {"sim", "simulated", "simulation", "simulator", "synthetic", "twin", "gazebo", "gz", "isaac", "chrono"}
TRUE = {"truth", "gt", "groundtruth", "label", "labels", "annotations", "bbox", "boxes"}
PREDICTED = {"detections", "predictions", "pred", "yolo", "detector"}
NO_CAMERA = {"depth", "compresseddepth", "overlay", "segmentation", "mask", "debug"}
WHAT = {"image": "images", "truth": "ground truth", "detections": "detections", "pose": "poses", "info": "CameraInfo"}


def choose_topic(
    topics: Mapping[str, Topic],
    side: Side,
    part: str,
    settings: TopicSettings,
    source: object,
    shared: bool,
    near: str = "",
) -> Topic | None:
    """The topic that the user named or the one obvious topic, and None if nothing could be it.

    A `shared` bag holds both sides. Where there is a choice, the topic whose name is most like
    `near`, the side's image topic, wins.
    """
    fitting = {name: topic for name, topic in topics.items() if topic.type in TYPES[part]}
    flag = f"--{side}-{part}"
    if chosen := settings.chosen_topic(side, part):
        for name in (chosen, f"/{chosen}", chosen.lstrip("/")):
            if name in fitting:
                return fitting[name]
        raise IpdError(f"{source} has no {WHAT[part]} on {chosen}. For {flag} it has: {listing(fitting)}.")
    taken = {name.lstrip("/") for name in settings.model_dump(include=set(TopicSettings.model_fields)).values() if name}
    names = [name for name in fitting if not (shared and name.lstrip("/") in taken)]
    names = _prefer(names, [name for name in names if name.endswith(f"{side}/{DEFAULT_TOPICS[part]}")])
    own = [name for name in names if bool(_words(name) & SIMULATED) == (side == "sim")]
    other_named = settings.chosen_topic("real" if side == "sim" else "sim", "image")
    if shared and not own and other_named:
        own = [name for name in names if not near or _shared_folders(name, near) > _shared_folders(name, other_named)]
    names = own if shared else _prefer(names, own)
    if part == "image":
        names = [name for name in names if not _words(name) & NO_CAMERA]
        names = [name for name in names if not any(name.startswith(f"{raw}/") for raw in names)]
    elif part == "truth":
        names = [name for name in names if _words(name) & TRUE or not _words(name) & PREDICTED]
        names = _prefer(names, [name for name in names if _words(name) & TRUE])
    elif part == "detections":
        names = [name for name in names if _words(name) & PREDICTED and not _words(name) & TRUE]
    closest = max((_shared_folders(name, near) for name in names), default=0)
    names = [name for name in names if _shared_folders(name, near) == closest]
    if part == "image" and shared and len(fitting) == 1:
        raise IpdError(f"{source} holds one camera, {listing(fitting)}. Give the other side as a second bag or folder.")
    if len(names) == 1:
        return fitting[names[0]]
    if (fitting and part == "image") or (names and part in ("truth", "detections")):
        raise IpdError(
            f"{source}: which topic holds the {side} {WHAT[part]}? Set {flag} to one of: {listing(fitting)}."
        )
    return None


def listing(names: Collection[str]) -> str:
    """Topic names for a message."""
    return ", ".join(sorted(names)) or "none"


def _prefer(names: list[str], better: list[str]) -> list[str]:
    return better or names


def _words(name: str) -> set[str]:
    return set(re.split(r"[^a-z]+", name.lower()))


def _shared_folders(name: str, other: str) -> int:
    folders = zip(name.strip("/").split("/"), other.strip("/").split("/"), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], folders)))
