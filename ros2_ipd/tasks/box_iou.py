"""The published task: find the rock, and box it."""

from ros2_ipd.arrays import Floats
from ros2_ipd.boxes import best_iou
from ros2_ipd.view import View


def box_iou(view: View) -> Floats:
    """Each rock's highest IoU with a detection of its class, or 0."""
    return best_iou(view.truth, view.detections)
