"""How well two sides' detections agree, for streams that have no labels. This is not an IPD."""

import numpy as np

from ros2_ipd.arrays import Array, Floats
from ros2_ipd.boxes import Boxes, centres_of, iou_table
from ros2_ipd.pairing.outcome import Pairing

Size = tuple[int, int]


def agreement(real: Boxes, sim: Boxes, pairing: Pairing, size: Size, sim_size: Size) -> tuple[int, float]:
    """The number of detections in view on both sides, and the sum of each one's IoU with its twin.

    Simulated boxes are first carried into the real image. A detection without a twin adds 0.
    """
    transform = np.eye(2, 3) * np.divide(size, sim_size)[:, None] if pairing.transform is None else pairing.transform
    linear, shift = transform[:, :2], transform[:, 2]
    centres = centres_of(sim.xyxy) @ linear.T + shift
    halves = np.sqrt((sim.xyxy[:, 2:] - sim.xyxy[:, :2]) ** 2 @ linear.T**2) / 2
    carried = np.hstack([centres - halves, centres + halves]).clip(0, (*size, *size))
    counted = _inside((centres_of(real.xyxy) - shift) @ np.linalg.pinv(linear).T, sim_size), _inside(centres, size)
    real_rows, sim_rows = pairing.pairs.T
    counted[0][real_rows] = counted[1][sim_rows] = True
    return int(counted[0].sum() + counted[1].sum()), 2 * float(
        np.trace(iou_table(real.xyxy[real_rows], carried[sim_rows]))
    )


def _inside(points: Floats, size: Size) -> Array:
    return np.asarray(((points >= 0) & (points <= size)).all(axis=1))
