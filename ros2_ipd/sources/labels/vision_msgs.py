"""Boxes from vision_msgs, and the checks that boxes from any source must pass."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ros2_ipd.boxes import Boxes, areas
from ros2_ipd.errors import FrameError
from ros2_ipd.limits import MAX_BOXES


def decode_boxes(message: Any, source: str) -> Boxes:
    """Read a Detection2DArray as Noetic, Foxy, Galactic, or Humble and later lay it out."""
    corners, classes, scores, ids = [], [], [], []
    for detection in message.detections:
        box = detection.bbox
        centre = getattr(box.center, "position", box.center)
        values = (centre.x, centre.y, box.size_x, box.size_y, box.center.theta)
        if not all(map(math.isfinite, values)) or box.size_x < 0 or box.size_y < 0:
            shown = ", ".join(f"{value:g}" for value in values[:4])
            raise FrameError("bad_labels", f"{source}: a box's centre and size are {shown}.")
        cos, sin = abs(math.cos(box.center.theta)), abs(math.sin(box.center.theta))
        x, y = (cos * box.size_x + sin * box.size_y) / 2, (sin * box.size_x + cos * box.size_y) / 2
        corners.append((centre.x - x, centre.y - y, centre.x + x, centre.y + y))
        guesses = [getattr(result, "hypothesis", result) for result in detection.results]
        best = max(guesses, key=lambda guess: guess.score, default=None)
        classes.append(str(getattr(best, "class_id", getattr(best, "id", ""))).strip() or "0")
        scores.append(best.score if best else 1.0)
        ids.append(getattr(detection, "id", getattr(detection, "tracking_id", "")))
    return Boxes.of(corners, classes, scores, ids)


def fit_to_image(boxes: Boxes, size: tuple[int, int], source: str) -> Boxes:
    """Cut boxes at the image's edge, as a detector's are, and refuse those made for another image."""
    if len(boxes) > MAX_BOXES:
        raise FrameError("too_many_boxes", f"{source} has {len(boxes)} boxes, and the limit is {MAX_BOXES}.")
    if not np.isfinite(boxes.scores).all():
        raise FrameError("bad_labels", f"{source}: a score is not a number.")
    if len(boxes) and 0 < boxes.xyxy.max() <= 1.5:
        raise FrameError("bad_labels", f"{source}: the boxes lie within 0 to 1, and pixels are expected.")
    outside = (boxes.xyxy[:, :2] > size).any(axis=1) | (boxes.xyxy[:, 2:] < 0).any(axis=1)
    if outside.any():
        box = ", ".join(f"{value:.0f}" for value in boxes.xyxy[outside.argmax()])
        message = f"{source}: the box ({box}) is outside the {size[0]}x{size[1]} image. Was it made for a larger one?"
        raise FrameError("bad_labels", message)
    cut = replace(boxes, xyxy=boxes.xyxy.clip(0, (*size, *size)))
    return cut[areas(cut.xyxy) > 0]
