"""The task of a segmentation model: find the rock, and outline it."""

import numpy as np

from ros2_ipd.arrays import Floats
from ros2_ipd.outlines import outlines_of
from ros2_ipd.view import View


def mask_iou(view: View) -> Floats:
    """Each rock's highest IoU with the mask of a detection of its class, or 0."""
    scores, masks = np.zeros(len(view.truth)), outlines_of(view.detections)
    drawn = [(mask, name) for mask, name in zip(masks, view.detections.classes, strict=True) if mask]
    x0, y0, x1, y1 = np.reshape([mask.patch.xyxy for mask, _ in drawn], (-1, 4)).T
    for row, outline in enumerate(outlines_of(view.truth)):
        if outline:
            left, top, right, bottom = outline.patch.xyxy
            touching = (
                drawn[place] for place in np.flatnonzero((x0 < right) & (x1 > left) & (y0 < bottom) & (y1 > top))
            )
            scores[row] = max(
                (outline.iou(mask) for mask, name in touching if name == view.truth.classes[row]), default=0
            )
    return scores
