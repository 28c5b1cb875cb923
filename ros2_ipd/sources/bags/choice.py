"""Which of a bag's topics is which."""

import re
from collections.abc import Collection, Mapping

from ros2_ipd.errors import IpdError
from ros2_ipd.settings.scoring import DEFAULT_TOPICS, Side, TopicSettings
from ros2_ipd.sources.bags.messages import BOX_TYPES, TYPES, VIDEO_TYPES, Topic
from ros2_ipd.sources.images import REPUBLISH

SIMULATED = {"sim", "simulated", "simulation", "simulator", "synthetic", "twin", "gazebo", "gz", "isaac", "chrono"}
TRUE = {"truth", "gt", "groundtruth", "label", "labels", "annotations", "bbox", "boxes"}
PREDICTED = {"detections", "predictions", "pred", "yolo", "detector"}
NO_CAMERA = {
    "depth",
    "compresseddepth",
    "overlay",
    "segmentation",
    "mask",
    "debug",
    "disparity",
    "semantic",
    "panoptic",
}
DRAWN_ON = {"boxes", "bbox", "bboxes", "annotated", "detections", "dbg"}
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
    videos = [name for name, topic in topics.items() if topic.type.endswith(VIDEO_TYPES) and part == "image"]
    if chosen := settings.chosen_topic(side, part):
        for name in (chosen, f"/{chosen}", chosen.lstrip("/")):
            if name in fitting:
                return fitting[name]
        _refuse_video([name for name in videos if name.lstrip("/") == chosen.lstrip("/")], topics, source)
        raise IpdError(f"{source} has no {WHAT[part]} on {chosen}. For {flag} it has: {listing(fitting)}.")
    names = list(fitting)
    if shared:
        named = settings.model_dump(include=set(TopicSettings.model_fields)).values()
        taken = {name.lstrip("/") for name in named if name}
        names = [name for name in names if name.lstrip("/") not in taken]
    names = _prefer(names, [name for name in names if name.endswith(f"{side}/{DEFAULT_TOPICS[part]}")])
    names = _of_side(names, side, settings, shared, near)
    names = _of_part(names, part)
    # Gazebo's box camera publishes its picture, with the boxes drawn on it, beside them.
    drawn_on = [name for name in names if part == "image" and _is_drawn_on(name, topics)]
    names = [name for name in names if name not in drawn_on]
    if not names:
        _refuse_video(_of_side(videos, side, settings, shared, near), topics, source)
    if drawn_on and not names:
        raise IpdError(
            f"{source}: {drawn_on[0]} has boxes drawn on it. Record a plain camera, or if it has none, set {flag}."
        )
    closest = max((_shared_folders(name, near) for name in names), default=0)
    names = [name for name in names if _shared_folders(name, near) == closest]
    if part == "image" and shared and len(fitting) == 1:
        raise IpdError(
            f"{source} holds one camera, {listing(fitting)}. "
            "Give the other side as a second bag or folder, or a scene to render it from."
        )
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


def _refuse_video(names: list[str], topics: Mapping[str, Topic], source: object) -> None:
    if names:
        raise IpdError(f"{source}: {names[0]} is video ({topics[names[0]].type}), which is not read. {REPUBLISH}")


def _is_drawn_on(name: str, topics: Mapping[str, Topic]) -> bool:
    boxes = topics.get(name.removesuffix("_image"))
    return bool((boxes and boxes.type in BOX_TYPES) or _words(name.rpartition("/")[2]) & DRAWN_ON)


def _of_side(names: list[str], side: Side, settings: TopicSettings, shared: bool, near: str) -> list[str]:
    """The topics whose names suggest this side."""
    if side == "sim":
        own = [name for name in names if _words(name) & SIMULATED]
    else:
        own = [name for name in names if not _words(name) & SIMULATED]
    if not shared:
        return _prefer(names, own)
    other_image = settings.chosen_topic("real" if side == "sim" else "sim", "image")
    if own or not other_image:
        return own
    return [name for name in names if not near or _shared_folders(name, near) > _shared_folders(name, other_image)]


def _of_part(names: list[str], part: str) -> list[str]:
    """The topics whose names suggest this part, where its message type also serves other ends."""
    if part == "image":
        cameras = [name for name in names if not _words(name) & NO_CAMERA]
        # image_transport publishes its compressed copies below the raw topic.
        return [name for name in cameras if not any(name.startswith(f"{raw}/") for raw in cameras)]
    truths = [name for name in names if _words(name) & TRUE]
    if part == "truth":
        return truths or [name for name in names if not _words(name) & PREDICTED]
    if part == "detections":
        return [name for name in names if _words(name) & PREDICTED and name not in truths]
    return names


def _prefer(names: list[str], better: list[str]) -> list[str]:
    return better or names


def _words(name: str) -> set[str]:
    return set(re.split(r"[^a-z]+", name.lower()))


def _shared_folders(name: str, other: str) -> int:
    """How many leading parts two topic names have in common."""
    count = 0
    for ours, theirs in zip(name.strip("/").split("/"), other.strip("/").split("/"), strict=False):
        if ours != theirs:
            break
        count += 1
    return count
