"""A bag's cameras as recordings."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ros2_ipd.camera.calibration import Calibration, decode_calibration
from ros2_ipd.camera.poses import Poses, decode_pose
from ros2_ipd.errors import FrameError, IpdError
from ros2_ipd.settings.scoring import BOX_PARTS, Part, Side, StreamSettings
from ros2_ipd.sources.assembler import Assembler
from ros2_ipd.sources.bags.bag import Bag
from ros2_ipd.sources.bags.choice import choose_topic, listing
from ros2_ipd.sources.bags.index import Track, index_bag
from ros2_ipd.sources.bags.messages import Topic
from ros2_ipd.sources.capture import Message
from ros2_ipd.sources.decoding import message_loader
from ros2_ipd.sources.mismatch import describe_unmatched
from ros2_ipd.sources.recording import Recording
from ros2_ipd.stamps import nanoseconds
from ros2_ipd.text import printable


def read_bag(path: Path, wanted: dict[Side, Sequence[str]], settings: StreamSettings) -> list[Recording]:
    """One recording for each side, with whichever of its `wanted` topics (truth, detections, pose, info) it has."""
    bag = Bag(path)
    chosen = [_topics(bag, side, settings, parts, shared=len(wanted) > 1) for side, parts in wanted.items()]
    if len({topics["image"].name for topics in chosen}) < len(wanted):
        raise IpdError(f"{path}: the real and the simulated images cannot both be {chosen[0]['image'].name}.")
    small = [topic for topics in chosen for part, topic in topics.items() if part != "image"]
    tracks = index_bag(bag, [topics["image"] for topics in chosen], small)
    return [
        _recording(bag, {part: tracks[topic.name] for part, topic in own.items()}, settings, side)
        for side, own in zip(wanted, chosen, strict=True)
    ]


def _topics(bag: Bag, side: Side, settings: StreamSettings, parts: Sequence[str], shared: bool) -> dict[str, Topic]:
    image = choose_topic(bag.topics, side, "image", settings, bag.path, shared)
    if image is None:
        raise IpdError(f"{bag.path} holds no images, only: {listing(bag.topics)}. Record the camera's topic too.")
    topics = {"image": image}
    for part in parts:
        if topic := choose_topic(bag.topics, side, part, settings, bag.path, shared, near=image.name):
            topics[part] = topic
    return topics


def _recording(bag: Bag, tracks: dict[str, Track], settings: StreamSettings, side: Side) -> Recording:
    images = tracks["image"]
    stamps, source = images.stamps, printable(f"{images.topic.name} in {bag.path}")
    if not len(stamps):
        raise IpdError(f"{source} has no messages. {' '.join(bag.notes) or 'Was it being published while recording?'}")
    by_index = settings.align == "index"
    clockless = by_index and len(stamps) > 1 and not np.ptp(stamps)
    parts = [part for part in BOX_PARTS if part in tracks]
    assembler = Assembler(parts, nanoseconds(settings.tolerance), may_stall=by_index)
    added = [assembler.add("image", message) for message in _messages(bag, "image", images, clockless)]
    for part in parts:
        if clockless and len(tracks[part].stamps) != len(stamps):
            raise IpdError(
                f"{source} has {len(stamps)} images under one stamp, and {tracks[part].topic.name} has "
                f"{len(tracks[part].stamps)} messages, so nothing says which image lacks its boxes."
            )
        for message in _messages(bag, part, tracks[part], clockless, settings.has_short_boxes(side)):
            assembler.add(part, message)
    assembler.finish()
    return Recording(
        source,
        [capture for capture in added if capture],
        timed=not clockless,
        topics={part: printable(track.topic.name) for part, track in tracks.items()},
        poses=_poses(tracks["pose"]) if "pose" in tracks else None,
        calibration=_calibration(tracks["info"]) if "info" in tracks else None,
        skipped=assembler.skipped,
        unattached={
            part: describe_unmatched(tracks[part].topic.name, int(tracks[part].stamps[0]), int(stamps[0]))
            for part in parts
            if len(tracks[part].stamps)
        },
        notes=bag.notes,
    )


def _messages(bag: Bag, part: Part, track: Track, clockless: bool, short: bool | None = False) -> list[Message]:
    """A clock that never moves says as little as one that was never set."""

    def fetch(number: int) -> object:
        return message_loader(part, track.topic, track[number], place=f" in {bag.path}", short=short)

    stamps = [0] * len(track.fingerprints) if clockless else track.stamps.tolist()
    return [Message(stamp, fetch, number, track.fingerprints[number]) for number, stamp in enumerate(stamps)]


def _calibration(track: Track) -> Calibration | None:
    return decode_calibration(track.topic.decode(track[0]), track.topic.name) if len(track.stamps) else None


def _poses(track: Track) -> Poses | None:
    rows = {}
    for number, stamp in enumerate(track.stamps.tolist()):
        try:
            rows[stamp] = decode_pose(track.topic.decode(track[number]))
        except FrameError:
            continue
    return Poses.of(rows)
