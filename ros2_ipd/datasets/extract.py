"""Write a recording's frames out for labelling."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import cv2
import numpy as np
from tqdm import tqdm

from ros2_ipd.arrays import Array, Floats, size_of
from ros2_ipd.boxes import Boxes
from ros2_ipd.camera.calibration import format_calibration
from ros2_ipd.camera.pose_files import format_poses
from ros2_ipd.camera.poses import Poses
from ros2_ipd.detect.detector import Detector
from ros2_ipd.errors import FrameError, IpdError
from ros2_ipd.files import replacing, write_whole
from ros2_ipd.settings.scoring import StreamSettings
from ros2_ipd.sources.bit_depth import bits_for, to_eight_bits
from ros2_ipd.sources.capture import Capture
from ros2_ipd.sources.images import encode_image
from ros2_ipd.sources.labels.yolo import format_yolo
from ros2_ipd.sources.opening import StreamFiles, open_streams
from ros2_ipd.sources.recording import Recording
from ros2_ipd.sources.sampling import sample_images

CANDIDATES_PER_PICK, FEWEST_CANDIDATES = 10, 300
LABELLED_TWICE = 10  # frames
THUMBNAIL_SIZE = (32, 24)


def extract_frames(
    recording: Recording, out: Path, count: int | None, detector: Detector | None, bits: int | None
) -> int:
    """Write images/ and classes.txt, poses.csv if there are poses, and with a detector, draft labels."""
    if out.exists() and any(out.iterdir()):
        raise IpdError(f"{out} is not empty, and may hold labels. Choose another --out.")
    first_of_each_stamp = np.sort(np.unique(recording.stamps, return_index=True)[1])
    frames = [recording.captures[place] for place in first_of_each_stamp]
    if recording.has_one_stamp:
        raise IpdError(f"Every frame of {recording.source} has the same stamp, so labels could not find their frames.")
    facts = sample_images(frames)
    bits = bits or bits_for(facts.peak if facts else None)
    if count and count < len(frames):
        frames = _distinct_views(recording, frames, count)
    names = detector.names if detector else ["rock"]
    poses, tasks, written = {}, [], 0
    for frame, pixels in _images(recording, frames, "Writing"):
        name, stamp, image = frame.name, frame.stamp, to_eight_bits(pixels, bits, "real")
        write_whole(out / "images" / f"{name}.png", encode_image(image))
        written += 1
        poses[stamp] = recording.poses.at(stamp) if recording.poses else None
        if detector:
            boxes = detector(image)
            boxes = boxes[(boxes.xyxy[:, 2:] - boxes.xyxy[:, :2]).min(axis=1) >= 1]
            write_whole(out / "labels" / f"{name}.txt", format_yolo(boxes, size_of(image), names))
            tasks.append(_label_studio_task(name, boxes, size_of(image)))
    if not written:
        raise IpdError(recording.notes[-1])
    write_whole(out / "classes.txt", "".join(f"{name}\n" for name in names))
    if known := Poses.of(poses):
        write_whole(out / "poses.csv", format_poses(known))
    if recording.calibration:
        write_whole(out / "camera.yaml", format_calibration(recording.calibration))
    if detector:
        _zip_for_cvat(out, names)
        write_whole(out / "label_studio.json", json.dumps(tasks))
    return written


def extract_to_label_twice(
    source: Path, labels: Path | None, settings: StreamSettings, out: Path, count: int | None, bits: int | None
) -> int:
    """Write distinct views from among the frames whose first labels have rocks."""
    source = source / "real" if (source / "real").is_dir() and (source / "sim").is_dir() else source
    ((recording,),) = open_streams([StreamFiles((source,), labels)], ["real"], settings, ["truth"])
    recording.captures = [capture for capture in recording.captures if _has_rocks(capture)]
    if not recording.captures:
        raise IpdError(f"{recording.source} has no labelled rocks. Give the first labels with --real-labels.")
    recording.skipped.clear()
    return extract_frames(recording, out, count or LABELLED_TWICE, None, bits or recording.bits)


def _has_rocks(capture: Capture) -> bool:
    load = capture.box_loader("truth")
    try:
        return bool(load and len(load(None)))
    except FrameError:
        return False


def _images(recording: Recording, frames: Sequence[Capture], doing: str) -> Iterator[tuple[Capture, Array]]:
    for frame in tqdm(frames, doing, unit="frame", disable=None, leave=False):
        try:
            yield frame, frame.image_loader()()
        except FrameError as error:
            recording.notes.append(str(error))


def _distinct_views(recording: Recording, frames: Sequence[Capture], count: int) -> list[Capture]:
    """Keep taking the frame that looks least like those already taken, so that a long stop gives one."""
    candidates = frames[:: max(1, len(frames) // max(CANDIDATES_PER_PICK * count, FEWEST_CANDIDATES))]
    thumbnails = {frame: _thumbnail(pixels) for frame, pixels in _images(recording, candidates, "Choosing")}
    table, taken = np.array(list(thumbnails.values())), []
    unlike = np.full(len(table), np.inf)
    for _ in range(min(count, len(table))):
        taken.append(pick := int(unlike.argmax()))
        unlike = np.minimum(unlike, ((table - table[pick]) ** 2).sum(axis=1))
        unlike[pick] = -1
    readable = list(thumbnails)
    return [readable[place] for place in sorted(taken)]


def _thumbnail(pixels: Array) -> Floats:
    small = np.atleast_3d(cv2.resize(pixels, THUMBNAIL_SIZE, interpolation=cv2.INTER_AREA)).mean(axis=2).ravel()
    thumbnail: Floats = (small - small.mean()) / (small.std() + 1)  # a change of exposure is no new view
    return thumbnail


def _zip_for_cvat(out: Path, names: Sequence[str]) -> None:
    """The draft labels in CVAT's "Ultralytics YOLO Detection" format."""
    labels = sorted((out / "labels").iterdir())
    listed = "".join(f"  {index}: {json.dumps(name)}\n" for index, name in enumerate(names))
    with replacing(out / "cvat.zip") as draft, ZipFile(draft, "w") as archive:
        archive.writestr("data.yaml", f"path: ./\ntrain: train.txt\nnames:\n{listed}")
        archive.writestr("train.txt", "".join(f"images/train/{label.stem}.png\n" for label in labels))
        for label in labels:
            archive.write(label, f"labels/train/{label.name}")


def _label_studio_task(name: str, boxes: Boxes, size: tuple[int, int]) -> dict[str, Any]:
    results = [
        {
            "type": "rectanglelabels",
            "from_name": "label",
            "to_name": "image",
            "original_width": size[0],
            "original_height": size[1],
            "value": {"x": x0, "y": y0, "width": x1 - x0, "height": y1 - y0, "rotation": 0, "rectanglelabels": [label]},
        }
        for (x0, y0, x1, y1), label in zip(
            (100 * boxes.xyxy / (*size, *size)).tolist(), boxes.classes.tolist(), strict=True
        )
    ]
    return {"data": {"image": f"/data/local-files/?d=images/{name}.png"}, "predictions": [{"result": results}]}
