"""One side of a frame as rows of the table."""

import numpy as np

from ros2_ipd.boxes import best_iou, best_match
from ros2_ipd.errors import IpdError
from ros2_ipd.scoring.pixels import box_means
from ros2_ipd.table import Rocks
from ros2_ipd.tasks import Task
from ros2_ipd.view import View

FALSE_BELOW = 0.1  # a detection's best IoU with the ground truth


def measure(view: View, task: Task) -> Rocks:
    """A row for each labelled rock, in the labels' order, and then one for each false detection."""
    truth, detections = view.truth, view.detections
    scores = np.asarray(task(view), np.float64)
    if scores.shape != (len(truth),) or not ((scores >= 0) & (scores <= 1)).all():
        raise IpdError(f"A task must give each of the {len(truth)} rocks one score from 0 to 1.")
    _, found = best_match(truth, detections)  # -1, for none, picks the blank row that is added here
    found_boxes = np.vstack([detections.xyxy, np.full(4, np.nan)])[found]
    found_confidences = np.append(detections.scores, np.nan)[found]
    false = detections[best_iou(detections, truth) < FALSE_BELOW]
    xyxy = np.vstack([truth.xyxy, false.xyxy])
    return Rocks.of(
        len(xyxy),
        labelled=np.arange(len(xyxy)) < len(truth),
        classes=np.append(truth.classes, false.classes),
        xyxy=xyxy,
        score=np.append(scores, np.full(len(false), np.nan)),
        detection=np.vstack([found_boxes, false.xyxy]),
        confidence=np.append(found_confidences, false.scores),
        brightness=box_means(view.image, xyxy),
    )
