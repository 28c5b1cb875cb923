"""Boxes, and how well they overlap."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ros2_ipd.arrays import Array, Floats


@dataclass(frozen=True, eq=False)
class Boxes:
    """Ground truth or detections of one image. Pixel (0, 0) spans 0 to 1 on both axes."""

    xyxy: Floats
    """(n, 4): left, top, right, bottom."""
    classes: Array
    """(n,) strings."""
    scores: Floats
    """(n,) confidences; 1 for ground truth."""
    ids: Array
    """(n,) strings that name the objects; empty where the source gives none."""

    @classmethod
    def of(
        cls,
        xyxy: ArrayLike = (),
        classes: ArrayLike | None = None,
        scores: ArrayLike | None = None,
        ids: ArrayLike | None = None,
    ) -> Boxes:
        """Boxes from anything array-like. They are of class "0" unless told otherwise."""
        corners = np.asarray(xyxy, dtype=np.float64).reshape(-1, 4)
        return cls(
            corners,
            np.full(len(corners), "0") if classes is None else np.asarray(classes, dtype=str),
            np.ones(len(corners)) if scores is None else np.asarray(scores, dtype=np.float64),
            np.full(len(corners), "") if ids is None else np.asarray(ids, dtype=str),
        )

    def __len__(self) -> int:
        return len(self.xyxy)

    def __getitem__(self, rows: Array) -> Boxes:
        return Boxes(self.xyxy[rows], self.classes[rows], self.scores[rows], self.ids[rows])


def iou_table(a: Floats, b: Floats) -> Floats:
    """Intersection over union of each of (n, 4) boxes with each of (m, 4), as (n, m)."""
    width = np.minimum(a[:, None, 2], b[:, 2]) - np.maximum(a[:, None, 0], b[:, 0])
    height = np.minimum(a[:, None, 3], b[:, 3]) - np.maximum(a[:, None, 1], b[:, 1])
    shared = np.maximum(width, 0) * np.maximum(height, 0)
    union = areas(a)[:, None] + areas(b) - shared
    table: Floats = np.minimum(shared / np.maximum(union, 1e-12), 1.0)
    return table


def areas(xyxy: Floats) -> Floats:
    """The area of each of (n, 4) boxes."""
    return np.asarray((xyxy[:, 2] - xyxy[:, 0]) * (xyxy[:, 3] - xyxy[:, 1]))


def centres_of(xyxy: Floats) -> Floats:
    """The (n, 2) centres of (n, 4) boxes."""
    return np.asarray((xyxy[:, :2] + xyxy[:, 2:]) / 2)


def best_iou(boxes: Boxes, others: Boxes) -> Floats:
    """Each box's highest IoU with any of `others` in its class, and 0 if there is none."""
    table = iou_table(boxes.xyxy, others.xyxy) * (boxes.classes[:, None] == others.classes)
    best: Floats = table.max(axis=1, initial=0.0)
    return best
