"""Boxes from vision_msgs."""

import math
from typing import Any

from ros2_ipd.arrays import Size
from ros2_ipd.boxes import Boxes
from ros2_ipd.errors import FrameError
from ros2_ipd.skips import Skip
from ros2_ipd.sources.labels.fitting import fit_to_image


def decode_boxes(message: Any, size: Size | None, source: str) -> Boxes:
    """Read a Detection2DArray as Noetic, Foxy, Galactic, or Humble and later lay it out."""
    corners, classes, scores, ids = [], [], [], []
    for detection in message.detections:
        box = detection.bbox
        centre = getattr(box.center, "position", box.center)
        values = (centre.x, centre.y, box.size_x, box.size_y, box.center.theta)
        if not all(map(math.isfinite, values)) or box.size_x < 0 or box.size_y < 0:
            shown = ", ".join(f"{value:g}" for value in values[:4])
            raise FrameError(Skip.BAD_LABELS, f"{source}: a box's centre and size are {shown}.")
        cos, sin = abs(math.cos(box.center.theta)), abs(math.sin(box.center.theta))
        x, y = (cos * box.size_x + sin * box.size_y) / 2, (sin * box.size_x + cos * box.size_y) / 2
        corners.append((centre.x - x, centre.y - y, centre.x + x, centre.y + y))
        guesses = [getattr(result, "hypothesis", result) for result in detection.results]
        best = max(guesses, key=lambda guess: guess.score, default=None)
        classes.append(str(getattr(best, "class_id", getattr(best, "id", ""))).strip() or "0")
        scores.append(best.score if best else 1.0)
        ids.append(getattr(detection, "id", getattr(detection, "tracking_id", "")))
    return fit_to_image(Boxes.of(corners, classes, scores, ids), size, source)
