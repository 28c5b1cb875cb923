"""A bag's cameras as recordings."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ros2_ipd.arrays import Ints
from ros2_ipd.camera.calibration import Calibration, decode_calibration
from ros2_ipd.camera.poses import Poses, decode_pose
from ros2_ipd.errors import FrameError, IpdError
from ros2_ipd.settings.scoring import RecordingSettings, Side
from ros2_ipd.sources.bags.bag import Bag
from ros2_ipd.sources.bags.choice import choose_topic, listing
from ros2_ipd.sources.bags.index import Track, index_bag
from ros2_ipd.sources.bags.messages import Topic
from ros2_ipd.sources.images import decode_image
from ros2_ipd.sources.labels.vision_msgs import decode_boxes
from ros2_ipd.sources.recording import BoxLoader, ImageLoader, Labels, Recording
from ros2_ipd.stamps import SECOND, describe_unmatched, match_laps, nanoseconds


def read_bag(path: Path, sides: Sequence[Side], settings: RecordingSettings, parts: Sequence[str]) -> list[Recording]:
    """One recording for each of `sides`, with whichever of `parts` (truth, detections, pose, info) it has."""
    bag = Bag(path)
    chosen = [_topics(bag, side, settings, parts, shared=len(sides) > 1) for side in sides]
    if len({topics["image"].name for topics in chosen}) < len(sides):
        raise IpdError(f"{path}: the real and the simulated images cannot both be {chosen[0]['image'].name}.")
    small = [topic for topics in chosen for part, topic in topics.items() if part != "image"]
    tracks = index_bag(bag, [topics["image"] for topics in chosen], small)
    tolerance = nanoseconds(settings.tolerance)
    return [
        _recording(bag, {part: tracks[topic.name] for part, topic in topics.items()}, tolerance) for topics in chosen
    ]


def _topics(bag: Bag, side: Side, settings: RecordingSettings, parts: Sequence[str], shared: bool) -> dict[str, Topic]:
    image = choose_topic(bag.topics, side, "image", settings, bag.path, shared)
    if image is None:
        raise IpdError(f"{bag.path} holds no images, only: {listing(bag.topics)}. Record the camera's topic too.")
    topics = {"image": image}
    for part in parts:
        if part == "truth" and getattr(settings, f"{side}_labels"):
            continue
        if topic := choose_topic(bag.topics, side, part, settings, bag.path, shared, near=image.name):
            topics[part] = topic
    return topics


def _recording(bag: Bag, tracks: dict[str, Track], tolerance: int) -> Recording:
    images = tracks["image"]
    stamps, source = images.stamps, f"{images.topic.name} in {bag.path}"
    if not len(stamps):
        raise IpdError(f"{source} has no messages. {' '.join(bag.notes) or 'Was it being published while recording?'}")

    def fetch(frame: int) -> ImageLoader:
        data = images[frame]
        return lambda: decode_image(images.topic.decode(data), f"{source} at {stamps[frame] / SECOND:.3f} s")

    truth, detections = (_labels(tracks.get(part), stamps, tolerance) for part in ("truth", "detections"))
    poses, calibration = _poses(tracks.get("pose")), _calibration(tracks.get("info"))
    return Recording(source, stamps, fetch, None, True, truth, detections, poses, bag.notes, calibration)


def _labels(track: Track | None, image_stamps: Ints, tolerance: int) -> Labels | None:
    if track is None:
        return None
    stamps, topic = track.stamps, track.topic

    def fetch(number: int) -> BoxLoader:
        data = track[number]
        return lambda _: decode_boxes(topic.decode(data), f"{topic.name} at {stamps[number] / SECOND:.3f} s")

    index = match_laps(image_stamps, stamps, tolerance)
    if len(stamps) == len(image_stamps) and not np.ptp(image_stamps):  # with no clock at all, order is what is left
        index = np.arange(len(stamps))
    trouble = ""
    if len(stamps) and index.max() < 0:
        trouble = describe_unmatched(topic.name, int(stamps[0]), int(image_stamps[0]))
    return Labels(index, fetch, len(stamps) - int((index >= 0).sum()), trouble)


def _calibration(track: Track | None) -> Calibration | None:
    return decode_calibration(track.topic.decode(track[0]), track.topic.name) if track and len(track.stamps) else None


def _poses(track: Track | None) -> Poses | None:
    rows = {}
    for number, stamp in enumerate(track.stamps.tolist() if track else ()):
        assert track
        try:
            rows[stamp] = decode_pose(track.topic.decode(track[number]))
        except FrameError:
            continue
    return Poses.of(rows)
