"""Boxes, and how well they overlap."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from ros2_ipd.arrays import Array, Floats, Ints, Size

ROWS_AT_ONCE = 128  # a whole table of 5,000 by 5,000 overlaps would take over a gigabyte to work out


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
    outlines: Array | None = None
    """(n,): an `Outline` for each box that has one, and None for the others."""
    remarks: Sequence[str] = ()
    """From a reader, once for each box that it left out or had to interpret. Each follows a count in a note."""

    @classmethod
    def of(
        cls,
        xyxy: ArrayLike = (),
        classes: ArrayLike | None = None,
        scores: ArrayLike | None = None,
        ids: ArrayLike | None = None,
        outlines: Sequence[object] = (),
    ) -> Boxes:
        """Boxes from anything array-like. They are of class "0" unless told otherwise."""
        corners = np.asarray(xyxy, dtype=np.float64).reshape(-1, 4)
        return cls(
            corners,
            np.full(len(corners), "0") if classes is None else np.asarray(classes, dtype=str),
            np.ones(len(corners)) if scores is None else np.asarray(scores, dtype=np.float64),
            np.full(len(corners), "") if ids is None else np.asarray(ids, dtype=str),
            np.array(outlines, object) if any(outlines) else None,
        )

    def __len__(self) -> int:
        return len(self.xyxy)

    def __getitem__(self, rows: Array) -> Boxes:
        outlines = None if self.outlines is None else self.outlines[rows]
        return Boxes(self.xyxy[rows], self.classes[rows], self.scores[rows], self.ids[rows], outlines)


def flipped(boxes: Boxes, height: int) -> Boxes:
    """In an image that is turned upside down."""
    return replace(boxes, xyxy=boxes.xyxy[:, [0, 3, 2, 1]] * (1, -1, 1, -1) + (0, height, 0, height))


def paired_iou(a: Floats, b: Floats) -> Floats:
    """Intersection over union of boxes along the last axis. The other axes broadcast."""
    shared = _shared_area(a, b)
    union = areas(a) + areas(b) - shared
    ious: Floats = np.minimum(shared / np.maximum(union, 1e-12), 1.0)
    return ious


def _shared_area(a: Floats, b: Floats) -> Floats:
    width = np.minimum(a[..., 2], b[..., 2]) - np.maximum(a[..., 0], b[..., 0])
    height = np.minimum(a[..., 3], b[..., 3]) - np.maximum(a[..., 1], b[..., 1])
    return np.asarray(np.maximum(width, 0) * np.maximum(height, 0))


def covered_share(xyxy: Floats, others: Floats) -> Floats:
    """The most of each box that any one of `others` covers."""
    shared = np.zeros(len(xyxy))
    for start in range(0, len(xyxy), ROWS_AT_ONCE):
        rows = slice(start, start + ROWS_AT_ONCE)
        shared[rows] = _shared_area(xyxy[rows, None], others).max(axis=1, initial=0)
    return np.asarray(shared / np.maximum(areas(xyxy), 1e-12))


def iou_table(a: Floats, b: Floats) -> Floats:
    """The IoU of each of (n, 4) boxes with each of (m, 4), as (n, m)."""
    return paired_iou(a[:, None], b)


def areas(xyxy: Floats) -> Floats:
    """The area of each box along the last axis."""
    return np.asarray((xyxy[..., 2] - xyxy[..., 0]) * (xyxy[..., 3] - xyxy[..., 1]))


def sides_of(xyxy: Floats) -> Floats:
    """The (n, 2) widths and heights of (n, 4) boxes."""
    return np.asarray(xyxy[:, 2:] - xyxy[:, :2])


def centres_of(xyxy: Floats) -> Floats:
    """The (n, 2) centres of (n, 4) boxes."""
    return np.asarray((xyxy[:, :2] + xyxy[:, 2:]) / 2)


def corners_of(centres: Floats, sides: Floats) -> Floats:
    return np.hstack([centres - sides / 2, centres + sides / 2])


def widened(xyxy: Floats, times: float) -> Floats:
    """About their centres."""
    return corners_of(centres_of(xyxy), times * sides_of(xyxy))


def best_match(boxes: Boxes, others: Boxes) -> tuple[Floats, Ints]:
    """Each box's highest IoU with any of `others` in its class, and which one that is; 0 and -1 if none overlaps."""
    best, which = np.zeros(len(boxes)), np.full(len(boxes), -1)
    from_the_left = np.argsort(boxes.xyxy[:, 0])
    for start in range(0, len(boxes), ROWS_AT_ONCE):
        xyxy = boxes.xyxy[rows := from_the_left[start : start + ROWS_AT_ONCE]]
        near = np.flatnonzero((others.xyxy[:, 2] > xyxy[0, 0]) & (others.xyxy[:, 0] < xyxy[:, 2].max()))
        if len(near):
            table = iou_table(xyxy, others.xyxy[near]) * (boxes.classes[rows, None] == others.classes[near])
            best[rows], which[rows] = table.max(axis=1), near[table.argmax(axis=1)]
    return best, np.where(best > 0, which, -1)


def best_iou(boxes: Boxes, others: Boxes) -> Floats:
    return best_match(boxes, others)[0]


def carry(xyxy: Floats, transform: Floats) -> Floats:
    """Boxes in another image, under a (2, 3) affine map. A rock is round, so a turn does not widen its box."""
    linear, shift = transform[:, :2], transform[:, 2]
    centres = centres_of(xyxy) @ linear.T + shift
    halves = np.sqrt(sides_of(xyxy) ** 2 @ linear.T**2) / 2
    return np.hstack([centres - halves, centres + halves])


def inverse(transform: Floats) -> Floats:
    linear = np.linalg.pinv(transform[:, :2])
    return np.column_stack([linear, -linear @ transform[:, 2]])


def stretch(size: Size, to: Size) -> Floats:
    """The affine map that lays one image over another."""
    return np.asarray(np.eye(2, 3) * np.divide(to, size)[:, None])


def is_inside(points: Floats, size: Size) -> Array:
    return np.asarray(((points >= 0) & (points <= size)).all(axis=1))
