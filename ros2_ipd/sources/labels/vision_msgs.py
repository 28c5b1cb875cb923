"""Boxes from vision_msgs."""

import math
from dataclasses import replace
from typing import Any

from ros2_ipd.arrays import Size
from ros2_ipd.boxes import Boxes
from ros2_ipd.errors import FrameError
from ros2_ipd.skips import Skip
from ros2_ipd.sources.labels.fitting import fit_to_image
from ros2_ipd.sources.labels.shapes import around_turned

LAST_PIXEL = (0, 0, 1, 1)


def decode_boxes(message: Any, size: Size | None, source: str, short: bool | None = False) -> Boxes:
    """Read a Detection2DArray as Noetic, Foxy, Galactic, or Humble and later lay it out.

    `short` boxes end at their last pixel's index, and not after it. None leaves that to the message's look.
    """
    corners, classes, scores, ids = [], [], [], []
    for detection in message.detections:
        box = detection.bbox
        centre = getattr(box.center, "position", box.center)
        values = (centre.x, centre.y, box.size_x, box.size_y, box.center.theta)
        if not all(map(math.isfinite, values)) or box.size_x < 0 or box.size_y < 0:
            shown = ", ".join(f"{value:g}" for value in values[:4])
            raise FrameError(Skip.BAD_LABELS, f"{source}: a box's centre and size are {shown}.")
        corners.append(around_turned(*values))
        guesses = [getattr(result, "hypothesis", result) for result in detection.results]
        best = max(guesses, key=lambda guess: guess.score, default=None)
        classes.append(str(getattr(best, "class_id", getattr(best, "id", ""))).strip() or "0")
        scores.append(best.score if best else 1.0)
        ids.append(getattr(detection, "id", getattr(detection, "tracking_id", "")))
    boxes = Boxes.of(corners, classes, scores, ids)
    if short or (short is None and _is_from_gazebo(boxes, size)):
        boxes = replace(boxes, xyxy=boxes.xyxy + LAST_PIXEL)
    return fit_to_image(boxes, size, source)


def _is_from_gazebo(boxes: Boxes, size: Size | None) -> bool:
    """ros_gz_bridge gives whole pixels that never reach the far edges, a number for a class, a score of 1 and no id."""
    is_plain = all(map(str.isdecimal, boxes.classes)) and (boxes.scores == 1).all() and (boxes.ids == "").all()
    return bool(size and is_plain and (boxes.xyxy % 1 == 0).all() and (boxes.xyxy[:, 2:] < size).all())
