"""One side of a frame as rows of the table."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ros2_ipd.boxes import best_iou, best_match
from ros2_ipd.errors import IpdError
from ros2_ipd.scoring.pixels import box_means
from ros2_ipd.table import CONFIDENCES, Rocks
from ros2_ipd.tasks import Task
from ros2_ipd.view import View

FALSE_BELOW = 0.1  # a detection's best IoU with the ground truth


def measure(view: View, task: Task, sweep: Sequence[float] = ()) -> Rocks:
    """A row for each labelled rock, in the labels' order, and then one for each false detection.

    `sweep` has the least score that a candidate needs at each of the `CONFIDENCES`.
    """
    truth, detections = view.truth, view.detections
    scores = np.asarray(task(view), np.float64)
    if scores.shape != (len(truth),) or not ((scores >= 0) & (scores <= 1)).all():
        raise IpdError(f"A task must give each of the {len(truth)} rocks one score from 0 to 1.")
    _, found = best_match(truth, detections)  # -1, for none, picks the blank row that is added here
    found_boxes = np.vstack([detections.xyxy, np.full(4, np.nan)])[found]
    found_confidences = np.append(detections.scores, np.nan)[found]
    false = detections[best_iou(detections, truth) < FALSE_BELOW]
    xyxy = np.vstack([truth.xyxy, false.xyxy])
    swept = np.full((len(xyxy), len(CONFIDENCES)), np.nan)
    candidates, by_count = detections if view.candidates is None else view.candidates, {len(detections): scores}
    for column, least in enumerate(sweep):
        counted = candidates.scores >= least
        if (count := int(np.count_nonzero(counted))) not in by_count:
            by_count[count] = task(replace(view, detections=candidates[counted]))
        swept[: len(truth), column] = by_count[count]
    return Rocks.of(
        len(xyxy),
        labelled=np.arange(len(xyxy)) < len(truth),
        classes=np.append(truth.classes, false.classes),
        xyxy=xyxy,
        score=np.append(scores, np.full(len(false), np.nan)),
        detection=np.vstack([found_boxes, false.xyxy]),
        confidence=np.append(found_confidences, false.scores),
        brightness=box_means(view.image, xyxy),
        sweep=swept,
    )
