"""The checks that every reader of boxes ends with."""

from dataclasses import replace

import numpy as np

from ros2_ipd.arrays import Size
from ros2_ipd.boxes import Boxes, areas
from ros2_ipd.errors import FrameError
from ros2_ipd.limits import MAX_BOXES
from ros2_ipd.skips import Skip

LARGEST_SHARE = 1.5  # boxes that all end before this are shares of the image, and not pixels
NOMINAL_SIZE = (10_000, 10_000)  # for a look at labels without their image
DECIMALS = 9  # so that a box is the very same after it has travelled as a centre and a size


def fit_to_image(boxes: Boxes, size: Size | None, source: str) -> Boxes:
    """Cut boxes at the image's edge, as a detector's are, and refuse those made for another image.

    With no `size`, only what needs none is checked.
    """
    if len(boxes) > MAX_BOXES:
        raise FrameError(Skip.TOO_MANY_BOXES, f"{source} has {len(boxes)} boxes, and the limit is {MAX_BOXES}.")
    if not np.isfinite(boxes.scores).all():
        raise FrameError(Skip.BAD_LABELS, f"{source}: a score is not a number.")
    if len(boxes) and 0 < boxes.xyxy.max() <= LARGEST_SHARE:
        raise FrameError(Skip.BAD_LABELS, f"{source}: the boxes lie within 0 to 1, and pixels are expected.")
    if size is None:
        return _with_area(boxes)
    outside = (boxes.xyxy[:, :2] > size).any(axis=1) | (boxes.xyxy[:, 2:] < 0).any(axis=1)
    if outside.any():
        box = ", ".join(f"{value:.3g}" for value in boxes.xyxy[outside.argmax()] / (*size, *size))
        raise FrameError(
            Skip.BAD_LABELS,
            f"{source}: a box is outside the image, at ({box}) of its width and height. Was it made for a larger one?",
        )
    return _with_area(replace(boxes, xyxy=boxes.xyxy.clip(0, (*size, *size)).round(DECIMALS)))


def _with_area(boxes: Boxes) -> Boxes:
    kept = areas(boxes.xyxy) > 0
    if kept.all():
        return boxes
    return replace(boxes[kept], remarks=[*boxes.remarks, *["boxes have no area, and are left out"] * (~kept).sum()])
